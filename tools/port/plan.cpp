#include "plan.hpp"

#include <algorithm>

#include "blockers.hpp"
#include "detail/format.hpp"
#include "forms.hpp"

namespace gantry::port {
namespace {

using detail::str_format;

/// A message may name an unnamed type by its line, which the edits move.
std::string without_digits(std::string message) {
  if (message.find(" at ") != std::string::npos)
    std::erase_if(message, [](char c) { return c >= '0' && c <= '9'; });
  return message;
}

/// Whether a header might use the name for a template parameter or a variable.
bool may_be_a_librarys_name(std::string_view name) {
  const auto is_capital = [](char c) { return c >= 'A' && c <= 'Z'; };
  return !name.starts_with('_') &&
         (name.size() <= 2 || std::ranges::none_of(name.substr(1), is_capital));
}

class Planner {
 public:
  Planner(const HostFile& file, const Fallbacks& fallbacks, const Kernels* kernels)
      : file_(file), fallbacks_(fallbacks), kernels_(kernels) {}

  Plan with(const Sites& sites, bool is_typed) const {
    Plan plan = start();
    write_shared_state_calls(plan, sites.scattered);
    Rewriter rewriter{file_, plan.edits};
    for (const Site& site : sites.whole) {
      const auto [form, print_note] = write_site(rewriter, site, is_typed);
      for (const Call* launch : site.launches)
        plan.outcomes.push_back({launch->name().range.begin, form, print_note});
    }
    rewriter.finish();
    const auto has = [&](std::string_view form) {
      return std::ranges::count(plan.outcomes, form, &Outcome::form) != 0;
    };
    if (has("buffer") && !has("table") && !file_.includes({"string.h", "cstring", "memory.h"}) &&
        plan.edits.writes("memcpy("))
      plan.edits.insert_after_includes(call_names(), "#include <string.h>\n");
    if (has("typed")) include_gantry(plan.edits);
    return finished(std::move(plan));
  }

  /// With `reason`, nothing changes at all.
  Plan without_launches(const std::string& reason) const {
    if (reason.empty()) return finished(start());
    Plan plan{Edits{file_.source}};
    for (const std::size_t launch : fallbacks_.launches)
      plan.outcomes.push_back({launch, "", reason});
    for (const Call& call : file_.calls) {
      if (call.kind == CallKind::launch)
        plan.outcomes.push_back({call.name().range.begin, "", reason});
    }
    return finished(std::move(plan));
  }

  /// Throws if the compiler finds an error in the result that it did not find before.
  void verify(const Plan& plan) const {
    std::set<std::string> known;
    for (const CompilerError& error : file_.unit.errors)
      known.insert(without_digits(error.message));
    const TranslationUnit result{file_.path, plan.edits.applied(), file_.flags.for_clang};
    for (const CompilerError& error : result.errors) {
      if (known.contains(without_digits(error.message))) continue;
      const std::vector<std::string>& missing = file_.unit.missing_headers;
      throw Obstacle{
          str_format("the result would not compile: {}{}", error.message,
                     missing.empty() ? "" : str_format("; {} was not found", missing.front()))};
    }
  }

 private:
  struct Written {
    std::string_view form;
    std::string print_note;
  };

  Plan start() const {
    Plan plan{Edits{file_.source}};
    for (const Range range : fallbacks_.text) plan.edits.replace(range, "");
    for (const std::size_t launch : fallbacks_.launches)
      plan.outcomes.push_back(
          {launch, "deleted", "it is deleted, since only a toolkit before CUDA 4.0 compiles it"});
    return plan;
  }

  Plan finished(Plan plan) const {
    std::ranges::sort(plan.outcomes, {}, &Outcome::offset);
    plan.remarks = removed_calls(file_);
    // Both <gantry/legacy.h> and the old toolkits take three arguments.
    const bool may_change =
        std::ranges::none_of(plan.outcomes, &std::string_view::empty, &Outcome::form);
    Edits unused{file_.source};
    for (const Token* call : update_context_creation(file_, may_change ? plan.edits : unused,
                                                     Rewriter{file_, unused}.null)) {
      plan.remarks.push_back(
          {may_change ? "cuCtxCreate now has the second argument that CUDA 13 added"
                      : "CUDA 13 gave cuCtxCreate a further second argument, which may be null",
           call->range.begin});
    }
    return plan;
  }

  std::vector<const Token*> call_names() const {
    std::vector<const Token*> names;
    names.reserve(file_.calls.size());
    for (const Call& call : file_.calls) names.push_back(&call.name());
    return names;
  }

  /// A macro of the project's, such as `N`, is undefined for as long as the header is read.
  void include_gantry(Edits& edits) const {
    const std::size_t place = edits.end_of_includes(call_names());
    std::set<std::string_view> hidden;
    for (const auto& [name, definition] : file_.definitions.by_name) {
      const bool comes_first =
          definition.is_in_header || definition.whole.front().range.begin < place;
      if (definition.is_macro && comes_first && may_be_a_librarys_name(name)) hidden.insert(name);
    }
    std::string before;
    std::string after;
    for (const std::string_view name : hidden) {
      before += str_format("#pragma push_macro(\"{0}\")\n#undef {0}\n", name);
      after += str_format("#pragma pop_macro(\"{}\")\n", name);
    }
    edits.insert_after_includes(call_names(),
                                before + "#include <gantry/try_launch.hpp>\n" + after);
  }

  void write_shared_state_calls(Plan& plan, const std::vector<SharedStateCalls>& groups) const {
    std::vector<const Call*> calls;
    for (const auto& [own, reason] : groups) {
      const std::string print_note = str_format(
          "it passes the same bytes through a table, since {}{}", reason,
          kernels_ == nullptr ? "; but for that, --kernels would give a list of arguments" : "");
      for (const Call* call : own) {
        if (const std::string cut = pointer_fault_in(file_, *call); !cut.empty())
          throw Obstacle{str_format(
              "{}; that can be repaired only where set-up and launch are together", cut)};
        if (call->kind == CallKind::launch)
          plan.outcomes.push_back({call->name().range.begin, "table", print_note});
        calls.push_back(call);
      }
    }
    if (!calls.empty()) write_table(file_, calls, plan.edits);
  }

  Written write_site(Rewriter& rewriter, const Site& site, bool is_typed) const {
    std::string print_note =
        "it passes the same bytes as a buffer; --kernels would give a list of arguments";
    bool is_checked = false;
    if (kernels_ != nullptr) {
      try {
        const legacy::KernelParameters& kernel = kernels_->layout_for(file_, site);
        const std::string fault = fault_of(file_, site, kernel);
        const std::optional<Arguments> arguments = match_arguments(file_, site, kernel);
        if (arguments && can_write_list(file_, site, *arguments)) {
          write_list(rewriter, site, *arguments, is_typed ? &kernel : nullptr);
          return {is_typed ? "typed" : "list",
                  arguments->is_repaired
                      ? str_format("it is repaired; as a launch of {}, {}", kernel.name,
                                   pointer_fault_of(site).value_or(fault))
                      : ""};
        }
        // A missing header may give the values other types.
        if (!fault.empty() && !file_.unit.missing_headers.empty())
          throw Obstacle{str_format("it seems not to match {}: {}", kernel.name, fault)};
        if (!fault.empty())
          return {"", str_format("it does not match the kernel {}: {}", kernel.name,
                                 pointer_fault_of(site).value_or(fault))};
        is_checked = true;
        print_note = str_format(
            "it passes the same bytes as a buffer, since its setters cannot be turned into one "
            "argument for each parameter of {}",
            kernel.name);
      } catch (const Obstacle& obstacle) {
        print_note = str_format("it passes the same bytes as a buffer, since {}", obstacle.reason);
      }
    }
    if (const auto cut = pointer_fault_of(site); cut && !is_checked)
      return {"", *cut + (kernels_ == nullptr ? "; --kernels can repair that" : "")};
    write_buffer(rewriter, site);
    return {"buffer", print_note};
  }

  std::optional<std::string> pointer_fault_of(const Site& site) const {
    for (const Setter& setter : site.setters) {
      if (std::string cut = pointer_fault_in(file_, *setter.call); !cut.empty()) return cut;
    }
    return std::nullopt;
  }

  const HostFile& file_;
  const Fallbacks& fallbacks_;
  const Kernels* kernels_;
};

Plan verified(const Planner& planner, Plan plan) {
  planner.verify(plan);
  return plan;
}

}  // namespace

Plan make_plan(const HostFile& file, const Fallbacks& fallbacks, const Kernels* kernels,
               bool is_typed) {
  const Planner planner{file, fallbacks, kernels};
  try {
    if (std::ranges::count(file.calls, CallKind::launch, &Call::kind) == 0)
      return verified(planner, planner.without_launches(""));
    require_portable(file);
    try {
      const Sites sites = find_sites(file);
      // The flags need not find Gantry's headers, so the typed form is verified as a list.
      Plan plan = verified(planner, planner.with(sites, false));
      return is_typed ? planner.with(sites, true) : std::move(plan);
    } catch (const Obstacle& obstacle) {
      SharedStateCalls all{{}, obstacle.reason};
      for (const Call& call : file.calls) all.calls.push_back(&call);
      return verified(planner, planner.with({{}, {all}}, false));
    }
  } catch (const Obstacle& obstacle) {
    return planner.without_launches(obstacle.reason);
  }
}

}  // namespace gantry::port
