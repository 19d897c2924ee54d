#include <gantry/driver/graph.hpp>

#include "detail/format.hpp"
#include "driver/operation.hpp"

namespace gantry {

void Graph::launch(StreamRef stream, Where where) const {
  State& graph = state_.require("graph", where);
  const detail::StreamOperation call{
      detail::state_of(graph.context), "launching a graph", {}, stream, where};
  if (call.capture() != nullptr)
    throw ArgumentError(
        "launching a graph: the stream is being captured; capture the graph's own calls instead",
        where);
  call.make_current();
  call(call.api.cuGraphLaunch, graph.native, call.stream);
}

CaptureScope::CaptureScope(const Stream& stream, Where where) {
  const detail::StreamOperation call{
      detail::state_of(stream.context(where)), "beginning a capture", {}, {stream, where}, where};
  if (detail::is_legacy(call.stream))
    throw ArgumentError("beginning a capture: the legacy default stream cannot be captured", where);
  if (call.capture() != nullptr)
    throw ArgumentError("beginning a capture: the stream is being captured already", where);
  call.make_current();
  // In this mode the driver stops this thread's unsafe calls, and leaves other threads alone.
  call(call.api.cuStreamBeginCapture, call.stream, CU_STREAM_CAPTURE_MODE_THREAD_LOCAL);
  stream_ = detail::Access::state(stream).another_owner();
}

CaptureScope::~CaptureScope() {
  const detail::StreamState* stream = stream_.get();
  if (stream == nullptr) return;
  detail::release_in(detail::state_of(stream->context), [&](const detail::Api& api) {
    CUgraph graph = nullptr;
    if (api.cuStreamEndCapture(stream->native, &graph) == CUDA_SUCCESS)
      api.cuGraphDestroy.retry_cleanup(graph);
  });
}

Graph CaptureScope::end(Where where) {
  if (stream_.get() == nullptr) throw ArgumentError("this capture has ended already", where);
  const auto stream = detail::Access::make<Stream>(stream_.another_owner());
  const detail::StreamOperation call{
      detail::state_of(stream.context()), "ending a capture", {}, {stream, where}, where};
  call.make_current();
  const auto executable = detail::make_owner(
      detail::InContext<CUgraphExec>{stream.context(), nullptr},
      [&api = call.api](CUgraphExec native) { api.cuGraphExecDestroy.retry_cleanup(native); });

  stream_ = {};
  CUgraph graph = nullptr;
  call(call.api.cuStreamEndCapture, call.stream, &graph);
  CUgraphExec native = nullptr;
  const CUresult result = call.api.cuGraphInstantiateWithFlags(&native, graph, 0);
  call.api.cuGraphDestroy.retry_cleanup(graph);
  if (result != CUDA_SUCCESS) call.fail(result, call.api.cuGraphInstantiateWithFlags.name);
  executable->native = native;
  return detail::Access::make<Graph>(executable);
}

}  // namespace gantry
