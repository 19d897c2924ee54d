#include "abi/spelling.hpp"

#include <utility>

#include "detail/format.hpp"

namespace gantry::detail {
namespace {

std::string tidy_name(std::string_view name) {
  static constexpr std::pair<std::string_view, std::string_view> rewrites[] = {
      {"long long unsigned int", "unsigned long long"},
      {"long unsigned int", "unsigned long"},
      {"short unsigned int", "unsigned short"},
      {"long int", "long"},
      {"short int", "short"},
      {"{anonymous}::", ""},
      {"(anonymous namespace)::", ""},
      {"gantry::", ""}};
  std::string tidy(name);
  for (const auto& [from, to] : rewrites) {
    for (auto at = tidy.find(from); at != std::string::npos; at = tidy.find(from, at + to.size())) {
      tidy.replace(at, from.size(), to);
    }
  }
  // GCC puts the enclosing function before a local type.
  const auto scope = tidy.rfind(")::");
  const auto lambda = tidy.rfind(")>::");
  if (lambda != std::string::npos && (scope == std::string::npos || lambda > scope)) {
    return tidy.substr(lambda + 4);
  }
  return scope != std::string::npos && scope < tidy.find('<') ? tidy.substr(scope + 3) : tidy;
}

}  // namespace

std::string spelling(const Type& type) {
  if (!type.name.empty()) return tidy_name(type.name);
  if (type.kind == Kind::pointer) {
    const std::string pointee = spelling(*type.element);
    if (!type.points_to_const) return pointee + "*";
    return type.element->kind == Kind::pointer ? pointee + " const*" : "const " + pointee + "*";
  }
  std::string extents;
  const Type* inner = &type;
  for (; inner->kind == Kind::array && inner->name.empty(); inner = inner->element) {
    extents += text("[{}]", inner->size / inner->element->size);
  }
  return spelling(*inner) + extents;
}

std::string field_label(const Type& record, std::size_t index) {
  const std::string_view name = record.fields[index].name;
  return name.empty() ? text("#{}", index) : std::string(name);
}

std::string_view spelling(Abi abi) {
  switch (abi) {
    case Abi::lp64: return "lp64";
    case Abi::llp64: return "llp64";
    case Abi::ilp32: return "ilp32";
    case Abi::ilp32_sysv: return "ilp32_sysv";
  }
  return "an unknown ABI";
}

}  // namespace gantry::detail
