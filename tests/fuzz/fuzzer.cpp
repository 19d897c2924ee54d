// libFuzzer's entry point. GANTRY_FUZZ names the reader; tools/dev fuzz runs each in turn.

#include <cstdint>
#include <cstdlib>

#include "fuzz/readers.hpp"

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static const char* const chosen = std::getenv("GANTRY_FUZZ");
  const std::string_view reader = chosen != nullptr ? chosen : "";
  auto* read = fuzz::read_image;
  if (reader == "signatures") read = fuzz::read_signatures;
  if (reader == "symbol") read = fuzz::read_symbol;
  if (reader == "source") read = fuzz::read_source;
  if (reader == "debug") read = fuzz::read_debug_code;
  if (reader == "triton") read = fuzz::read_triton_ir;
  read({reinterpret_cast<const char*>(data), size});
  return 0;
}
