#include "plan.hpp"

#include <algorithm>

#include "rewriter.hpp"

namespace gantry::port {
namespace {

using detail::str_format;

/// Throws an `Obstacle` if the site cannot be compared with a kernel. `cut` says where a pointer is
/// cut, if one is.
Outcome write_with_kernel(Rewriter& rewriter, const Site& site, const Kernels& kernels,
                          const std::string& cut, bool is_typed) {
  const HostFile& file = rewriter.file;
  if (!site.layout.is_fixed)
    refuse("its setters, offsets or sizes are not the same known ones in every build and run");
  const KernelParameters& kernel = kernel_of(kernels, site);
  std::string fault = fault_of(site.layout, kernel);
  if (!cut.empty() && !(site.layout.is_exact && fault.empty())) fault = cut;
  const auto arguments = match_arguments(file, site, kernel);
  if (arguments && write_list(rewriter, site, *arguments, is_typed ? &kernel : nullptr)) {
    const std::string repair =
        str_format("it is repaired; as a launch of {}, {}", kernel.name, fault);
    return {0, is_typed ? "typed" : "list", fault.empty() ? "" : repair};
  }
  // A missing header may give the values other types.
  if (!fault.empty() && (!cut.empty() || file.unit.missing_headers.empty()))
    return {0, "", str_format("it does not match the kernel {}: {}", kernel.name, fault)};
  write_buffer(rewriter, site);
  return {0, "buffer",
          str_format("it passes the same bytes as a buffer, since its setters cannot be turned "
                     "into one argument for each parameter of {}",
                     kernel.name)};
}

/// Writes a list if the kernel allows it, and otherwise a buffer. The outcome has no offset.
Outcome write_site(Rewriter& rewriter, const Site& site, const std::optional<Kernels>& kernels,
                   bool is_typed) {
  const std::string cut = pointer_fault_in(rewriter.file, site);
  if (!kernels && !cut.empty()) return {0, "", cut + "; --kernels can repair that"};
  std::string reason = "; --kernels would give a list of arguments";
  try {
    if (kernels) return write_with_kernel(rewriter, site, *kernels, cut, is_typed);
  } catch (const Obstacle& obstacle) {
    if (!cut.empty())
      return {0, "", str_format("{}; that cannot be repaired, since {}", cut, obstacle.reason)};
    reason = ", since " + obstacle.reason;
  }
  write_buffer(rewriter, site);
  return {0, "buffer", "it passes the same bytes as a buffer" + reason};
}

/// A macro of the project's that a header might use as a name, such as `N`, is undefined for as
/// long as Gantry's header is read.
std::string include_of_gantry(const HostFile& file, std::size_t place) {
  const auto is_capital = [](char c) { return c >= 'A' && c <= 'Z'; };
  std::set<std::string_view> hidden;
  for (const auto& [name, definition] : file.definitions.by_name) {
    const bool comes_first =
        definition.is_in_header || definition.whole.front().range.begin < place;
    const bool may_clash = !name.starts_with('_') &&
                           (name.size() <= 2 || std::ranges::none_of(name.substr(1), is_capital));
    if (definition.is_macro && comes_first && may_clash) hidden.insert(name);
  }
  std::string lines;
  for (const std::string_view name : hidden)
    lines += str_format("#pragma push_macro(\"{0}\")\n#undef {0}\n", name);
  lines += "#include <gantry/try_launch.hpp>\n";
  for (const std::string_view name : hidden)
    lines += str_format("#pragma pop_macro(\"{}\")\n", name);
  return lines;
}

void add_includes(const HostFile& file, Edits& edits) {
  std::vector<const Token*> users;
  users.reserve(file.calls.size());
  for (const Call& call : file.calls) users.push_back(&call.name());
  const auto is_string_header = [&](const Directive& directive) {
    const std::string line = file.source.text(directive.tokens);
    return directive.tokens[0].branch == 0 &&
           (line.ends_with("<string.h>") || line.ends_with("<cstring>"));
  };
  if (edits.writes("memcpy(") && !edits.writes("<string.h>") &&
      std::ranges::none_of(file.source.directives, is_string_header))
    edits.insert_lines(edits.end_of_includes(users), "#include <string.h>\n");
  if (edits.writes("gantry::try_launch"))
    edits.insert_lines(edits.end_of_includes(users),
                       include_of_gantry(file, edits.end_of_includes(users)));
}

Plan write_sites(const HostFile& file, const Fallbacks& fallbacks, const std::deque<Site>& sites,
                 const std::optional<Kernels>& kernels, bool is_typed) {
  Plan plan{Edits{file.source}};
  for (const Range range : fallbacks.text) plan.edits.replace(range, "");
  for (const std::size_t launch : fallbacks.launches)
    plan.outcomes.push_back(
        {launch, "deleted", "it is deleted, since only a toolkit before CUDA 4.0 compiles it"});
  Rewriter rewriter{file, plan.edits};
  std::vector<const Call*> on_table;
  for (const Site& site : sites) {
    Outcome outcome{
        0, "table",
        str_format("it passes the same bytes through a table, since {}{}", site.obstacle,
                   kernels ? "" : "; but for that, --kernels would give a list of arguments")};
    if (site.obstacle.empty()) {
      outcome = write_site(rewriter, site, kernels, is_typed);
    } else if (const std::string cut = pointer_fault_in(file, site); !cut.empty()) {
      refuse("{}; that cannot be repaired, since {}", cut, site.obstacle);
    }
    for (const Call* call : site.calls) {
      if (!site.obstacle.empty()) on_table.push_back(call);
      if (call->kind == CallKind::launch)
        plan.outcomes.push_back({call->name().range.begin, outcome.form, outcome.note});
    }
  }
  rewriter.finish();
  if (!on_table.empty()) write_table(file, on_table, plan.edits);
  add_includes(file, plan.edits);
  update_driver_calls(file, rewriter.null, plan);
  return plan;
}

/// Throws an `Obstacle` if the compiler finds an error in the result that it did not find before.
Plan verified(const HostFile& file, Plan plan) {
  // A message may name an unnamed type by its line, which the edits move.
  const auto without_line = [](const CompilerError& error) {
    return error.message.substr(0, error.message.find(" at "));
  };
  std::set<std::string> known;
  for (const CompilerError& error : file.unit.errors) known.insert(without_line(error));
  const TranslationUnit result{file.path, plan.edits.applied(), file.flags.for_clang};
  const std::vector<std::string>& missing = file.unit.missing_headers;
  for (const CompilerError& error : result.errors) {
    if (!known.contains(without_line(error)))
      refuse("the result would not compile: {}{}", error.message,
             missing.empty() ? "" : str_format("; {} was not found", missing.front()));
  }
  return plan;
}

}  // namespace

Plan make_plan(const HostFile& file, const Fallbacks& fallbacks,
               const std::optional<Kernels>& kernels, bool is_typed) try {
  if (!file.has_call(CallKind::launch))
    return verified(file, write_sites(file, fallbacks, {}, kernels, false));
  require_portable(file);
  try {
    const std::deque<Site> sites = find_sites(file);
    // The flags need not find Gantry's headers, so the typed form is verified as a list.
    Plan plan = verified(file, write_sites(file, fallbacks, sites, kernels, false));
    return is_typed ? write_sites(file, fallbacks, sites, kernels, true) : std::move(plan);
  } catch (const Obstacle& obstacle) {
    Site all{.obstacle = obstacle.reason};
    for (const Call& call : file.calls) all.calls.push_back(&call);
    return verified(file, write_sites(file, fallbacks, {all}, kernels, false));
  }
} catch (const Obstacle& obstacle) {
  Plan plan{Edits{file.source}};
  for (const std::size_t launch : fallbacks.launches)
    plan.outcomes.push_back({launch, "", obstacle.reason});
  for (const Call& call : file.calls) {
    if (call.kind == CallKind::launch)
      plan.outcomes.push_back({call.name().range.begin, "", obstacle.reason});
  }
  update_driver_calls(file, "", plan);
  return plan;
}

}  // namespace gantry::port
