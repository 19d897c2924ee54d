#include <algorithm>
#include <utility>

#include "dry_run/captures.hpp"
#include "dry_run/queues.hpp"
#include "dry_run/steps.hpp"
#include "dry_run/world.hpp"

using namespace gantry::dry_run;

namespace {

void run_node(Node& node, CUstream stream) {
  if (!node.launch) return node.work();
  node.launch->stream = stream;
  run(*node.launch);
}

/// The real driver faults on a node whose memory was freed, even if its address is in use again.
bool has_freed_operand(const Node& node) {
  return std::ranges::any_of(node.operands, [](const auto& operand) {
    return operand.second != 0 && buffer_id_at(operand.first) != operand.second;
  });
}

void release(CUuserObject handle, unsigned count) {
  UserObject& object = *world().user_objects.at(handle);
  require(count <= object.references);
  object.references -= count;
  if (object.references == 0) world().user_objects.remove(handle);
}

}  // namespace

CUresult cuGraphDestroy(CUgraph graph) {
  return enter(__func__, [&] { world().graphs.remove(graph); });
}

CUresult cuGraphInstantiateWithFlags(CUgraphExec* executable, CUgraph graph,
                                     unsigned long long /*flags*/) {
  return enter(__func__, [&] {
    act_unsafely();
    *executable = world().executables.add(*world().graphs.at(graph));
  });
}

CUresult cuGraphExecDestroy(CUgraphExec executable) {
  return enter(__func__, [&] { world().executables.remove(executable); });
}

CUresult cuGraphLaunch(CUgraphExec executable, CUstream stream) {
  return enter(__func__, [&] {
    if (const auto& capture = stream_named(stream)->capture) spoil(*capture);
    // A copy, since an update does not reach what is queued.
    Graph graph = *world().executables.at(executable);
    const bool faults = std::ranges::any_of(graph.nodes, has_freed_operand);
    submit(stream, [graph = std::move(graph), faults, stream]() mutable {
      require(!faults, CUDA_ERROR_LAUNCH_FAILED);
      for (Node& node : graph.nodes) run_node(node, stream);
    });
  });
}

CUresult cuUserObjectCreate(CUuserObject* object, void* payload, CUhostFn destroy,
                            unsigned references, unsigned /*flags*/) {
  return enter(__func__, [&] {
    require(references > 0);
    *object = world().user_objects.add({{payload, destroy}, references});
  });
}

CUresult cuUserObjectRelease(CUuserObject object, unsigned count) {
  return enter(__func__, [&] { release(object, count); });
}

CUresult cuGraphRetainUserObject(CUgraph graph, CUuserObject object, unsigned count,
                                 unsigned flags) {
  return enter(__func__, [&] {
    world().graphs.at(graph)->payloads.push_back(world().user_objects.at(object)->payload);
    if ((flags & CU_GRAPH_USER_OBJECT_MOVE) != 0) release(object, count);
  });
}
