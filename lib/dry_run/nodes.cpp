// Graphs that are built and updated node by node.

#include "dry_run/exports.hpp"
#include "dry_run/steps.hpp"

using namespace gantry::dry_run;

// The analyser loses track of the std::function in a node.
// NOLINTBEGIN(clang-analyzer-cplusplus.NewDeleteLeaks)

namespace {

/// The graph that this thread last added a node to: some calls name a node alone.
thread_local CUgraph newest_graph = nullptr;

std::size_t place_of(const Graph& graph, CUgraphNode handle) {
  const std::size_t index = reinterpret_cast<std::uintptr_t>(handle) - 1;
  require(index < graph.nodes.size());
  return index;
}

Node& node_of(Graph& graph, CUgraphNode handle) { return graph.nodes[place_of(graph, handle)]; }

CUgraphNode add_node(CUgraph graph, std::span<const CUgraphNode> after, Node node) {
  std::vector<Node>& nodes = driver_state().graphs.at(graph)->nodes;
  node.after.emplace();
  for (CUgraphNode handle : after)
    node.after->push_back(place_of(*driver_state().graphs.at(graph), handle));
  nodes.push_back(std::move(node));
  newest_graph = graph;
  return reinterpret_cast<CUgraphNode>(nodes.size());
}

Node node_for(const CUDA_KERNEL_NODE_PARAMS& p) {
  const CUlaunchConfig config{p.gridDimX,  p.gridDimY,       p.gridDimZ, p.blockDimX, p.blockDimY,
                              p.blockDimZ, p.sharedMemBytes, nullptr,    nullptr,     0};
  return {.launch = make_launch(p.func, config, p.kernelParams, p.extra)};
}

Node node_for(const CUDA_MEMCPY3D& copy) {
  require(copy.Height == 1 && copy.Depth == 1 && copy.srcMemoryType == CU_MEMORYTYPE_UNIFIED &&
              copy.dstMemoryType == CU_MEMORYTYPE_UNIFIED,
          CUDA_ERROR_NOT_SUPPORTED);
  const CUdeviceptr to = copy.dstDevice + copy.dstXInBytes;
  const CUdeviceptr from = copy.srcDevice + copy.srcXInBytes;
  return {.work = make_copy(to, from, copy.WidthInBytes),
          .operands = {{to, buffer_id_at(to)}, {from, buffer_id_at(from)}}};
}

Node node_for(const CUDA_MEMSET_NODE_PARAMS& fill) {
  require(fill.height == 1, CUDA_ERROR_NOT_SUPPORTED);
  return {.work = make_fill(fill.dst, fill.value, fill.elementSize, fill.width),
          .operands = {{fill.dst, buffer_id_at(fill.dst)}}};
}

void replace_node(CUgraphExec executable, CUgraphNode handle, Node fresh) {
  Node& node = node_of(*driver_state().executables.at(executable), handle);
  require(node.launch.has_value() == fresh.launch.has_value());
  if (node.launch && fresh.launch) {
    fresh.launch->cluster = node.launch->cluster;
    fresh.launch->cooperative = node.launch->cooperative;
    fresh.launch->programmatic = node.launch->programmatic;
    fresh.launch->priority = node.launch->priority;
  }
  fresh.after = node.after;
  node = std::move(fresh);
}

Launch& launch_at(CUgraph graph, CUgraphNode handle) {
  Node& node = node_of(*driver_state().graphs.at(graph), handle);
  if (!node.launch) throw DriverFailure{CUDA_ERROR_INVALID_VALUE};
  return *node.launch;
}

}  // namespace

CUresult cuGraphCreate(CUgraph* graph, unsigned /*flags*/) {
  return enter(__func__, [&] { *graph = driver_state().graphs.add({}); });
}

CUresult cuGraphAddKernelNode(CUgraphNode* node, CUgraph graph, const CUgraphNode* after,
                              size_t count, const CUDA_KERNEL_NODE_PARAMS* kernel) {
  return enter(__func__, [&] { *node = add_node(graph, {after, count}, node_for(*kernel)); });
}

CUresult cuGraphAddMemcpyNode(CUgraphNode* node, CUgraph graph, const CUgraphNode* after,
                              size_t count, const CUDA_MEMCPY3D* copy, CUcontext /*context*/) {
  return enter(__func__, [&] { *node = add_node(graph, {after, count}, node_for(*copy)); });
}

CUresult cuGraphAddMemsetNode(CUgraphNode* node, CUgraph graph, const CUgraphNode* after,
                              size_t count, const CUDA_MEMSET_NODE_PARAMS* fill,
                              CUcontext /*context*/) {
  return enter(__func__, [&] { *node = add_node(graph, {after, count}, node_for(*fill)); });
}

CUresult cuGraphAddDependencies_v2(CUgraph graph, const CUgraphNode* from, const CUgraphNode* to,
                                   const CUgraphEdgeData* edges, size_t count) {
  return enter(__func__, [&] {
    for (std::size_t i = 0; i < count; ++i) {
      require(std::less<>{}(from[i], to[i]), CUDA_ERROR_NOT_SUPPORTED);
      Graph& whole = *driver_state().graphs.at(graph);
      if (auto& after = node_of(whole, to[i]).after) after->push_back(place_of(whole, from[i]));
      if (edges == nullptr || edges[i].type == 0) continue;
      launch_at(graph, from[i]);
      launch_at(graph, to[i]).programmatic = true;
    }
  });
}

CUresult cuGraphKernelNodeSetAttribute(CUgraphNode node, CUkernelNodeAttrID id,
                                       const CUkernelNodeAttrValue* value) {
  return enter(__func__, [&] { apply({id, {}, *value}, launch_at(newest_graph, node)); });
}

CUresult cuGraphExecKernelNodeSetParams(CUgraphExec executable, CUgraphNode node,
                                        const CUDA_KERNEL_NODE_PARAMS* kernel) {
  return enter(__func__, [&] { replace_node(executable, node, node_for(*kernel)); });
}

CUresult cuGraphExecMemcpyNodeSetParams(CUgraphExec executable, CUgraphNode node,
                                        const CUDA_MEMCPY3D* copy, CUcontext /*context*/) {
  return enter(__func__, [&] { replace_node(executable, node, node_for(*copy)); });
}

CUresult cuGraphExecMemsetNodeSetParams(CUgraphExec executable, CUgraphNode node,
                                        const CUDA_MEMSET_NODE_PARAMS* fill,
                                        CUcontext /*context*/) {
  return enter(__func__, [&] { replace_node(executable, node, node_for(*fill)); });
}

// NOLINTEND(clang-analyzer-cplusplus.NewDeleteLeaks)
