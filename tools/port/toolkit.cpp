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

}  // namespace

Fallbacks find_fallbacks(const TranslationUnit& unit) {
  const Source source{unit, unit.file};
  const std::vector<Call> calls = find_calls(source);
  Fallbacks found;
  std::size_t deleted_until = 0;
  for (const Directive& test : source.directives) {
    const std::optional<bool> truth =
        test.next != 0 ? truth_since_cuda_4(test.tokens) : std::nullopt;
    const Directive& middle = source.directives[test.next];
    const Directive& last = middle.next != 0 ? source.directives[middle.next] : middle;
    if (!truth || middle.tokens[1].is("elif") || test.lines.begin < deleted_until) continue;
    const Range old = *truth ? Range{middle.lines.begin, last.lines.end}
                             : Range{test.lines.begin, middle.lines.end};
    const auto is_old = [&](const Call& call) {
      return call.name->is_skipped && old.holds(call.name->range.begin);
    };
    if (std::ranges::none_of(calls, is_old)) continue;
    for (const Call& call : calls) {
      if (is_old(call) && call.kind == CallKind::launch)
        found.launches.push_back(call.name->range.begin);
    }
    found.text.push_back(old);
    if (&last != &middle) found.text.push_back(*truth ? test.lines : last.lines);
    deleted_until = last.lines.end;
  }
  std::ranges::sort(found.text);
  return found;
}

void update_driver_calls(const HostFile& file, std::string_view null, Plan& plan) {
  const auto remark = [&](const Token& name, std::string message) {
    plan.remarks.push_back({std::move(message), name.range.begin});
  };
  for (const Diagnostic& error : file.unit.errors) {
    const Token* token = file.source.token_from(error.offset);
    if (token->range.begin != error.offset) continue;
    if (is_driver_name(token->text) && file.unit.undeclared.contains(token->text) &&
        file.unit.missing_headers.empty())
      remark(*token, str_format("this toolkit's cuda.h has no {}", token->text));
    const Token* callee = token->is(")") ? token->partner - 1 : token;
    const bool has_changed = error.message.starts_with("too few arguments") ||
                             error.message.starts_with("no matching function");
    if (has_changed && is_driver_name(callee->text) && !callee->is("cuCtxCreate"))
      remark(*callee, str_format("{} takes other arguments in this toolkit", callee->text));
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
    if (may_change) plan.edits.replace({at, at}, str_format("{}, ", null));
    remark(*name, may_change
                      ? "cuCtxCreate now has the second argument that CUDA 13 added"
                      : "CUDA 13 gave cuCtxCreate a further second argument, which may be null");
  }
}

}  // namespace gantry::port
