// libFuzzer's entry point. GANTRY_FUZZ names the reader; tools/dev fuzz runs each in turn.

#include <cstdint>
#include <cstdlib>

#include "fuzz/readers.hpp"

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static const char* const chosen = std::getenv("GANTRY_FUZZ");
  const std::string_view reader = chosen != nullptr ? chosen : "";
  const auto read = reader == "signatures" ? fuzz::read_signatures
                    : reader == "symbol"   ? fuzz::read_symbol
                    : reader == "source"   ? fuzz::read_source
                    : reader == "debug"    ? fuzz::read_debug_cubin
                    : reader == "triton"   ? fuzz::read_triton_ir
                                           : fuzz::read_image;
  read({reinterpret_cast<const char*>(data), size});
  return 0;
}
