#include <algorithm>
#include <queue>
#include <utility>

#include "dry_run/captures.hpp"
#include "dry_run/driver_state.hpp"
#include "dry_run/queues.hpp"
#include "dry_run/steps.hpp"

using namespace gantry::dry_run;

namespace {

/// Of the nodes that are ready, the one that was added last runs first, so a missing edge shows.
void run_graph(Graph& graph, CUstream stream) {
  std::vector<Node>& nodes = graph.nodes;
  std::vector<std::vector<std::size_t>> followers(nodes.size());
  std::vector<std::size_t> awaited(nodes.size());
  std::priority_queue<std::size_t> ready;
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    const std::vector<std::size_t> after =
        nodes[i].after.value_or(i == 0 ? std::vector<std::size_t>{} : std::vector{i - 1});
    for (const std::size_t earlier : after) followers[earlier].push_back(i);
    awaited[i] = after.size();
    if (after.empty()) ready.push(i);
  }
  while (!ready.empty()) {
    const std::size_t i = ready.top();
    ready.pop();
    if (std::optional<Launch>& launch = nodes[i].launch) {
      launch->stream = stream;
      run(*launch, i);
    } else {
      nodes[i].work();
    }
    for (const std::size_t follower : followers[i]) {
      if (--awaited[follower] == 0) ready.push(follower);
    }
  }
}

/// The real driver faults on a node whose memory was freed, even if its address is in use again.
bool has_freed_operand(const Node& node) {
  return std::ranges::any_of(node.operands, [](const auto& operand) {
    return operand.second != 0 && buffer_id_at(operand.first) != operand.second;
  });
}

void release(CUuserObject handle, unsigned count) {
  UserObject& object = *driver_state().user_objects.at(handle);
  require(count <= object.references);
  object.references -= count;
  if (object.references == 0) driver_state().user_objects.remove(handle);
}

}  // namespace

CUresult cuGraphDestroy(CUgraph graph) {
  return enter(__func__, [&] { driver_state().graphs.remove(graph); });
}

CUresult cuGraphInstantiateWithFlags(CUgraphExec* executable, CUgraph graph,
                                     unsigned long long /*flags*/) {
  return enter(__func__, [&] {
    note_unsafe_call();
    *executable = driver_state().executables.add(*driver_state().graphs.at(graph));
  });
}

CUresult cuGraphExecDestroy(CUgraphExec executable) {
  return enter(__func__, [&] { driver_state().executables.remove(executable); });
}

CUresult cuGraphLaunch(CUgraphExec executable, CUstream stream) {
  return enter(__func__, [&] {
    if (const auto& capture = stream_named(stream)->capture) invalidate_capture(*capture);
    // A copy, since an update does not reach what is queued.
    Graph graph = *driver_state().executables.at(executable);
    const bool faults = std::ranges::any_of(graph.nodes, has_freed_operand);
    submit(stream, [graph = std::move(graph), faults, stream]() mutable {
      require(!faults, CUDA_ERROR_LAUNCH_FAILED);
      run_graph(graph, stream);
    });
  });
}

CUresult cuUserObjectCreate(CUuserObject* object, void* payload, CUhostFn destroy,
                            unsigned references, unsigned /*flags*/) {
  return enter(__func__, [&] {
    require(references > 0);
    *object = driver_state().user_objects.add({{payload, destroy}, references});
  });
}

CUresult cuUserObjectRelease(CUuserObject object, unsigned count) {
  return enter(__func__, [&] { release(object, count); });
}

CUresult cuGraphRetainUserObject(CUgraph graph, CUuserObject object, unsigned count,
                                 unsigned flags) {
  return enter(__func__, [&] {
    driver_state().graphs.at(graph)->payloads.push_back(
        driver_state().user_objects.at(object)->payload);
    if ((flags & CU_GRAPH_USER_OBJECT_MOVE) != 0) release(object, count);
  });
}
