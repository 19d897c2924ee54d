#include "rewriter.hpp"

#include <algorithm>

namespace gantry::port {
namespace {

using detail::str_format;

bool has_star_by_type(const Source& source) {
  std::ptrdiff_t votes = 0;
  for (const Token& star : source.code) {
    if (!star.is("*") || !(&star)[-1].is_word() || !(&star)[1].is_word()) continue;
    votes += int{(&star)[-1].range.end == star.range.begin} -
             int{(&star)[1].range.begin == star.range.end};
  }
  return votes > 0;
}

std::string null_in(const HostFile& file) {
  const std::size_t macros = file.source.occurrences("NULL").size();
  if (file.source.occurrences("nullptr").size() > macros) return "nullptr";
  return macros != 0 || file.unit.global_names.contains("NULL") ? "NULL" : "0";
}

}  // namespace

Rewriter::Rewriter(const HostFile& host, Edits& into)
    : file(host),
      edits(into),
      null(null_in(host)),
      has_star_by_type_(has_star_by_type(host.source)) {}

void Rewriter::replace(const Setter& setter, std::vector<std::string> statements) {
  replacements_[&setter.statement()] = {setter.checked, std::move(statements)};
  drop(setter.statement().tokens);
  if (setter.checked.later_check == nullptr) return;
  drop(setter.checked.later_check->tokens);
  edits.remove(range_of(setter.checked.later_check->tokens));
}

std::string Rewriter::copy(Tokens tokens) {
  for (const Token& token : tokens) copied_.insert(&token);
  return file.source.text(tokens);
}

std::string Rewriter::fresh_name(const Token& token, const std::string& wanted) {
  const Definition* function = file.definitions.function_around(&token);
  while (true) {
    const int count = ++name_counts_[{function, wanted}];
    std::string name =
        count == 1 ? wanted : str_format("{}{}{}", wanted, wanted.back() <= '9' ? "_" : "", count);
    const auto uses = file.source.occurrences(name);
    const bool is_in_macro = !uses.empty() && uses.back()->in_directive;
    if (file.source.occurrences(name, function->whole).empty() && !is_in_macro &&
        !file.unit.global_names.contains(name))
      return name;
  }
}

std::string Rewriter::declaration(std::string_view type, std::string_view name) const {
  const std::string_view stem = type.substr(0, type.find_last_not_of("* ") + 1);
  const std::string stars(
      static_cast<std::size_t>(std::ranges::count(type.substr(stem.size()), '*')), '*');
  return has_star_by_type_ ? str_format("{}{} {}", stem, stars, name)
                           : str_format("{} {}{}", stem, stars, name);
}

void Rewriter::drop(Tokens tokens) {
  for (const Token& token : tokens) {
    dropped_.insert(&token);
    if (const Variable* variable = file.semantics.variable(token)) suspects_.insert(variable);
  }
}

/// Whether anything may read the variable before it is given the result of another call.
bool Rewriter::is_result_read_later(const CheckedCall& call) const {
  const auto named = file.source.occurrences(call.result, call.statement->tokens);
  const Variable* variable = named.empty() ? nullptr : file.semantics.variable(*named.front());
  const bool is_local = variable != nullptr && variable->is_plain;
  const auto may_read = [&](const Token& token) {
    if (!is_live(&token)) return false;
    if (token.is_any({call.result, "goto", "break", "continue"})) return true;
    if (is_local) return !file.uses_of(*variable, {&token, 1}).empty();
    return token.is_any({"(", "return"}) && computed_by(file, file.statement_of(token)) == nullptr;
  };
  for (const Statement* next = call.statement->sibling(1); next != nullptr;
       next = next->sibling(1)) {
    const Token* first = next->tokens.data();
    if (first->branch != call.statement->tokens[0].branch) return true;
    const auto replaced = replacements_.find(next);
    const bool is_overwritten =
        (replaced != replacements_.end() && replaced->second.first.result == call.result) ||
        (first->is(call.result) && first[1].is("=") &&
         file.source.occurrences(call.result, next->tokens).size() == 1);
    if (is_overwritten && !call.declares_result) return false;
    if (is_overwritten || std::ranges::any_of(next->tokens, may_read) ||
        file.has_unseen_macro(next->tokens))
      return true;
  }
  // Its scope may end with the block.
  return !is_local || !call.statement->is_in_block() ||
         !range_of(call.statement->parent->tokens).holds(variable->declared_at);
}

void Rewriter::write(const CheckedCall& call, std::vector<std::string> statements) {
  const Source& source = file.source;
  const Tokens tokens = call.statement->tokens;
  if (!call.result.empty() && is_result_read_later(call)) {
    const auto named = source.occurrences(call.result, tokens);
    copied_.insert(named.begin(), named.end());
    const std::string target = call.declares_result
                                   ? source.text({tokens.data(), named.front() + 1})
                                   : std::string(call.result);
    statements.push_back(target + " = CUDA_SUCCESS;");
  }
  const Range range = range_of(tokens);
  if (call.statement->is_in_block() && (statements.empty() || source.starts_line(range.begin))) {
    edits.insert_before(range.begin, statements);
    edits.remove(range);
  } else {
    const std::string joined = detail::join(statements, " ");
    edits.replace(range, call.statement->is_in_block() || statements.size() == 1
                             ? joined
                             : str_format("{{ {} }}", joined));
  }
}

void Rewriter::finish() {
  for (const auto& [statement, replacement] : replacements_)
    write(replacement.first, replacement.second);
  remove_dead_code();
}

}  // namespace gantry::port
