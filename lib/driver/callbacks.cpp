#include "driver/callbacks.hpp"

#include <atomic>
#include <memory>
#include <utility>

#include "driver/memory/transfer.hpp"

namespace gantry::detail {
namespace {

struct Callback {
  std::unique_ptr<void, void (*)(void*)> object;
  void (*invoke)(void* object);
  Callback* next_finished = nullptr;
};

std::atomic<Callback*> finished_callbacks{nullptr};

void CUDA_CB run_callback(void* data) noexcept {
  const Callback& callback = *static_cast<Callback*>(data);
  callback.invoke(callback.object.get());
}

void CUDA_CB finish_callback(void* data) noexcept {
  auto* callback = static_cast<Callback*>(data);
  callback->next_finished = finished_callbacks.load();
  while (!finished_callbacks.compare_exchange_weak(callback->next_finished, callback)) {
  }
}

void CUDA_CB run_callback_once(void* data) noexcept {
  run_callback(data);
  finish_callback(data);
}

}  // namespace

void destroy_finished_callbacks() noexcept {
  if (finished_callbacks.load(std::memory_order_relaxed) == nullptr) return;
  for (const Callback* callback = finished_callbacks.exchange(nullptr); callback != nullptr;)
    delete std::exchange(callback, callback->next_finished);
}

void add_callback(const Stream& stream, void* object, void (*invoke)(void*), void (*destroy)(void*),
                  Where where) {
  std::unique_ptr<void, void (*)(void*)> owned{object, destroy};
  destroy_finished_callbacks();
  const StreamOperation call{
      state_of(stream.context(where)), "adding a callback", {}, {stream, where}, where};
  call.make_current();
  CUgraph graph = call.capture();
  auto* callback = new Callback{std::move(owned), invoke};
  if (graph != nullptr) {
    attach_to_graph(call, graph, callback, finish_callback);
    return call(call.api.cuLaunchHostFunc, call.stream, run_callback, callback);
  }
  const CUresult result = call.api.cuLaunchHostFunc(call.stream, run_callback_once, callback);
  if (result == CUDA_SUCCESS) return;
  delete callback;
  call.fail(result, call.api.cuLaunchHostFunc.name);
}

}  // namespace gantry::detail
