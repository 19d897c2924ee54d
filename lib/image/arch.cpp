#include "image/arch.hpp"

#include <charconv>

#include <gantry/error.hpp>

#include "detail/format.hpp"

namespace gantry {

std::optional<Arch> detail::parse_arch(std::string_view name) {
  if (!name.starts_with("sm_") && !name.starts_with("compute_")) return std::nullopt;
  name.remove_prefix(name.find('_') + 1);
  Arch arch;
  const char* end = name.data() + name.size();
  const char* rest = std::from_chars(name.data(), end, arch.number).ptr;
  if (rest != end && *rest >= 'a' && *rest <= 'z') arch.suffix = *rest++;
  if (arch.number < 10 || rest != end) return std::nullopt;
  return arch;
}

bool detail::runs_on(Format format, Arch code, Arch device) {
  if (format == Format::other || code.number > device.number) return false;
  if (code.suffix == 'a') return code.number == device.number;
  const bool same_family = code.number / 10 == device.number / 10;
  return same_family || (format == Format::ptx && code.suffix != 'f');
}

Arch Arch::parse(std::string_view name, detail::Where where) {
  if (const auto arch = detail::parse_arch(name)) return *arch;
  throw ArgumentError(detail::text("'{}' is no GPU architecture; write one like sm_90", name),
                      where);
}

std::string Arch::name() const {
  return detail::text("sm_{}{}", number, std::string(suffix != '\0' ? 1 : 0, suffix));
}

}  // namespace gantry
