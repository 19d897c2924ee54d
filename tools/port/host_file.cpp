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
  return uses;
}

bool HostFile::has_unseen_macro(Tokens tokens) const {
  const auto next = unseen_macros_.lower_bound(tokens.data());
  return next != unseen_macros_.end() && holds(tokens, *next);
}

}  // namespace gantry::port
