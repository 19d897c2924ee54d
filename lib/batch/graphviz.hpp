#pragma once

#include <string>

#include "batch/recording.hpp"

namespace gantry::detail {

std::string graphviz_of(const Recording& recording, bool is_concurrent);

}  // namespace gantry::detail
