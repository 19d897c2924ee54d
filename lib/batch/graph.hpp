#pragma once

#include "batch/recording.hpp"
#include "driver/operation.hpp"

namespace gantry::detail {

/// An executable CUDA graph for one sequence of forms, and the values that it was last given.
class Graph {
 public:
  explicit Graph(const ContextState& context) : context_(context) {}
  Graph(const Graph&) = delete;
  Graph& operator=(const Graph&) = delete;
  ~Graph();

  [[nodiscard]] bool has_forms_of(const Recording& recording) const;

  /// Whether memory that one of its transfers was given has been freed, by anyone. A node holds on
  /// to more of an allocation than its address, so new memory at the same address will not do.
  [[nodiscard]] bool is_stale() const;

  /// Builds it, or updates the nodes that differ. `uploads` is where the recording's lie in pinned
  /// memory. It queues nothing; if the driver refuses, it returns false and is of no further use.
  bool prepare(const StreamOperation& call, Recording& recording, const void* uploads);

  void launch(const StreamOperation& call) const {
    call(call.api.cuGraphLaunch, executable_, call.stream);
  }

 private:
  /// An address, and the allocation that it lay in. It is all 0 if there is nothing to watch.
  struct Allocation {
    std::uint64_t address = 0;
    unsigned long long buffer_id = 0;
  };
  using Operands = std::array<Allocation, 2>;

  /// The memory of a node that is a transfer.
  struct Transfer {
    Operands built_with;
    Operands current;
  };

  struct Node {
    Step::Form form;
    Step::Values values;
    CUgraphNode native = nullptr;
    std::shared_ptr<const void> module = nullptr;
    CUfunction upload_kernel = nullptr;
  };

  /// Nothing if the transfer is better made directly.
  [[nodiscard]] std::optional<Operands> operands_of(const Step& step) const;
  bool update_transfer(const Step& step, const Step::Values& values, const Node& node,
                       Transfer& transfer);
  bool build(const StreamOperation& call, Recording& recording, const void* uploads);
  /// `before` are the nodes that it waits for.
  void add_node(const StreamOperation& call, Recording& recording, const Step& step,
                const void* uploads, std::vector<CUgraphNode>& before);
  bool update_upload(const Recording& recording, const Step& step, const Node& node);
  bool update(Recording& recording, const void* uploads);

  const ContextState& context_;
  CUgraph graph_ = nullptr;
  CUgraphExec executable_ = nullptr;
  std::vector<Node> nodes_;
  std::vector<Transfer> transfers_;
  std::vector<Edge> edges_;  ///< of a concurrent batch
  std::vector<std::byte> arguments_;
  std::uint64_t digest_ = 0;
};

}  // namespace gantry::detail
