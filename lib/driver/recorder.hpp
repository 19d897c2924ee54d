#pragma once

#include <cstdint>

#include <gantry/abi/type.hpp>
#include <gantry/driver/stream.hpp>

#include "driver/context_state.hpp"

namespace gantry {
struct LaunchConfig;
}

namespace gantry::detail {

class FunctionState;

/// A batch, as the layers below it see it: it takes calls in place of a stream.
class Recorder {
 public:
  Recorder(const ContextState& in, CUstream on) : context(in), stream(on) {}
  Recorder(const Recorder&) = delete;
  Recorder& operator=(const Recorder&) = delete;
  virtual ~Recorder() = default;

  /// Null for a stream. The handle is not const, though all handles' states are.
  static Recorder* of(const QueueRef& queue) {
    return const_cast<Recorder*>(Access::state(queue).batch);
  }

  /// `extents` has the `extent_of` each argument, and is null if none is known.
  virtual void launch(const FunctionState& function, Signature signature,
                      const LaunchConfig& config, const void** arguments,
                      const std::size_t* extents, Where where) = 0;

  // None of these sizes is 0.
  virtual void upload(std::uint64_t to, const void* bytes, std::size_t size, Where where) = 0;
  /// `is_local` unless one side is in another context.
  virtual void copy(std::uint64_t to, std::uint64_t from, std::size_t size, bool is_local,
                    Where where) = 0;
  /// A word has 1 or 4 bytes.
  virtual void fill(std::uint64_t to, unsigned word, std::size_t word_size, std::size_t count,
                    Where where) = 0;

  /// Throws unless `subject`, which is in `other`, can be used on the batch's stream.
  void require_context(const ContextState& other, std::string_view subject, Where where) const {
    if (!context.shares_with(other)) [[unlikely]]
      refuse_context(other, subject, where);
  }

  const ContextState& context;  ///< the stream's
  CUstream stream;

 private:
  [[noreturn]] void refuse_context(const ContextState& other, std::string_view subject,
                                   Where where) const;
};

}  // namespace gantry::detail
