#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <optional>
#include <thread>
#include <vector>

#include <gantry/driver/stream.hpp>

#include "driver/context_state.hpp"
#include "driver/failure.hpp"

namespace gantry::detail {

/// A batch, as this layer sees it: it takes transfers, and while it has some it blocks its stream
/// and keeps objects alive.
class Recorder {
 public:
  Recorder(const ContextState& in, CUstream on);
  Recorder(const Recorder&) = delete;
  Recorder& operator=(const Recorder&) = delete;
  virtual ~Recorder();

  /// Null for a stream. The handle is not const, though all handles' states are.
  static Recorder* of(const QueueRef& queue) {
    return const_cast<Recorder*>(Access::state(queue).batch);
  }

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
    if (&other != &context) [[unlikely]]
      refuse_context(other, subject, where);
  }

  /// Throws if a batch has calls pending for the stream; with no stream, if this thread has some
  /// pending in the context.
  static void refuse_if_pending(const Call& call, const ContextState& context,
                                std::optional<CUstream> stream);

  /// Destroys the object when no batch can have a call pending that uses it.
  static void retire(std::shared_ptr<const void> object) noexcept;

  /// Changes whenever something that was retired may have been destroyed.
  static std::uint64_t retirements();

  const ContextState& context;
  CUstream stream;

 protected:
  /// Before the first call is recorded.
  void open(Where where);
  /// Lets work onto the stream again, so that the calls can be made.
  void unblock() noexcept;
  /// When they have been made, or forgotten.
  void close() noexcept;

 private:
  enum class Phase : std::uint8_t { idle, recording, submitting };

  [[noreturn]] void refuse_context(const ContextState& other, std::string_view subject,
                                   Where where) const;

  std::atomic<Phase> phase_{Phase::idle};
  std::atomic<Where> opened_at_{};
  std::atomic<std::thread::id> opened_by_{};
  std::atomic<bool> keeps_any_{false};
  std::vector<std::shared_ptr<const void>> kept_;  ///< under the lock of all recorders
};

/// For what a pending call may use. Which calls do is not known, since an address may be anywhere
/// in their arguments, so the last handle's end retires it.
template <class T>
std::shared_ptr<T> outliving_batches(std::shared_ptr<T> object) {
  T* const address = object.get();
  return {address, [held = std::move(object)](T* /*address*/) mutable {
            Recorder::retire(std::move(held));
          }};
}

}  // namespace gantry::detail
