#include "rewriter.hpp"

#include <algorithm>
#include <utility>

#include "detail/format.hpp"
#include "effects.hpp"

namespace gantry::port {
namespace {

using detail::str_format;
constexpr std::size_t line_width = 100;

std::size_t width_of(std::string_view start) {
  constexpr std::size_t tab = 4;
  return start.size() + ((tab - 1) * static_cast<std::size_t>(std::ranges::count(start, '\t')));
}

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
  const std::size_t keywords = file.source.occurrences("nullptr").size();
  const std::size_t macros = file.source.occurrences("NULL").size();
  if (keywords > macros) return "nullptr";
  return macros != 0 || file.unit.global_names.contains("NULL") ? "NULL" : "0";
}

}  // namespace

Rewriter::Rewriter(const HostFile& host, Edits& into)
    : file(host),
      edits(into),
      null(null_in(host)),
      has_star_by_type_(has_star_by_type(host.source)) {}

void Rewriter::replace(const Setter& setter, const std::vector<std::string>& statements) {
  replacements_.push_back({&setter, statements});
  replaced_[&setter.statement()] = &setter;
  if (setter.checked.declares_result) {
    drop(setter.call->tokens);
  } else {
    drop(setter.statement().tokens);
  }
  if (setter.checked.later_check == nullptr) return;
  drop(setter.checked.later_check->tokens);
  edits.remove(range_of(setter.checked.later_check->tokens));
}

void Rewriter::replace(const Call& launch, std::string_view callee,
                       const std::vector<std::string>& groups) {
  const Source& source = file.source;
  const Range arguments{launch.arguments.front().front().range.begin,
                        launch.arguments.back().back().range.end};
  const std::string indent = source.indent_at(arguments.begin);
  std::size_t column = arguments.begin - source.line_start(arguments.begin) - indent.size();
  if (source.line_start(arguments.begin) <= launch.name().range.begin)
    column += callee.size() - launch.name().text.size();
  std::string list = detail::join(groups, ", ");
  if (width_of(indent) + column + list.size() + 3 > line_width) {
    constexpr std::size_t furthest = 60;
    list = detail::join(
        groups, "," + source.newline + indent + std::string(column > furthest ? 8 : column, ' '));
  }
  edits.replace(launch.name().range, std::string(callee));
  edits.replace(arguments, list);
}

std::string Rewriter::copy(Tokens tokens) {
  for (const Token& token : tokens) copied_.insert(&token);
  return file.source.text(tokens);
}

std::string Rewriter::fresh_name(const Token& token, const std::string& wanted) {
  const Statements& function = file.statements_around(token);
  const Tokens whole = file.definitions.function_around(&token)->whole;
  while (true) {
    const int count = ++name_counts_[{&function, wanted}];
    std::string name =
        count == 1 ? wanted : str_format("{}{}{}", wanted, wanted.back() <= '9' ? "_" : "", count);
    const auto in_macros = file.source.occurrences(name);
    const bool is_in_macro = !in_macros.empty() && in_macros.back()->in_directive;
    if (file.source.occurrences(name, whole).empty() && !is_in_macro &&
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

std::string Rewriter::wrapped(std::size_t offset, std::string_view start,
                              const std::vector<std::string>& items, std::string_view end) const {
  const std::string margin = file.source.indent_at(offset) + std::string(start.size(), ' ');
  std::string lines{start};
  std::size_t column = width_of(margin);
  for (const std::string& item : items) {
    if (&item != &items.front()) {
      const bool fits = column + item.size() + 4 <= line_width;
      lines += fits ? ", " : "," + file.source.newline + margin;
      column = fits ? column + 2 : width_of(margin);
    }
    lines += item;
    column += item.size();
  }
  return lines += end;
}

void Rewriter::drop(Tokens tokens) {
  for (const Token& token : tokens) {
    dropped_.insert(&token);
    if (const Variable* variable = file.semantics.variable(token)) suspects_.insert(variable);
  }
}

bool Rewriter::is_live(const Token* token) const {
  return !dropped_.contains(token) || copied_.contains(token);
}

/// Whether anything may read the variable before it is given the result of another call.
bool Rewriter::is_result_read_later(const CheckedCall& call) const {
  const auto named = file.source.occurrences(call.result, call.statement->tokens);
  const Variable* variable = named.empty() ? nullptr : file.semantics.variable(*named.front());
  const bool is_local = variable != nullptr && variable->is_plain;
  for (const Statement* next = call.statement->sibling(1); next != nullptr;
       next = next->sibling(1)) {
    const Token* first = next->tokens.data();
    const bool is_overwritten = first->is(call.result) && first[1].is("=") &&
                                file.source.occurrences(call.result, next->tokens).size() == 1;
    if (first->branch != call.statement->tokens[0].branch) return true;
    const auto replaced = replaced_.find(next);
    if (is_overwritten ||
        (replaced != replaced_.end() && replaced->second->checked.result == call.result))
      return false;
    const auto may_read = [&](const Token& token) {
      if (!is_live(&token)) return false;
      const auto is_here = [&](std::size_t mention) { return mention == token.range.begin; };
      if (token.is_any({call.result, "goto", "break", "continue"})) return true;
      return is_local ? file.definitions.has_macro(token.text) &&
                            std::ranges::any_of(variable->mentions, is_here)
                      : token.is_any({"(", "return"});
    };
    if (std::ranges::any_of(next->tokens, may_read) || file.has_unseen_macro(next->tokens))
      return true;
  }
  const bool is_last_in_scope =
      is_local && call.statement->is_in_block() &&
      range_of(call.statement->parent->tokens).holds(variable->declared_at);
  return !is_last_in_scope;
}

/// Whether the variable is as the last replacement left it.
bool Rewriter::holds_success(const CheckedCall& call) const {
  if (last_success_ == nullptr || last_success_->result != call.result ||
      last_success_->statement->parent != call.statement->parent)
    return false;
  const Tokens between{
      end_of(last_success_->statement->tokens),
      std::max(end_of(last_success_->statement->tokens), call.statement->tokens.data())};
  const auto named = file.source.occurrences(call.result, call.statement->tokens);
  return call.statement->is_in_block() && !between.empty() && !named.empty() &&
         !mentions(between, {":"}) &&
         file.source
             .directives_in({last_success_->statement->tokens.back().range.end,
                             call.statement->tokens[0].range.begin})
             .empty() &&
         !may_change(file, {named.front(), 1}, between);
}

void Rewriter::write(const Replacement& replacement) {
  const CheckedCall& call = replacement.setter->checked;
  const Range range = range_of(call.statement->tokens);
  std::vector<std::string> statements = replacement.statements;
  if (call.declares_result) {
    const Tokens head{call.statement->tokens.data(),
                      file.source.occurrences(call.result, call.statement->tokens).front() + 1};
    if (is_result_read_later(call) ||
        !file.source
             .occurrences(call.result,
                          {end_of(call.statement->tokens), end_of(call.statement->parent->tokens)})
             .empty())
      statements.push_back(file.source.text(head) + " = CUDA_SUCCESS;");
    drop(call.statement->tokens);
    if (const Variable* variable = file.semantics.variable(head.back()))
      still_assigned_.insert(variable);
  } else if (!call.result.empty() && is_result_read_later(call)) {
    if (!holds_success(call)) statements.push_back(str_format("{} = CUDA_SUCCESS;", call.result));
    last_success_ = &call;
    for (const Token* name : file.source.occurrences(call.result, call.statement->tokens))
      copied_.insert(name);
  }
  const bool is_in_block = call.statement->is_in_block();
  const bool has_own_line = is_in_block && file.source.starts_line(range.begin);
  const bool ends_line =
      file.source.bytes.find_first_not_of(" \t\r\n", range.end) >= file.source.line_end(range.end);
  if ((statements.empty() && is_in_block) || (has_own_line && ends_line)) {
    edits.insert_before(range.begin, statements);
    return edits.remove(range);
  }
  const std::string joined = detail::join(
      statements, has_own_line ? file.source.newline + file.source.indent_at(range.begin) : " ");
  edits.replace(range,
                is_in_block || statements.size() == 1 ? joined : str_format("{{ {} }}", joined));
}

void Rewriter::finish() {
  for (const Replacement& replacement : replacements_) write(replacement);
  std::erase_if(suspects_,
                [&](const Variable* variable) { return still_assigned_.contains(variable); });
  // Removing one variable may leave others unused.
  while (!suspects_.empty()) {
    for (const Variable* variable : std::exchange(suspects_, {})) {
      if (!dead_.contains(variable) && !still_assigned_.contains(variable) &&
          remove_if_dead(*variable))
        dead_.insert(variable);
    }
  }
  std::set<const Statement*> declarations;
  for (const Variable* variable : dead_)
    declarations.insert(&file.statement_of(*file.source.token_from(variable->declared_at)));
  for (const Statement* declaration : declarations) remove_declarators(*declaration);
  remove_unused_helpers();
}

}  // namespace gantry::port
