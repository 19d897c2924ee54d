#include "host_file.hpp"

#include <algorithm>
#include <filesystem>

#include "detail/format.hpp"

namespace gantry::port {
namespace {

using detail::str_format;

bool declares_variable(const Token& name) {
  const Token& before = (&name)[-1];
  return before.is_word() && !before.is_any({"return", "else", "do"}) &&
         (&name)[1].is_any({"=", ";", ",", ")", "["});
}

}  // namespace

HostFile::HostFile(std::string file_path, const Flags& compiler_flags,
                   const TranslationUnit& parsed, const std::vector<Range>& ignored)
    : HostFile(std::move(file_path), compiler_flags, parsed, ignored, parsed.lex_file()) {}

HostFile::HostFile(std::string file_path, const Flags& compiler_flags,
                   const TranslationUnit& parsed, const std::vector<Range>& ignored,
                   TranslationUnit::Lexed lexed)
    : path(std::move(file_path)),
      flags(compiler_flags),
      unit(parsed),
      source(std::move(lexed.contents), lexed.tokens, ignored),
      semantics(unit),
      constants(unit, semantics),
      calls(find_calls(source)) {
  definitions.add(source, false);
  for (TranslationUnit::Lexed& header : unit.lex_headers())
    definitions.add(headers_.emplace_back(std::move(header.contents), header.tokens), true);
  find_legacy_callers();

  for (const std::string& name : unit.undeclared) {
    if (std::ranges::any_of(name, [](char c) { return c >= 'a' && c <= 'z'; })) continue;
    // One that is neither called nor a statement is a constant.
    std::ranges::copy_if(
        source.occurrences(name), std::back_inserter(unseen_macros_),
        [](const Token* use) { return use[1].is("(") || use[-1].is_any({";", "{", "}"}); });
  }
  std::ranges::sort(unseen_macros_);
}

void HostFile::find_legacy_callers() {
  std::map<std::string_view, std::set<std::string_view>> users;
  std::vector<std::string_view> waiting;
  for (const auto& [name, definition] : definitions.by_name) {
    // A project's stand-in for a function of the driver counts as that function.
    if (std::ranges::count(legacy_functions, name, &LegacyFunction::name) != 0) continue;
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
  if (function == nullptr) {
    throw Obstacle{
        str_format("{} is {}", place_of(token),
                   token.in_directive ? "in the definition of a macro" : "in no plain function")};
  }
  return statements_.try_emplace(function, function->body).first->second;
}

std::string HostFile::place_of(const Token& token) const {
  return str_format("{} on line {}", token.text, source.line_of(token.range.begin));
}

bool HostFile::is_header() const {
  const std::string extension = std::filesystem::path{path}.extension().string();
  return extension.starts_with(".h") || extension == ".cuh" || extension == ".inl";
}

bool HostFile::includes(std::initializer_list<std::string_view> headers) const {
  return std::ranges::any_of(source.directives, [&](const Directive& directive) {
    const Tokens words = directive.tokens;
    if (words.size() < 5 || !words[1].is("include") || words[0].branch != 0) return false;
    return std::ranges::count(headers, source.text(words.subspan(3, words.size() - 4))) != 0;
  });
}

bool HostFile::has_unseen_macro(Tokens tokens) const {
  const auto next = std::ranges::lower_bound(unseen_macros_, tokens.data());
  return next != unseen_macros_.end() && holds(tokens, *next);
}

}  // namespace gantry::port
