#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "batch/schedule.hpp"

namespace gantry::detail {

/// One call in a batch.
struct Step {
  enum class Kind : std::uint8_t { launch, upload, copy, fill_bytes, fill_words };

  /// What a graph's node is made with, and cannot be given later.
  struct Form {
    Kind kind = Kind::launch;
    bool cooperative = false;
    bool programmatic = false;
    Dim3 cluster = {0U, 0U, 0U};
    std::optional<int> priority = {};
    std::uint64_t subject =
        0;  ///< a kernel's id, a fill's length, or the capacity of an upload's kernel

    /// An upload that a graph makes with a kernel, and not with a copy from staging memory.
    [[nodiscard]] bool is_carried() const { return kind == Kind::upload && subject != 0; }

    friend bool operator==(const Form&, const Form&) = default;
  };

  /// What it can be given, beside a kernel's arguments.
  struct Values {
    Dim3 grid = {};
    Dim3 block = {};
    std::uint64_t size = 0;  ///< in bytes: of a transfer, or of dynamic shared memory
    std::uint64_t to = 0;
    std::uint64_t from = 0;  ///< an address, a place in `Recording::uploads`, or the word of a fill

    friend bool operator==(const Values&, const Values&) = default;
  };

  [[nodiscard]] LaunchConfig config() const {
    return {values.grid,  values.block,     static_cast<std::size_t>(values.size),
            form.cluster, form.cooperative, form.programmatic,
            form.priority};
  }

  Form form;
  Values values;
  const FunctionState* function = nullptr;
  const Type* const* types = nullptr;
  std::size_t arguments = 0;  ///< where its own start in `Recording::arguments`
  Where where = {};
};

/// The calls since the last submission. Emptying it keeps its memory.
struct Recording {
  /// The address of each of a launch's arguments, good until the next call.
  const void** addresses(const Step& step) {
    pointers.clear();
    for (const ArgumentBlock::Slot& slot : step.function->block.slots)
      pointers.push_back(&arguments[step.arguments + slot.offset]);
    return pointers.data();
  }

  [[nodiscard]] std::span<const MemoryAccess> accesses_of(std::uint32_t step) const {
    return std::ranges::equal_range(accesses, step, {}, &MemoryAccess::step);
  }

  void clear() noexcept {
    accesses.clear();
    edges = nullptr;
    needs_staging = false;
    steps.clear();
    argument_bytes = 0;
    uploads.clear();
    digest = 0;
    suits_graph = true;
  }

  std::vector<Step> steps;
  std::vector<std::byte> arguments;  ///< it only grows, and `argument_bytes` of it are in use
  std::size_t argument_bytes = 0;
  std::vector<std::byte> uploads;
  std::uint64_t digest = 0;  ///< of the steps' forms, and at last of the edges
  bool suits_graph = true;
  bool needs_staging = false;                ///< an upload is too large for a kernel to carry
  std::vector<MemoryAccess> accesses;        ///< of a concurrent batch
  const std::vector<Edge>* edges = nullptr;  ///< as it is submitted; null for a chain
  std::vector<const void*> pointers;
};

}  // namespace gantry::detail
