#pragma once

#include <optional>
#include <string_view>

#include <gantry/image/contents.hpp>

namespace gantry::detail {

std::optional<Arch> parse_arch(std::string_view name);

/// Whether code of this format, built for `code`, can be loaded on a GPU that is a `device`.
bool runs_on(Format format, Arch code, Arch device);

}  // namespace gantry::detail
