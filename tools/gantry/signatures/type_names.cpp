#include "signatures/type_names.hpp"

#include <algorithm>
#include <ranges>

namespace gantry::program {

void TypeNames::open(std::string_view name, bool is_inline) {
  const std::string step = name.empty() ? "" : std::string(name) + "::";
  const Scope& outer = scopes_.back();
  scopes_.push_back(
      {outer.prefix + step, outer.short_prefix + (is_inline ? "" : step), used_.size()});
}

void TypeNames::close() {
  used_.resize(scopes_.back().used_before);
  scopes_.pop_back();
}

bool TypeNames::use_namespace(const std::string& name) {
  constexpr std::size_t most = 256;
  // Nothing records which namespaces exist, so the name may be that of one in any open scope.
  for (std::string& prefix : in_open_scopes(name + "::")) {
    if (std::ranges::count(used_, prefix) == 0) used_.push_back(std::move(prefix));
  }
  return used_.size() <= most;
}

std::string TypeNames::qualified(std::string_view name) const {
  if (name.starts_with("::")) return std::string(name.substr(2));
  return scopes_.back().prefix + std::string(name);
}

void TypeNames::define(std::string_view name, Meaning meaning) {
  defined_[scopes_.back().short_prefix + std::string(name)] = meaning;
  defined_[qualified(name)] = std::move(meaning);
}

const Meaning* TypeNames::find(std::string_view name) const {
  for (const std::string& candidate : candidates(name)) {
    if (const auto found = defined_.find(candidate); found != defined_.end()) return &found->second;
  }
  return nullptr;
}

std::string TypeNames::expanded(std::string_view name) const {
  const std::size_t end = name.find_first_of(":<");
  const Meaning* head = end != std::string_view::npos ? find(name.substr(0, end)) : nullptr;
  if (head == nullptr || head->other_text.empty()) return std::string(name);
  return head->other_text + std::string(name.substr(end));
}

std::vector<std::string> TypeNames::in_open_scopes(std::string_view name) const {
  if (name.starts_with("::")) return {std::string(name.substr(2))};
  const std::string rest = expanded(name);
  std::vector<std::string> names;
  for (const Scope& scope : std::views::reverse(scopes_)) names.push_back(scope.prefix + rest);
  return names;
}

std::vector<std::string> TypeNames::candidates(std::string_view name) const {
  std::vector<std::string> names = in_open_scopes(name);
  if (name.starts_with("::")) return names;
  for (const std::string& prefix : used_) names.push_back(prefix + std::string(name));
  return names;
}

}  // namespace gantry::program
