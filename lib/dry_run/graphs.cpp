#include <utility>

#include "dry_run/exports.hpp"
#include "dry_run/steps.hpp"
#include "dry_run/world.hpp"

using namespace gantry::dry_run;

namespace {

CUgraph handle_of(const std::shared_ptr<Graph>& graph) {
  return reinterpret_cast<CUgraph>(graph.get());
}

std::shared_ptr<Graph> capture_of(CUstream handle) {
  context_of(handle);
  const Stream* stream = stream_named(handle);
  return stream != nullptr ? stream->capture : nullptr;
}

CUstreamCaptureStatus status_of(const std::shared_ptr<Graph>& capture) {
  if (!capture) return CU_STREAM_CAPTURE_STATUS_NONE;
  return capture->invalidated ? CU_STREAM_CAPTURE_STATUS_INVALIDATED
                              : CU_STREAM_CAPTURE_STATUS_ACTIVE;
}

void release(CUuserObject handle, unsigned count) {
  UserObject& object = *world().user_objects.at(handle);
  require(count <= object.references);
  object.references -= count;
  if (object.references == 0) world().user_objects.remove(handle);
}

}  // namespace

CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode* mode) {
  return enter(__func__, [&] { std::swap(*mode, thread_capture_mode()); });
}

CUresult cuStreamBeginCapture(CUstream handle, CUstreamCaptureMode mode) {
  return enter(__func__, [&] {
    Stream* stream = stream_named(handle);
    require(stream != nullptr, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
    require(!stream->capture, CUDA_ERROR_ILLEGAL_STATE);
    stream->capture = world().graphs.at(
        world().graphs.add({.nodes = {}, .payloads = {}, .mode = mode, .capturing = true}));
  });
}

CUresult cuStreamEndCapture(CUstream stream, CUgraph* graph) {
  return enter(__func__, [&] {
    const std::shared_ptr<Graph> capture = capture_of(stream);
    require(capture != nullptr, CUDA_ERROR_ILLEGAL_STATE);
    capture->capturing = false;
    for (const auto& [handle, other] : world().streams.live) {
      if (other->capture == capture) other->capture = nullptr;
    }
    *graph = capture->invalidated ? nullptr : handle_of(capture);
    if (capture->invalidated) world().graphs.remove(handle_of(capture));
    require(!capture->invalidated, CUDA_ERROR_STREAM_CAPTURE_INVALIDATED);
  });
}

CUresult cuStreamIsCapturing(CUstream stream, CUstreamCaptureStatus* status) {
  return enter(__func__, [&] { *status = status_of(capture_of(stream)); });
}

CUresult cuStreamGetCaptureInfo_v2(CUstream stream, CUstreamCaptureStatus* status, cuuint64_t* id,
                                   CUgraph* graph, const CUgraphNode** dependencies,
                                   size_t* count) {
  return enter(__func__, [&] {
    require(dependencies == nullptr && count == nullptr, CUDA_ERROR_NOT_SUPPORTED);
    const std::shared_ptr<Graph> capture = capture_of(stream);
    *status = status_of(capture);
    if (id != nullptr) *id = reinterpret_cast<std::uintptr_t>(capture.get());
    if (graph != nullptr) *graph = handle_of(capture);
  });
}

CUresult cuGraphDestroy(CUgraph graph) {
  return enter(__func__, [&] { world().graphs.remove(graph); });
}

CUresult cuGraphInstantiateWithFlags(CUgraphExec* executable, CUgraph graph,
                                     unsigned long long /*flags*/) {
  return enter(__func__, [&] { *executable = world().executables.add(*world().graphs.at(graph)); });
}

CUresult cuGraphExecDestroy(CUgraphExec executable) {
  return enter(__func__, [&] { world().executables.remove(executable); });
}

CUresult cuGraphLaunch(CUgraphExec executable, CUstream stream) {
  return enter(__func__, [&] {
    // A copy, since an update does not reach what is queued.
    submit(stream, [graph = *world().executables.at(executable), stream]() mutable {
      for (Node& node : graph.nodes) {
        if (!node.launch) {
          node.work();
          continue;
        }
        node.launch->stream = stream;
        run(*node.launch);
      }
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
