#include "jit/dependencies.hpp"

#include <algorithm>
#include <system_error>

#include "os/os.hpp"

namespace gantry::detail {
namespace {

bool is_unchanged(const Dependencies::File& file) {
  using enum Dependencies::Test;
  const auto now = os::stamp(file.path);
  if (now == file.stamp && file.test != digest) return true;
  if (!now || file.test == stamp || now->size != file.stamp.size) return false;
  try {
    return digest_of(os::read_file(file.path)) == file.digest;
  } catch (const std::system_error&) {
    return false;
  }
}

}  // namespace

std::uint64_t digest_of(std::string_view bytes) { return std::hash<std::string_view>{}(bytes); }

bool Dependencies::hold() const {
  return complete && std::ranges::all_of(files, is_unchanged) &&
         std::ranges::none_of(absent,
                              [](const std::string& path) { return os::stamp(path).has_value(); });
}

}  // namespace gantry::detail
