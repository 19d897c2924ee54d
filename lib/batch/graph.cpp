// Graphs are built node by node. Capturing a stream would be shorter, but another thread's wait
// for the whole context fails during any capture.

#include "batch/graph.hpp"

#include <algorithm>
#include <cstring>

#include "driver/memory/pointer.hpp"
#include "launch/shape.hpp"

namespace gantry::detail {
namespace {

using StepKind = Step::Kind;

bool is_fill(const Step& step) {
  return step.form.kind == StepKind::fill_bytes || step.form.kind == StepKind::fill_words;
}

Step::Values values_of(const Step& step, const void* uploads) {
  Step::Values values = step.values;
  if (step.form.kind == StepKind::upload && !step.form.is_carried())
    values.from += device_ptr(uploads).address();
  return values;
}

/// It points into itself.
class KernelNode : public CUDA_KERNEL_NODE_PARAMS {
 public:
  KernelNode(Recording& recording, const Step& step)
      : KernelNode(recording, step, driver_grid(*step.function, step.values.grid)) {}
  KernelNode(Recording& recording, const Step& step, const Dim3& grid)
      : CUDA_KERNEL_NODE_PARAMS{step.function->native,
                                grid.x,
                                grid.y,
                                grid.z,
                                step.values.block.x,
                                step.values.block.y,
                                step.values.block.z,
                                static_cast<unsigned>(step.values.size),
                                nullptr,
                                nullptr,
                                nullptr,
                                nullptr},
        size_(step.function->block.size),
        packed_{CU_LAUNCH_PARAM_BUFFER_POINTER, recording.arguments.data() + step.arguments,
                CU_LAUNCH_PARAM_BUFFER_SIZE, &size_, CU_LAUNCH_PARAM_END} {
    if (step.function->block.is_the_kernels) {
      extra = packed_;
    } else {
      kernelParams = const_cast<void**>(recording.addresses(step));
    }
  }
  KernelNode(const KernelNode&) = delete;
  KernelNode& operator=(const KernelNode&) = delete;
  ~KernelNode() = default;

 private:
  std::size_t size_;
  void* packed_[5];  // NOLINT(modernize-use-default-member-init)
};

/// A kernel that carries an upload. It points into itself.
class UploadNode : public CUDA_KERNEL_NODE_PARAMS {
 public:
  UploadNode(CUfunction kernel, const Recording& recording, const Step& step)
      : CUDA_KERNEL_NODE_PARAMS{kernel,  1,       1,       1,      UploadKernels::threads, 1, 1, 0,
                                nullptr, packed_, nullptr, nullptr},
        size_(offsetof(UploadKernels::Arguments, bytes) +
              static_cast<std::size_t>(step.form.subject)),
        packed_{CU_LAUNCH_PARAM_BUFFER_POINTER, &arguments_, CU_LAUNCH_PARAM_BUFFER_SIZE, &size_,
                CU_LAUNCH_PARAM_END} {
    arguments_.to = step.values.to;
    arguments_.size = step.values.size;
    const auto size = static_cast<std::size_t>(step.values.size);
    std::memcpy(arguments_.bytes.data(),
                &recording.uploads[static_cast<std::size_t>(step.values.from)], size);
    std::memset(arguments_.bytes.data() + size, 0,
                static_cast<std::size_t>(step.form.subject) - size);
  }
  UploadNode(const UploadNode&) = delete;
  UploadNode& operator=(const UploadNode&) = delete;
  ~UploadNode() = default;

 private:
  UploadKernels::Arguments arguments_;
  std::size_t size_;
  void* packed_[5];  // NOLINT(modernize-use-default-member-init)
};

/// Whether the arguments differ between two copies of a recording's, whatever lies in their
/// padding.
bool arguments_differ(const Step& step, const std::byte* now, const std::byte* before) {
  return std::ranges::any_of(step.function->block.slots, [&](ArgumentBlock::Slot slot) {
    const std::size_t at = step.arguments + slot.offset;
    // With a constant size, the comparison is a single instruction.
    if (slot.size == 8) return std::memcmp(now + at, before + at, 8) != 0;
    if (slot.size == 4) return std::memcmp(now + at, before + at, 4) != 0;
    return std::memcmp(now + at, before + at, slot.size) != 0;
  });
}

CUDA_MEMCPY3D copy_node(const Step::Values& values) {
  CUDA_MEMCPY3D copy{};
  copy.srcMemoryType = copy.dstMemoryType = CU_MEMORYTYPE_UNIFIED;
  copy.srcDevice = values.from;
  copy.dstDevice = values.to;
  copy.WidthInBytes = static_cast<std::size_t>(values.size);
  copy.Height = copy.Depth = 1;
  return copy;
}

CUDA_MEMSET_NODE_PARAMS fill_node(const Step& step) {
  const unsigned word_size = step.form.kind == StepKind::fill_bytes ? 1 : 4;
  return {step.values.to,
          0,
          static_cast<unsigned>(step.values.from),
          word_size,
          static_cast<std::size_t>(step.values.size / word_size),
          1};
}

/// A programmatic launch is an edge in a graph, so it needs no attribute.
void set_node_attributes(const StreamOperation& call, CUgraphNode node, LaunchConfig config,
                         std::optional<int> default_priority) {
  config.programmatic = false;
  if (!config.priority) config.priority = default_priority;
  const DriverConfig attributed{config, nullptr};
  for (const CUlaunchAttribute& attribute : std::span{attributed.attrs, attributed.numAttrs})
    call(call.api.cuGraphKernelNodeSetAttribute, node, attribute.id, &attribute.value);
}

}  // namespace

Graph::~Graph() {
  // The driver frees one that is running when it has finished.
  release_in(context_, [&](const Api& api) {
    if (executable_ != nullptr) api.cuGraphExecDestroy.retry_cleanup(executable_);
    if (graph_ != nullptr) api.cuGraphDestroy.retry_cleanup(graph_);
  });
}

bool Graph::has_forms_of(const Recording& recording) const {
  return digest_ == recording.digest &&
         std::ranges::equal(nodes_, recording.steps, {}, &Node::form, &Step::form) &&
         (recording.edges == nullptr || *recording.edges == edges_);
}

bool Graph::is_stale() const {
  const auto is_gone = [&](const Allocation& allocation) {
    return allocation.address != 0 &&
           pointer_info(context_.api, allocation.address).buffer_id != allocation.buffer_id;
  };
  for (const auto& [built_with, current] : transfers_) {
    for (std::size_t i = 0; i < current.size(); ++i) {
      if (is_gone(current[i]) ||
          (built_with[i].buffer_id != current[i].buffer_id && is_gone(built_with[i])))
        return true;
    }
  }
  return false;
}

std::optional<Graph::Operands> Graph::operands_of(const Step& step) const {
  // The source of an upload is staging memory, which is pinned and outlasts every graph.
  const bool is_copy = step.form.kind == StepKind::copy;
  const PointerInfo to = pointer_info(context_.api, step.values.to);
  const PointerInfo from = is_copy ? pointer_info(context_.api, step.values.from) : PointerInfo{};
  if (to.buffer_id == 0 || (is_copy && from.buffer_id == 0)) return std::nullopt;
  // Launching a graph with a copy from pinned to pinned memory waits for the stream.
  if (to.is_pinned && (from.is_pinned || step.form.kind == StepKind::upload)) return std::nullopt;
  return Operands{
      {{step.values.to, to.buffer_id}, {is_copy ? step.values.from : 0, from.buffer_id}}};
}

bool Graph::prepare(const StreamOperation& call, Recording& recording, const void* uploads) {
  if (executable_ != nullptr) return update(recording, uploads);
  try {
    return build(call, recording, uploads);
  } catch (const DriverError&) {
    return false;  // whatever is wrong with a call, making it directly will say
  }
}

void Graph::add_node(const StreamOperation& call, Recording& recording, const Step& step,
                     const void* uploads, std::vector<CUgraphNode>& before) {
  const Api& api = call.api;
  // As on a stream, only the launch just ahead of it may be overlapped.
  CUgraphNode previous = nodes_.empty() ? nullptr : nodes_.back().native;
  const bool overlaps = step.form.programmatic && previous != nullptr &&
                        nodes_.back().form.kind == StepKind::launch && api.cuGraphAddDependencies &&
                        std::erase(before, previous) != 0;
  Node& node = nodes_.emplace_back(Node{step.form, values_of(step, uploads)});

  if (step.form.kind == StepKind::launch) {
    node.module = step.function->owner;
    const KernelNode kernel{recording, step};
    call(api.cuGraphAddKernelNode, &node.native, graph_, before.data(), before.size(), &kernel);
  } else if (step.form.is_carried()) {
    node.upload_kernel = context_.services.upload_kernels.function(
        call, static_cast<std::size_t>(step.form.subject));
    const UploadNode kernel{node.upload_kernel, recording, step};
    call(api.cuGraphAddKernelNode, &node.native, graph_, before.data(), before.size(), &kernel);
  } else if (is_fill(step)) {
    const CUDA_MEMSET_NODE_PARAMS fill = fill_node(step);
    call(api.cuGraphAddMemsetNode, &node.native, graph_, before.data(), before.size(), &fill,
         context_.native);
  } else {
    const CUDA_MEMCPY3D copy = copy_node(node.values);
    call(api.cuGraphAddMemcpyNode, &node.native, graph_, before.data(), before.size(), &copy,
         context_.native);
  }
  if (overlaps) {
    // CU_GRAPH_KERNEL_NODE_PORT_PROGRAMMATIC and CU_GRAPH_DEPENDENCY_TYPE_PROGRAMMATIC, of
    // CUDA 12.3.
    const CUgraphEdgeData edge{.from_port = 1, .to_port = 0, .type = 1, .reserved = {}};
    call(api.cuGraphAddDependencies, graph_, &previous, &node.native, &edge, 1);
  }
}

bool Graph::build(const StreamOperation& call, Recording& recording, const void* uploads) {
  for (const Step& step : recording.steps) {
    if (step.form.is_carried() && !kernels_can_write(call.api, step.values.to)) return false;
    if (step.form.kind == StepKind::launch || step.form.is_carried()) continue;
    const std::optional<Operands> operands = operands_of(step);
    if (!operands) return false;
    transfers_.push_back({*operands, *operands});
  }

  // A graph has either the stream's priority, or one for every node.
  std::optional<int> priority;
  if (std::ranges::any_of(recording.steps,
                          [](const Step& step) { return step.form.priority.has_value(); })) {
    call(call.api.cuStreamGetPriority, call.stream, &priority.emplace());
  }

  call(call.api.cuGraphCreate, &graph_, 0);
  nodes_.reserve(recording.steps.size());
  if (recording.edges != nullptr) edges_ = *recording.edges;
  auto edge = edges_.begin();
  std::vector<CUgraphNode> before;
  for (const Step& step : recording.steps) {
    before.clear();
    if (recording.edges == nullptr && !nodes_.empty()) before.push_back(nodes_.back().native);
    for (; edge != edges_.end() && edge->to == nodes_.size(); ++edge)
      before.push_back(nodes_[edge->from].native);
    add_node(call, recording, step, uploads, before);
    if (step.form.kind == StepKind::launch || step.form.is_carried())
      set_node_attributes(call, nodes_.back().native, step.config(), priority);
  }
  call(call.api.cuGraphInstantiateWithFlags, &executable_, graph_,
       priority ? CUDA_GRAPH_INSTANTIATE_FLAG_USE_NODE_PRIORITY : 0);
  arguments_.assign(recording.arguments.data(),
                    recording.arguments.data() + recording.argument_bytes);
  digest_ = recording.digest;
  return true;
}

bool Graph::update_transfer(const Step& step, const Step::Values& values, const Node& node,
                            Transfer& transfer) {
  if (values == node.values) return true;
  if (values.to != node.values.to ||
      (step.form.kind == StepKind::copy && values.from != node.values.from)) {
    const std::optional<Operands> operands = operands_of(step);
    if (!operands) return false;
    transfer.current = *operands;
  }
  const Api& api = context_.api;
  if (is_fill(step)) {
    const CUDA_MEMSET_NODE_PARAMS fill = fill_node(step);
    return api.cuGraphExecMemsetNodeSetParams(executable_, node.native, &fill, context_.native) ==
           CUDA_SUCCESS;
  }
  const CUDA_MEMCPY3D copy = copy_node(values);
  return api.cuGraphExecMemcpyNodeSetParams(executable_, node.native, &copy, context_.native) ==
         CUDA_SUCCESS;
}

bool Graph::update_upload(const Recording& recording, const Step& step, const Node& node) {
  const Api& api = context_.api;
  if (step.values.to != node.values.to && !kernels_can_write(api, step.values.to)) return false;
  const UploadNode kernel{node.upload_kernel, recording, step};
  return api.cuGraphExecKernelNodeSetParams(executable_, node.native, &kernel) == CUDA_SUCCESS;
}

bool Graph::update(Recording& recording, const void* uploads) {
  auto node = nodes_.begin();
  auto transfer = transfers_.begin();
  for (const Step& step : recording.steps) {
    const Step::Values values = values_of(step, uploads);
    if (step.form.is_carried()) {
      if (!update_upload(recording, step, *node)) return false;
    } else if (step.form.kind != StepKind::launch) {
      if (!update_transfer(step, values, *node, *transfer++)) return false;
    } else if (arguments_differ(step, recording.arguments.data(), arguments_.data()) ||
               values != node->values) {
      const KernelNode kernel{recording, step};
      if (context_.api.cuGraphExecKernelNodeSetParams(executable_, node->native, &kernel) !=
          CUDA_SUCCESS)
        return false;
    }
    (node++)->values = values;
  }
  std::copy_n(recording.arguments.begin(), arguments_.size(), arguments_.begin());
  return true;
}

}  // namespace gantry::detail
