#include "host_file.hpp"

#include <algorithm>
#include <filesystem>

namespace gantry::port {
namespace {

bool declares_variable(const Token& name) {
  const Token& before = (&name)[-1];
  return before.is_word() && !before.is_any({"return", "else", "do"}) &&
         (&name)[1].is_any({"=", ";", ",", ")", "["});
}

}  // namespace

HostFile::HostFile(std::string file_path, const Flags& compiler_flags,
                   const TranslationUnit& parsed, const std::vector<Range>& ignored)
    : path(std::move(file_path)),
      flags(compiler_flags),
      unit(parsed),
      source(unit.lex_file(), ignored),
      semantics(unit),
      calls(find_calls(source)) {
  definitions.add(source, false);
  for (Lexed& header : unit.lex_headers())
    definitions.add(headers_.emplace_back(std::move(header)), true);
  find_legacy_callers();
  find_names_in_macros();

  for (const std::string& name : unit.undeclared) {
    if (std::ranges::any_of(name, [](char c) { return c >= 'a' && c <= 'z'; })) continue;
    // One that is neither called nor a statement is a constant.
    for (const Token* use : source.occurrences(name)) {
      if (use[1].is("(") || use[-1].is_any({";", "{", "}"})) unseen_macros_.insert(use);
    }
  }
}

void HostFile::find_legacy_callers() {
  std::map<std::string_view, std::set<std::string_view>> users;
  std::vector<std::string_view> waiting;
  for (const auto& [name, definition] : definitions.by_name) {
    // A project's stand-in for a function of the driver counts as that function.
    if (legacy_functions.contains(name)) continue;
    std::set<std::string_view> locals;
    for (const Token& token : definition.whole) {
      if (!definition.is_macro && declares_variable(token)) locals.insert(token.text);
    }
    for (const Token& token : definition.body) {
      if (is_legacy_call(token)) waiting.push_back(name);
      const bool is_local = locals.contains(token.text) && !(&token)[1].is("(");
      if (token.is_word() && !is_local && definitions.has(token.text))
        users[token.text].insert(name);
    }
  }
  while (!waiting.empty()) {
    const std::string_view name = waiting.back();
    waiting.pop_back();
    if (legacy_callers.insert(name).second)
      waiting.insert(waiting.end(), users[name].begin(), users[name].end());
  }
}

void HostFile::find_names_in_macros() {
  std::vector<std::string_view> waiting;
  for (const auto& [name, macro] : definitions.by_name) {
    if (!macro.is_macro) continue;
    if (std::ranges::distance(definitions.named(name)) > 1) waiting.push_back(name);
    std::set<std::string_view> own;
    for (const Tokens parameter : macro.parameters) own.insert(parameter.back().text);
    for (const Token& token : macro.body) {
      if (declares_variable(token)) own.insert(token.text);
      if (token.is_word() && !own.contains(token.text) && !(&token)[-1].is_any({".", "->"}))
        in_macros_.emplace(token.text, std::pair{name, &token});
    }
  }
  while (!waiting.empty()) {
    const std::string_view name = waiting.back();
    waiting.pop_back();
    if (!varying_macros_.insert(name).second) continue;
    const auto [first, last] = in_macros_.equal_range(name);
    for (auto user = first; user != last; ++user) waiting.push_back(user->second.first);
  }
}

const Statements& HostFile::statements_around(const Token& token) const {
  const Definition* function = definitions.function_around(&token);
  if (function == nullptr)
    refuse("{} is {}", place_of(token),
           token.in_directive ? "in the definition of a macro" : "in no plain function");
  return statements_.try_emplace(function, function->body).first->second;
}

std::string HostFile::place_of(const Token& token) const {
  return detail::str_format("{} on line {}", token.text, source.line_of(token.range.begin));
}

bool HostFile::is_header() const {
  const std::string extension = std::filesystem::path{path}.extension().string();
  return extension.starts_with(".h") || extension == ".cuh" || extension == ".inl";
}

bool HostFile::has_call(CallKind kind) const {
  return std::ranges::count(calls, kind, &Call::kind) != 0;
}

const Variable* HostFile::variable_named(const Token& token) const {
  const Tokens before{statements_around(token).root().tokens.data(), &token + 1};
  for (const Token* use : std::views::reverse(source.occurrences(token.text, before))) {
    if (semantics.knows(*use)) return semantics.variable(*use);
  }
  return nullptr;
}

std::set<const Token*> HostFile::uses_of(const Variable& variable, Tokens code) const {
  std::set<const Token*> uses;
  for (auto mention = variable.mentions.lower_bound(code.data()->range.begin);
       mention != variable.mentions.end() && *mention < end_of(code)->range.begin; ++mention)
    uses.insert(source.token_from(*mention));
  for (const Token* use : source.occurrences(variable.name, code)) {
    if (!semantics.knows(*use) || semantics.variable(*use) == &variable) uses.insert(use);
  }
  for (const auto& [macro, name] : hidden_uses(variable.name, code)) uses.insert(macro);
  return uses;
}

std::multimap<const Token*, const Token*> HostFile::hidden_uses(std::string_view name,
                                                                Tokens code) const {
  const auto [first, last] = in_macros_.equal_range(name);
  const auto direct = std::views::values(std::ranges::subrange{first, last});
  std::vector<std::pair<std::string_view, const Token*>> waiting(direct.begin(), direct.end());
  std::set<std::pair<std::string_view, const Token*>> seen;
  std::multimap<const Token*, const Token*> uses;
  while (!waiting.empty()) {
    const auto [macro, token] = waiting.back();
    waiting.pop_back();
    if (!seen.emplace(macro, token).second) continue;
    for (const Token* use : source.occurrences(macro, code)) {
      if (varying_macros_.contains(macro) || unit.is_skipped(use->range.begin))
        uses.emplace(use, token);
    }
    const auto [user, end] = in_macros_.equal_range(macro);
    for (auto next = user; next != end; ++next) waiting.emplace_back(next->second.first, token);
  }
  return uses;
}

bool HostFile::varies(Tokens tokens) const {
  const auto is_skipped_definition = [&](const Token* use) {
    return use[1].is("=") && unit.is_skipped(use->range.begin);
  };
  return std::ranges::any_of(tokens, [&](const Token& token) {
    const bool is_constant = token.is_word() && semantics.constant({&token, 1});
    return varying_macros_.contains(token.text) ||
           (is_constant &&
            std::ranges::any_of(source.occurrences(token.text), is_skipped_definition));
  });
}

bool HostFile::has_unseen_macro(Tokens tokens) const {
  const auto next = unseen_macros_.lower_bound(tokens.data());
  return next != unseen_macros_.end() && holds(tokens, *next);
}

}  // namespace gantry::port
