#pragma once

#include <cstdint>
#include <string>

#include <gantry/launch/batch.hpp>

#include "batch/graph_cache.hpp"
#include "batch/keep_alive.hpp"
#include "driver/recorder.hpp"

namespace gantry::detail {

/// Keeps the context, and the stream if that is Gantry's, until the rest of a batch has gone.
struct BatchOwners {
  Context owning_context;
  Reference owning_stream;
};

class BatchState final : BatchOwners, public Recorder {
 public:
  /// `in` is the stream's own context.
  BatchState(const Context& in, StreamRef on, Reference stream_owner);
  BatchState(const BatchState&) = delete;
  BatchState& operator=(const BatchState&) = delete;
  ~BatchState() override;

  void launch(const FunctionState& function, Signature signature, const LaunchConfig& config,
              const void** arguments, const std::size_t* extents, Where where) override;
  void upload(std::uint64_t to, const void* bytes, std::size_t size, Where where) override;
  void copy(std::uint64_t to, std::uint64_t from, std::size_t size, bool is_local,
            Where where) override;
  void fill(std::uint64_t to, unsigned word, std::size_t word_size, std::size_t count,
            Where where) override;

  void declare(std::uint64_t address, std::size_t size, bool is_write);
  [[nodiscard]] const Recording& recording() const { return recording_; }

  void submit(Where where);
  void discard() noexcept;
  [[nodiscard]] bool empty() const { return recording_.steps.empty(); }

  bool is_concurrent = false;
  std::string name = BatchOptions{}.name;  ///< for a profiler

 private:
  // These two need the recording to be locked.
  Step& add_step(Where where);
  void record(const Step::Form& form, const Step::Values& values, Where where);

  void record_launch(const FunctionState& function, Signature signature, const LaunchConfig& config,
                     const void** arguments, Where where);
  void resolve_and_record(const FunctionState& function, Signature signature,
                          const LaunchConfig& config, const void** arguments, Where where);
  /// `record` adds a step, or else the accesses that `find` has added are taken back.
  template <class Find, class Record>
  void with_accesses(Find find, Record record);
  void record_transfer(const Step::Form& form, const Step::Values& values, Where where);
  /// False, having queued nothing, if the calls must be made directly.
  bool replay(Where where);
  void make_directly(const Step& step);
  void make_all_directly();

  StreamRef target_;
  Recording recording_;
  KeepAlive keep_alive_{*this, recording_};
  std::vector<MemoryAccess> declared_;  ///< for the next launch
  Scheduler scheduler_;
  GraphCache graphs_;
  StreamClaims::Slot& claim_;
};

}  // namespace gantry::detail
