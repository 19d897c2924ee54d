#include "jit/cache/digest.hpp"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "detail/format.hpp"

namespace gantry::detail {

std::string Digest::hex() const { return str_format("{:016x}{:016x}", high, low); }

Digest digest_of(std::string_view bytes) {
  const XXH128_hash_t hash = XXH3_128bits(bytes.data(), bytes.size());
  return {hash.high64, hash.low64};
}

void append_field(std::string& fields, std::string_view field) {
  fields += std::to_string(field.size());
  fields += ':';
  fields += field;
}

}  // namespace gantry::detail
