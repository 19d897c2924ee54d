#include <algorithm>
#include <charconv>

#include "plan.hpp"

namespace gantry::port {
namespace {

bool is_toolkit_version(const Token& token) {
  return token.text.find("CUDA") != std::string_view::npos && token.text.ends_with("VERSION");
}

/// For `#if CUDA_VERSION >= 4000` and its like, whether the condition is true from CUDA 4 on.
std::optional<bool> truth_since_cuda_4(Tokens directive) {
  const Tokens condition = without_parentheses(directive.subspan(2));
  if (!directive[1].is("if") || condition.size() != 3 || !is_toolkit_version(condition[0]))
    return std::nullopt;
  int version = 0;
  std::from_chars(condition[2].text.data(), condition[2].text.data() + condition[2].text.size(),
                  version);
  if (version < 1000 || version > (condition[1].is_any({">=", "<"}) ? 4000 : 3999))
    return std::nullopt;
  if (condition[1].is_any({">=", ">"})) return true;
  return condition[1].is_any({"<", "<="}) ? std::optional{false} : std::nullopt;
}

bool depends_on_version(const Source& source, std::size_t branch) {
  for (; branch != 0; branch = source.branches[branch].parent) {
    if (std::ranges::any_of(source.directives[source.branches[branch].first].tokens,
                            is_toolkit_version))
      return true;
  }
  return false;
}

/// Whether it is an `#if` that is false since CUDA 4, or the only `#else` of one that is true.
bool is_for_old_toolkits(const Source& source, const Branch& branch) {
  const std::optional<bool> truth = truth_since_cuda_4(source.directives[branch.first].tokens);
  if (!truth) return false;
  if (branch.opening == branch.first) return !*truth;
  if (!source.directives[branch.opening].tokens[1].is("else")) return false;
  const auto previous = std::ranges::find(source.branches, branch.opening, &Branch::closing);
  return *truth && previous->opening == branch.first;
}

}  // namespace

Fallbacks find_fallbacks(const TranslationUnit& unit) {
  const Source source{unit.lex_file()};
  const std::vector<Call> calls = find_calls(source);
  Fallbacks found;
  for (const Branch& branch : std::span{source.branches}.subspan(1)) {
    const Directive& test = source.directives[branch.first];
    const Directive& opening = source.directives[branch.opening];
    const Directive& closing = source.directives[branch.closing];
    const bool is_else = opening.tokens[1].is("else");
    if (!is_for_old_toolkits(source, branch)) continue;
    const Range body{opening.lines.end, closing.lines.begin};
    if (closing.tokens[1].is("elif") || body.begin >= body.end || !unit.is_skipped(body.begin))
      continue;
    if (std::ranges::any_of(found.text, [&](Range gone) { return gone.holds(body.begin); }))
      continue;

    bool has_calls = false;
    for (const Call& call : calls) {
      if (!body.holds(call.name().range.begin)) continue;
      has_calls = true;
      if (call.kind == CallKind::launch) found.launches.push_back(call.name().range.begin);
    }
    if (!has_calls) continue;
    found.text.push_back({opening.lines.begin, closing.lines.end});
    if (is_else) found.text.push_back(test.lines);
    if (closing.tokens[1].is("else")) {
      const auto other = std::ranges::find(source.branches, branch.closing, &Branch::opening);
      found.text.push_back(source.directives[other->closing].lines);
    }
  }
  std::ranges::sort(found.text);
  return found;
}

void update_driver_calls(const HostFile& file, std::string_view null, Plan& plan) {
  const auto remark = [&](const Token& name, std::string message) {
    plan.remarks.push_back({std::move(message), name.range.begin});
  };
  for (const CompilerError& error : file.unit.errors) {
    const Token* token = file.source.token_from(error.offset);
    if (token->range.begin != error.offset) continue;
    if (is_driver_name(*token) && file.unit.undeclared.contains(token->text) &&
        file.unit.missing_headers.empty())
      remark(*token, detail::str_format("this toolkit's cuda.h has no {}", token->text));
    const Token* callee = token->is(")") ? token->partner - 1 : token;
    const bool has_changed = error.message.starts_with("too few arguments") ||
                             error.message.starts_with("no matching function");
    if (has_changed && is_driver_name(*callee) && !callee->is("cuCtxCreate"))
      remark(*callee, detail::str_format("{} takes other arguments in this toolkit", callee->text));
  }

  if (!file.unit.global_names.contains("cuCtxCreate_v4") ||
      file.unit.global_names.contains("cuCtxCreate_v3"))
    return;
  // A launch that is left needs <gantry/legacy.h> or an old toolkit, which take three arguments.
  const bool may_change =
      !null.empty() &&
      std::ranges::none_of(plan.outcomes, &std::string_view::empty, &Outcome::form);
  for (const Token* name : file.source.occurrences("cuCtxCreate")) {
    const Token* list = argument_list(*name);
    if (list == nullptr || split(inside(*list)).size() != 3 ||
        depends_on_version(file.source, name->branch))
      continue;
    const std::size_t at = end_of(operand_at(list + 1))[1].range.begin;
    if (may_change) plan.edits.replace({at, at}, detail::str_format("{}, ", null));
    remark(*name, may_change
                      ? "cuCtxCreate now has the second argument that CUDA 13 added"
                      : "CUDA 13 gave cuCtxCreate a further second argument, which may be null");
  }
}

}  // namespace gantry::port
