// The dry-run driver's rules for streams. Those of captures run on the real driver too, which is
// where their expected results come from.

#include <functional>
#include <thread>

#include <gantry/dry_run/dry_run.hpp>

#include "support/rig.hpp"

using namespace gantry;
using support::one_thread;

namespace {

struct OrderRig : support::Rig {
  Stream consumer{context};
  Buffer<int> between{context, 1};
  Buffer<int> out{context, 1};
  Kernel<void(int*, int)> store = module.kernel<void(int*, int)>("store");
  Kernel<void(int*, const int*)> load = module.kernel<void(int*, const int*)>("load");
};

struct RawCapture : support::Rig {
  ContextScope scope{context};
  support::RawStream captured{context, CU_STREAM_DEFAULT};
  support::RawStream other{context};
  Buffer<int> out{context, 1};
  Event event{context};

  using Results = std::pair<CUresult, CUresult>;

  /// What `call` returns in a capture, and what ending that then does.
  Results of(const std::function<CUresult()>& call,
             CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_GLOBAL) {
    CALL(cuStreamBeginCapture, captured.native, mode);
    CALL(cuMemsetD32Async, out.ptr().address(), 1, 1, captured.native);
    const CUresult result = call();
    CUgraph graph = nullptr;
    const CUresult end = RAW(cuStreamEndCapture)(captured.native, &graph);
    if (end == CUDA_SUCCESS) CALL(cuGraphDestroy, graph);
    return {result, end};
  }

  static Results spoilt(CUresult result) { return {result, CUDA_ERROR_STREAM_CAPTURE_INVALIDATED}; }

  [[nodiscard]] CUresult fill_on(CUstream on) {
    return RAW(cuMemsetD32Async)(out.ptr().address(), 1, 1, on);
  }

  [[nodiscard]] CUresult follow(CUstream leader, CUstream follower) const {
    CALL(cuEventRecord, event.native(), leader);
    return RAW(cuStreamWaitEvent)(follower, event.native(), 0);
  }
};

}  // namespace

TEST_CASE_METHOD(OrderRig, "A missing event between two streams shows", "[dry]") {
  int value = 0;
  for (const bool has_event : {false, true}) {
    for (const bool waits_for_all : {false, true}) {
      store(stream, one_thread, between, ++value);
      Event stored{context};
      stored.record(stream);
      if (has_event) consumer.wait(stored);
      load(consumer, one_thread, out, between);
      if (waits_for_all) context.synchronize();
      CHECK((out.to_vector(consumer) == std::vector{value}) == has_event);
      context.synchronize();
    }
  }
  const auto launches = dry_run::launches();
  CHECK((launches.at(0).kernel == "store" && launches.at(1).kernel == "load"));
}

TEST_CASE_METHOD(OrderRig, "Only blocking streams are ordered with the legacy stream", "[dry]") {
  const Stream blocking{context, {.blocking = true}};
  store(blocking, one_thread, between, 1);
  load(nullptr, one_thread, out, between);
  CHECK(out.to_vector(blocking) == std::vector{1});
  store(stream, one_thread, between, 2);
  load(nullptr, one_thread, out, between);
  CHECK(out.to_vector(nullptr) == std::vector{1});
}

TEST_CASE_METHOD(OrderRig, "Pool memory that is freed too soon is overwritten", "[dry]") {
  {
    Buffer<int> pooled{stream, 1};
    pooled.fill(stream, 5);
    stream.synchronize();
    load(consumer, one_thread, out, pooled);
  }
  stream.synchronize();
  CHECK(out.to_vector(consumer) != std::vector{5});
}

TEST_CASE_METHOD(RawCapture, "Calls that are illegal under capture invalidate it") {
  const Results unsupported = spoilt(CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
  unsigned long long id = 0;
  CHECK(of([&] { return RAW(cuStreamSynchronize)(captured.native); }) == unsupported);
  CHECK(of([&] { return RAW(cuStreamQuery)(other.native); }) == unsupported);
  CHECK(of([&] { return RAW(cuStreamGetId)(captured.native, &id); }) == unsupported);
  CHECK(of([&] { return RAW(cuCtxSynchronize)(); }, CU_STREAM_CAPTURE_MODE_RELAXED) == unsupported);
  CHECK(of([&] { return fill_on(nullptr); }) == spoilt(CUDA_ERROR_STREAM_CAPTURE_IMPLICIT));
  CHECK(of([&] { return follow(other.native, captured.native); }) ==
        spoilt(CUDA_ERROR_STREAM_CAPTURE_ISOLATION));
  CHECK(of([&] {
          CALL(cuEventRecord, event.native(), captured.native);
          return RAW(cuEventQuery)(event.native());
        }) == spoilt(CUDA_ERROR_CAPTURED_EVENT));
  CHECK(of([&] {
          support::succeed(follow(captured.native, other.native), "the fork");
          return fill_on(other.native);
        }) == Results{CUDA_SUCCESS, CUDA_ERROR_STREAM_CAPTURE_UNJOINED});
}

TEST_CASE_METHOD(RawCapture, "A capture's mode says which threads it restricts") {
  const Results fine{CUDA_SUCCESS, CUDA_SUCCESS};
  const auto wait = [&] { return RAW(cuStreamSynchronize)(other.native); };
  const auto wait_elsewhere = [&] {
    CUresult result = CUDA_SUCCESS;
    std::thread{[&] {
      const ContextScope there{context};
      result = wait();
    }}.join();
    return result;
  };
  const Results unsupported = spoilt(CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
  CHECK(of(wait_elsewhere) == unsupported);
  CHECK(of(wait_elsewhere, CU_STREAM_CAPTURE_MODE_THREAD_LOCAL) == fine);
  CHECK(of(wait, CU_STREAM_CAPTURE_MODE_THREAD_LOCAL) == unsupported);
  CHECK(of(wait, CU_STREAM_CAPTURE_MODE_RELAXED) == fine);
}
