#pragma once

#include "sites.hpp"

namespace gantry::port {

/// How far a site sets the bytes that its launches pass. The driver keeps the rest from before.
enum class Coverage : std::uint8_t {
  unknown,
  same_each_time,  ///< it may leave some unset, but none that it sets at another time
  whole,           ///< all but padding
};

Coverage coverage_of(const HostFile& file, const Site& site);

/// Whether each setter's bytes and the total size are known numbers that no `#if` changes.
bool has_known_layout(const HostFile& file, const Site& site);

/// The size that every launch has; 0 if none is set, or it is not known.
std::size_t total_size_of(const HostFile& file, const Site& site);

}  // namespace gantry::port
