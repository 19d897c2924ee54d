#include "driver/callbacks.hpp"

#include <atomic>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <utility>

#include "driver/memory/transfer.hpp"

namespace gantry::detail {
namespace {

/// A root context, and a stream. The context tells default streams apart.
using StreamKey = std::pair<const ContextState*, CUstream>;

struct Callback {
  std::unique_ptr<void, void (*)(void*)> object;
  void (*invoke)(void* object);
  StreamKey stream;
};

/// The driver is given a list of one, so that its thread can move it on without allocating.
using Callbacks = std::list<Callback>;

struct FinishedCallbacks {
  std::mutex mutex;
  std::map<StreamKey, Callbacks> by_stream;  ///< has each live stream that has had a callback
  Callbacks of_destroyed_streams;
};

/// These spare the lock to a program that has no callbacks, and to a wait with none to destroy.
std::atomic<bool> has_had_callbacks{false};
std::atomic<std::size_t> finished_count{0};

/// It is never destroyed, since the driver's thread may still run at exit.
FinishedCallbacks& finished_callbacks() {
  static auto& all = *new FinishedCallbacks;
  return all;
}

/// `take` moves some out under the lock. They are destroyed after it, since that may wait.
template <class Take>
void destroy_callbacks(Take take) noexcept {
  Callbacks taken;
  FinishedCallbacks& all = finished_callbacks();
  const std::scoped_lock lock{all.mutex};
  take(all, taken);
  finished_count -= taken.size();
}

void CUDA_CB run_callback(void* data) noexcept {
  const Callback& callback = static_cast<Callbacks*>(data)->front();
  callback.invoke(callback.object.get());
}

void CUDA_CB finish_callback(void* data) noexcept {
  const std::unique_ptr<Callbacks> one{static_cast<Callbacks*>(data)};
  FinishedCallbacks& all = finished_callbacks();
  const std::scoped_lock lock{all.mutex};
  const auto found = all.by_stream.find(one->front().stream);
  Callbacks& finished = found != all.by_stream.end() ? found->second : all.of_destroyed_streams;
  finished.splice(finished.end(), *one);
  ++finished_count;
}

void CUDA_CB run_callback_once(void* data) noexcept {
  run_callback(data);
  finish_callback(data);
}

}  // namespace

void destroy_finished_callbacks(const ContextState& context, CUstream stream) noexcept {
  if (finished_count == 0) return;
  destroy_callbacks([&](FinishedCallbacks& all, Callbacks& taken) {
    taken.splice(taken.end(), all.of_destroyed_streams);
    const auto found = all.by_stream.find({&context.root, stream});
    if (found != all.by_stream.end()) taken.splice(taken.end(), found->second);
  });
}

void destroy_finished_callbacks(const ContextState& context) noexcept {
  if (finished_count == 0) return;
  destroy_callbacks([&](FinishedCallbacks& all, Callbacks& taken) {
    taken.splice(taken.end(), all.of_destroyed_streams);
    for (auto& [key, finished] : all.by_stream) {
      if (key.first == &context.root) taken.splice(taken.end(), finished);
    }
  });
}

void release_callbacks_of(const ContextState& context, CUstream stream) noexcept {
  if (!has_had_callbacks) return;
  destroy_callbacks([&](FinishedCallbacks& all, Callbacks& taken) {
    if (auto entry = all.by_stream.extract({&context.root, stream})) taken.swap(entry.mapped());
  });
}

void add_callback(const Stream& stream, void* object, void (*invoke)(void*), void (*destroy)(void*),
                  Where where) {
  std::unique_ptr<void, void (*)(void*)> owned{object, destroy};
  const ContextState& context = state_of(stream.context(where));
  if (object == nullptr) throw ArgumentError("adding a callback: it holds no function", where);
  destroy_finished_callbacks(context, stream.native());
  const StreamOperation call{context, "adding a callback", {}, {stream, where}, where};
  call.make_current();
  CUgraph graph = call.capture();
  const StreamKey key{&context.root, stream.native()};
  {
    const std::scoped_lock lock{finished_callbacks().mutex};
    finished_callbacks().by_stream.try_emplace(key);
    has_had_callbacks = true;
  }
  auto list = std::make_unique<Callbacks>();
  list->push_back({std::move(owned), invoke, key});
  Callbacks* const callback = list.release();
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
