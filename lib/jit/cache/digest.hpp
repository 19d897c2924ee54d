#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace gantry::detail {

/// XXH3's 128 bits, which are the same on every machine and in every build.
struct Digest {
  std::uint64_t high = 0;
  std::uint64_t low = 0;

  [[nodiscard]] std::string hex() const;

  friend bool operator==(const Digest&, const Digest&) = default;
};

Digest digest_of(std::string_view bytes);

/// Appends text so that no two sequences of it look the same.
void append_field(std::string& fields, std::string_view field);

}  // namespace gantry::detail
