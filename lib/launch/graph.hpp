#pragma once

#include "driver/operation.hpp"
#include "launch/recording.hpp"

namespace gantry::detail {

/// An executable CUDA graph for one sequence of forms, and the values that it was last given.
class Graph {
 public:
  explicit Graph(const ContextState& context) : context_(context) {}
  Graph(const Graph&) = delete;
  Graph& operator=(const Graph&) = delete;
  ~Graph();

  [[nodiscard]] bool has_forms_of(const Recording& recording) const;

  /// Whether it has a transfer whose memory may have been freed. The driver does not say what a
  /// node keeps of that beside its address.
  [[nodiscard]] bool is_stale() const;

  /// Builds it, or updates the nodes that differ. `uploads` is where the recording's lie in pinned
  /// memory. It queues nothing; if the driver refuses, it returns false and is of no further use.
  bool prepare(const StreamOperation& call, Recording& recording, const void* uploads);

  void launch(const StreamOperation& call) const {
    call(call.api.cuGraphLaunch, executable_, call.stream);
  }

 private:
  struct Node {
    Step::Form form;
    Step::Values values;
    CUgraphNode native = nullptr;
    std::shared_ptr<const void> module = nullptr;
  };

  void build(const StreamOperation& call, Recording& recording, const void* uploads);
  void add_node(const StreamOperation& call, Recording& recording, const Step& step,
                const void* uploads);
  bool update(Recording& recording, const void* uploads);

  const ContextState& context_;
  CUgraph graph_ = nullptr;
  CUgraphExec executable_ = nullptr;
  std::vector<Node> nodes_;
  std::vector<std::byte> arguments_;
  std::uint64_t digest_ = 0;
  std::optional<std::uint64_t> retirements_;  ///< when it was built, if it has a transfer
};

}  // namespace gantry::detail
