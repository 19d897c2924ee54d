#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include <gantry/dry_run/dry_run.hpp>
#include <gantry/image/contents.hpp>

// The dry-run driver's model of a machine. One lock guards all of it.

namespace gantry::dry_run {

using Work = std::function<void()>;

/// What a driver function throws in order to return an error.
struct Failure {
  CUresult result;
};

inline void require(bool condition, CUresult otherwise = CUDA_ERROR_INVALID_VALUE) {
  if (!condition) throw Failure{otherwise};
}

inline constexpr int device_count = 2;
inline constexpr int most_threads = 1024;
inline constexpr int multiprocessors = 132;
inline constexpr int default_shared_bytes = 48 * 1024;
inline constexpr int most_shared_bytes = 227 * 1024;
inline constexpr std::size_t device_memory = std::size_t{16} << 30U;

struct Context {
  int device = 0;
  unsigned long long id = 0;  ///< 0 for a primary context that is not active
  int retains = 0;
  CUresult fault = CUDA_SUCCESS;
  std::vector<unsigned long long> peers = {};
};

struct UserObject {
  std::shared_ptr<void> payload;
  unsigned references;
};

/// A node's handle is its place in its graph, from 1, and so holds for an executable too.
struct Node {
  Work work = {};
  std::optional<Launch> launch = {};
};

struct Graph {
  std::vector<Node> nodes;
  std::vector<std::shared_ptr<void>> payloads;
  CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_RELAXED;
  bool capturing = false;
  bool invalidated = false;
};

struct Stream {
  Context* context;
  unsigned long long id;
  int priority = 0;
  std::shared_ptr<Graph> capture = {};
};

struct Event {
  Context* context;
  bool timing;
  bool recorded = false;
  std::shared_ptr<Graph> capture = {};
};

struct Allocation {
  Context* context;
  std::size_t size;
  bool pinned;
  std::shared_ptr<void> storage;
};

struct Array {
  Context* context;
  CUDA_ARRAY3D_DESCRIPTOR shape;
  std::size_t pitch;
  std::shared_ptr<std::byte> storage;
};

struct Function {
  struct Legacy {
    std::vector<std::byte> bytes = {};
    std::optional<std::size_t> size = {};
    Dim3 block = {};
    unsigned shared_bytes = 0;
  };

  CUmodule module;
  const KernelInfo* info;
  std::string symbol;
  int dynamic_shared_limit = default_shared_bytes;
  unsigned largest_cluster = 8;
  Legacy legacy = {};
};

struct Module {
  Context* context;
  Image image;
  const ImageEntry* entry;
  std::vector<std::shared_ptr<std::byte>> variables = {};  ///< one for each of the entry's
};

/// The live objects behind one type of handle. A handle is its object's address.
template <class Handle, class Object>
struct Table {
  Handle add(Object object) {
    const auto owned = std::make_shared<Object>(std::move(object));
    return live.emplace(reinterpret_cast<Handle>(owned.get()), owned).first->first;
  }
  [[nodiscard]] const std::shared_ptr<Object>& at(Handle handle) const {
    const auto found = live.find(handle);
    require(found != live.end(), CUDA_ERROR_INVALID_HANDLE);
    return found->second;
  }
  void remove(Handle handle) { require(live.erase(handle) == 1, CUDA_ERROR_INVALID_HANDLE); }

  std::map<Handle, std::shared_ptr<Object>> live;
};

struct PlannedFailure {
  std::string function;
  CUresult result;
  std::size_t skip;
};

struct World {
  std::recursive_mutex mutex;
  std::int64_t process = 0;  ///< that called cuInit
  Arch arch;
  unsigned long long last_context_id = 0;
  unsigned long long last_stream_id = 0;
  std::array<CUcontext, device_count> primaries{};

  Table<CUcontext, Context> contexts;
  Table<CUstream, Stream> streams;
  Table<CUevent, Event> events;
  Table<CUmodule, Module> modules;
  Table<CUfunction, Function> functions;
  Table<CUarray, Array> arrays;
  Table<void*, CUDA_RESOURCE_DESC> textures;  ///< surfaces too
  Table<CUmemoryPool, int> pools;
  Table<CUgraph, Graph> graphs;
  Table<CUgraphExec, Graph> executables;
  Table<CUuserObject, UserObject> user_objects;
  std::map<CUdeviceptr, Allocation> allocations;

  /// One queue serves all streams: that is one of the orders that they allow.
  std::deque<std::pair<Context*, Work>> queue;
  std::vector<Launch> launches;
  std::map<std::string_view, std::size_t> calls;
  std::map<std::string, std::function<void(const Launch&)>, std::less<>> stand_ins;
  std::vector<PlannedFailure> failures;
};

World& world();

/// This thread's context stack.
std::vector<CUcontext>& context_stack();

/// Fails if the context is gone or has faulted. Null is the current one.
Context& usable_context(CUcontext handle = nullptr);

/// Null for the default streams.
Stream* stream_named(CUstream handle);

/// The stream's own context; the current one for a default stream.
Context& context_of(CUstream handle);

/// Queues work, or adds it to the stream's capture. Nothing runs until something waits, so a
/// program that forgets to wait finds out.
void submit(CUstream stream, Work work);

void finish_queued_work();

/// Finishes the queue, then reports the current context's fault, if it has one.
void wait();

/// What the driver does to a capture on an allocation, a free or a wait.
void act_unsafely();
CUstreamCaptureMode& thread_capture_mode();

/// Zeroed memory, aligned as the device's is.
std::shared_ptr<std::byte> allocate_storage(std::size_t size);

/// The allocation that holds an address; the end of the map if none does.
std::map<CUdeviceptr, Allocation>::iterator allocation_at(CUdeviceptr address);

/// Runs the body of a driver function, under the lock, and turns a `Failure` into its result.
CUresult enter(std::string_view function, const Work& body) noexcept;

}  // namespace gantry::dry_run
