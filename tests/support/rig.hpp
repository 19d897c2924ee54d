#pragma once

#include <cstring>
#include <string>
#include <vector>

#include <gantry/gantry.hpp>

#include "support/raw_driver.hpp"
#include "support/support.hpp"

// The tests that use these run twice: on the dry-run driver, where stand-ins do what the kernels of
// tests/kernels/ do, and on a real GPU. [dry] and [gpu] tag those for only one of the two.

namespace support {

/// Skips the test where a real GPU is asked for and there is none. Returns the primary context.
gantry::Context start_driver();

struct Rig {
  gantry::Context context = start_driver();
  gantry::Stream stream{context};
  gantry::Module module{context, built("kernels.ptx")};

  /// How messages name the device.
  [[nodiscard]] std::string device() const { return "device 0 (" + context.device().name() + ")"; }

  /// The first `size` bytes that an `echo` kernel received, with no padding between arguments.
  [[nodiscard]] std::vector<unsigned char> seen(std::size_t size) const;

  /// Whether the last `echo` kernel received exactly these values.
  template <class... Values>
  [[nodiscard]] bool echoed(const Values&... values) const {
    std::vector<unsigned char> bytes;
    const auto append = [&](const void* value, std::size_t size) {
      bytes.resize(bytes.size() + size);
      std::memcpy(&bytes[bytes.size() - size], value, size);
    };
    (append(&values, sizeof values), ...);
    return seen(bytes.size()) == bytes;
  }
};

inline constexpr gantry::LaunchConfig one_thread{.grid = 1, .block = 1};

CUcontext current_context();

/// Keeps a stream busy until it is opened, so that a test can see whether a call waits for it.
class Gate {
 public:
  Gate(const Rig& rig, const gantry::Stream& stream);

  /// Waits for the stream. Returns false if something has already waited for it.
  [[nodiscard]] bool open();

 private:
  const gantry::Stream& stream_;
  gantry::PinnedBuffer<int> flags_;
};

/// A stream as other code makes one.
struct RawStream {
  explicit RawStream(const gantry::Context& context, unsigned flags = CU_STREAM_NON_BLOCKING);
  RawStream(const RawStream&) = delete;
  RawStream& operator=(const RawStream&) = delete;
  ~RawStream();

  CUstream native = nullptr;
};

/// A capture in the strictest mode, and the graph that comes of it.
class Capture {
 public:
  explicit Capture(const gantry::Stream& stream);
  Capture(const Capture&) = delete;
  Capture& operator=(const Capture&) = delete;
  ~Capture();

  /// Throws if the capture was invalidated.
  void end();
  void replay() const;

 private:
  gantry::ContextScope scope_;
  CUstream stream_;
  CUgraphExec executable_ = nullptr;
};

}  // namespace support
