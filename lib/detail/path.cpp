#include <gantry/detail/path.hpp>

namespace gantry::detail {

Path::Path(std::string_view name) : text(name) {}
Path::Path(std::u8string_view name) : text(name.begin(), name.end()) {}
Path::~Path() = default;

}  // namespace gantry::detail
