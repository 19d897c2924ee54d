#include "coverage.hpp"

#include <algorithm>
#include <bit>
#include <cctype>

#include "effects.hpp"

namespace gantry::port {
namespace {

std::vector<const Setter*> setters_where(const Site& site, bool (*is_wanted)(const Call&)) {
  std::vector<const Setter*> found;
  for (const Setter& setter : site.setters) {
    if (is_wanted(*setter.call)) found.push_back(&setter);
  }
  return found;
}

std::vector<const Setter*> parameter_setters(const Site& site) {
  return setters_where(site, [](const Call& call) { return call.sets_parameter(); });
}

std::vector<const Setter*> size_setters(const Site& site) {
  return setters_where(site, [](const Call& call) { return call.kind == CallKind::set_size; });
}

/// Whether the compiler has seen all that the site may do to the variables in an argument.
bool is_seen_whole(const HostFile& file, const Site& site, Tokens argument) {
  const std::size_t branch = site.launches.front()->name().branch;
  return std::ranges::all_of(argument, [&](const Token& token) {
    const Variable* variable = file.semantics.variable(token);
    const Token* callee = callee_around(token);
    if (variable == nullptr || (&token)[-1].is_any({"sizeof", "*"}) ||
        (callee != nullptr && is_harmless(*callee) && !is_driver_name(*callee)))
      return true;
    const Tokens code{file.source.token_from(variable->declared_at), end_of(site.extent)};
    // The search goes back only as far as the last statement that gives the variable a number.
    for (const Token* use : std::views::reverse(file.source.occurrences(token.text, code))) {
      if (!file.semantics.knows(*use) || !file.source.encloses(use->branch, branch)) return false;
      if (use < site.extent.data() + 1 && use[1].is("=") && use[2].is("0") &&
          use[3].is_any({";", ","}))
        break;
    }
    return true;
  });
}

Coverage coverage_by_numbers(const HostFile& file, const Site& site) {
  std::vector<Range> common;
  std::vector<Range> others;
  for (const Setter* setter : parameter_setters(site))
    (setter->is_common ? common : others)
        .push_back(bytes_of(file, *setter->call).value_or(Range{}));
  std::ranges::sort(common);
  for (const Range bytes : others) {
    if (!std::ranges::binary_search(common, bytes)) return Coverage::unknown;
  }
  std::size_t end = 0;
  for (const Range bytes : common) {
    const std::size_t size = bytes.end - bytes.begin;
    const std::size_t most_alignment = std::size_t{1} << std::countr_zero(size | bytes.begin | 16U);
    if (bytes.begin >= end + most_alignment) return Coverage::same_each_time;
    end = std::max(end, bytes.end);
  }
  return end >= total_size_of(file, site) ? Coverage::whole : Coverage::same_each_time;
}

/// Whether a statement that changes the offset only rounds it up, by the look of it.
bool looks_like_alignment(Tokens statement) {
  return mentions(statement, {"&", "%", "/"}) ||
         std::ranges::any_of(statement, [](const Token& token) {
           return token.text.find("align") != std::string_view::npos ||
                  token.text.find("ALIGN") != std::string_view::npos;
         });
}

/// Whether the offset starts at 0, and then only moves past each value as it is set.
bool has_running_offset(const HostFile& file, const Site& site) {
  const auto sizes = size_setters(site);
  const auto setters = parameter_setters(site);
  if (sizes.size() != 1 || setters.empty() || sizes[0]->call->arguments[1].size() != 1)
    return false;
  const Tokens offset = sizes[0]->call->arguments[1];
  std::map<const Statement*, const Setter*> by_statement;
  for (const Setter* setter : setters) {
    if (!are_alike(setter->call->arguments[1], offset) || setter->call > sizes[0]->call)
      return false;
    by_statement[&setter->statement()] = setter;
  }
  const Tokens function = file.statements_around(offset[0]).root().tokens;
  const auto uses =
      file.source.occurrences(offset[0].text, {function.data(), &sizes[0]->call->name()});
  const auto is_reset = [](const Token* use) {
    return use[1].is("=") && use[2].is("0") && use[3].is_any({";", ","});
  };
  const auto reversed = std::views::reverse(uses);
  const auto reset = std::ranges::find_if(reversed, is_reset);
  if (reset == reversed.end() || *reset > &setters[0]->call->name()) return false;
  const Statement& start = file.statement_of(**reset);
  if (!start.is_in_block() || !start.parent->contains(sizes[0]->statement())) return false;

  const Statement* unpassed = nullptr;  // the setter whose value the offset is still at
  for (const Token* use : std::ranges::subrange{reset.base(), uses.end()}) {
    const Statement& statement = file.statement_of(*use);
    if (by_statement.contains(&statement)) {
      if (unpassed != nullptr && unpassed != &statement) return false;
      unpassed = &statement;
    } else if (use[1].is("+=") && unpassed != nullptr) {
      if (unpassed->parent != statement.parent || unpassed->tokens[0].branch != use->branch)
        return false;
      unpassed = nullptr;
    } else if (!looks_like_alignment(statement.tokens)) {
      return false;
    }
  }
  return unpassed == nullptr;
}

}  // namespace

bool has_known_layout(const HostFile& file, const Site& site) {
  const std::size_t size = total_size_of(file, site);
  return std::ranges::all_of(site.setters, [&](const Setter& setter) {
    const Call& call = *setter.call;
    if (call.kind == CallKind::set_size)
      return file.constants.of_argument(call.arguments[1]) == size &&
             is_seen_whole(file, site, call.arguments[1]);
    return !call.sets_parameter() ||
           (bytes_of(file, call) && is_seen_whole(file, site, call.arguments[1]));
  });
}

std::size_t total_size_of(const HostFile& file, const Site& site) {
  const auto sizes = size_setters(site);
  const std::int64_t size =
      sizes.empty() ? 0 : file.constants.of_argument(sizes[0]->call->arguments[1]).value_or(0);
  return static_cast<std::size_t>(std::max<std::int64_t>(size, 0));
}

Coverage coverage_of(const HostFile& file, const Site& site) {
  if (has_known_layout(file, site)) return coverage_by_numbers(file, site);
  if (has_running_offset(file, site)) return Coverage::whole;
  const auto setters = parameter_setters(site);
  const auto sizes = size_setters(site);
  const bool is_one_blob = setters.size() == 1 && sizes.size() == 1 && setters[0]->is_common &&
                           setters[0]->call->kind == CallKind::set_bytes &&
                           file.source.text(setters[0]->call->arguments[1]) == "0" &&
                           are_alike(setters[0]->call->arguments[3], sizes[0]->call->arguments[1]);
  if (is_one_blob) return Coverage::whole;
  // An offset that the caller gives may differ from one time to the next.
  const bool is_fixed = std::ranges::all_of(setters, [&](const Setter* setter) {
    return setter->is_common && file.constants.of_argument(setter->call->arguments[1]).has_value();
  });
  return is_fixed ? Coverage::same_each_time : Coverage::unknown;
}

}  // namespace gantry::port
