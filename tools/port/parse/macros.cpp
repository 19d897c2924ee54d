#include "parse/macros.hpp"

#include <algorithm>
#include <ranges>

#include "parse/calls.hpp"

namespace gantry::port {
namespace {

Macro read_macro(Tokens directive) {
  const Token* next = directive.data() + 3;
  if (!next->is("(") || next->range.begin != next[-1].range.end)
    return {directive, {}, directive.subspan(3)};
  return {directive, inside(*next), {next->after(), end_of(directive)}};
}

/// The tokens of a macro's body, without those that `if (result != CUDA_SUCCESS)` guards.
std::vector<const Token*> success_path(const Macro& macro) {
  std::vector<const Token*> path;
  for (const Token* at = macro.body.data(); at < end_of(macro.body); ++at) {
    path.push_back(at);
    if (!at->is(")") || !at->partner[-1].is("if")) continue;
    const Tokens condition = inside(*at->partner);
    if (split(condition, "!=").size() == 2 && mentions(condition, {"CUDA_SUCCESS"}) &&
        !mentions(condition, {"||", "?"}))
      at = at[1].is("{") ? at[1].partner : end_of(operand_at(at + 1)) - 1;
  }
  return path;
}

/// Whether a macro only makes the call that it is passed, if that succeeds.
bool is_bare_check(const Macro& macro) {
  if (macro.parameters.empty() || !mentions(macro.body, {macro.parameters[0].text})) return false;
  std::string_view result;
  return std::ranges::all_of(success_path(macro), [&](const Token* token) {
    if (token[-1].is("CUresult")) result = token->text;
    return token->is_any({macro.parameters[0].text, result, "CUresult", "CUDA_SUCCESS", "const",
                          "void", "do", "while", "0", "if", "(", ")", "{", "}", ";", "=", "!="});
  });
}

void add_free_names(const Macro& macro, std::set<std::string_view>& names) {
  std::set<std::string_view> own;
  for (const Token& token : macro.whole.subspan(3)) {
    if (is_declared(token) || holds(macro.parameters, &token)) own.insert(token.text);
    if (token.is_identifier && !own.contains(token.text) && !(&token)[-1].is_any({".", "->"}))
      names.insert(token.text);
  }
}

using Users = std::map<std::string_view, std::set<std::string_view>>;

/// Adds a macro to a set, with those that use it.
void add_with_users(std::string_view name, Users& users, std::set<std::string_view>& set) {
  if (!set.insert(name).second) return;
  for (const std::string_view user : users[name]) add_with_users(user, users, set);
}

}  // namespace

Macros::Macros(const std::deque<Source>& sources) {
  for (const Source& source : sources) {
    for (const auto& [tokens, lines, next] : source.directives) {
      if (tokens.size() > 2 && tokens[1].is("define"))
        by_name.emplace(tokens[2].text, read_macro(tokens));
    }
  }
  for (const Source& header : sources | std::views::drop(1)) {
    for (const Call& call : find_calls(header)) header_calls.insert(call.name->text);
  }
  Users users;
  for (const auto& [name, macro] : by_name) {
    for (const Token* token : success_path(macro)) {
      if (!mentions(macro.parameters, {token->text})) users[token->text].insert(name);
    }
    add_free_names(macro, free_names);
  }
  for (const auto& [name, macro] : by_name) {
    if (macro.whole[0].is_skipped && !is_bare_check(macro)) add_with_users(name, users, varying);
    if (std::ranges::any_of(macro.body, is_legacy_call)) add_with_users(name, users, legacy);
  }
}

bool Macros::vary(Tokens tokens) const {
  return std::ranges::any_of(tokens, [&](const Token& one) { return varying.contains(one.text); });
}

}  // namespace gantry::port
