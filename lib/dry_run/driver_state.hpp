#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <thread>
#include <vector>

#include <gantry/dry_run/dry_run.hpp>
#include <gantry/image/contents.hpp>

// The dry-run driver's model of a machine. One lock guards all of it.

namespace gantry::dry_run {

using Work = std::function<void()>;

/// What a driver function throws in order to return an error.
struct DriverFailure {
  CUresult result;
};

inline void require(bool condition, CUresult otherwise = CUDA_ERROR_INVALID_VALUE) {
  if (!condition) throw DriverFailure{otherwise};
}

inline constexpr int device_count = 2;
inline constexpr int most_threads = 1024;
inline constexpr int multiprocessors = 132;
inline constexpr int default_shared_bytes = 48 * 1024;
inline constexpr int most_shared_bytes = 227 * 1024;
inline constexpr std::size_t device_memory = std::size_t{16} << 30U;

struct Stream;

struct Context {
  /// The context that owns its memory, modules and events.
  Context& root() { return primary != nullptr ? *primary : *this; }

  int device = 0;
  unsigned long long id = 0;  ///< 0 for a primary context that is not active
  int retains = 0;
  CUresult fault = CUDA_SUCCESS;
  std::vector<unsigned long long> peers = {};
  Context* primary = nullptr;  ///< of a green context
  int sm_count = multiprocessors;
  /// The legacy stream is that of no thread.
  std::map<std::thread::id, std::shared_ptr<Stream>> default_streams = {};
};

struct UserObject {
  std::shared_ptr<void> payload;
  unsigned references;
};

/// A node's handle is its place in its graph, from 1, and so holds for an executable too.
struct Node {
  Work work = {};
  std::optional<Launch> launch = {};
  /// The places of the nodes that it waits for. A captured node has none, and waits for all before
  /// it.
  std::optional<std::vector<std::size_t>> after = {};
  /// The address and the buffer id of each side of a transfer, when the node was made.
  std::vector<std::pair<CUdeviceptr, unsigned long long>> operands = {};
};

struct Graph {
  std::vector<Node> nodes;
  std::vector<std::shared_ptr<void>> payloads;
};

/// How many nodes each stream, by its id, has added to a capture.
using NodeCounts = std::map<unsigned long long, std::size_t>;

struct Capture {
  CUgraph graph;
  CUstreamCaptureMode mode;
  std::thread::id thread;
  std::vector<std::shared_ptr<Stream>> streams;  ///< the first began it; none once it has ended
  NodeCounts nodes = {};
  bool invalidated = false;
};

/// The point at which a stream has finished so many tasks.
struct Mark {
  std::shared_ptr<Stream> stream;
  std::uint64_t tasks = 0;
};

struct Task {
  Work work;
  std::vector<Mark> after;
  std::uint64_t number;  ///< in the order in which all streams were given theirs
};

struct Stream {
  Context* context;
  unsigned long long id;
  bool is_blocking;
  int priority = 0;
  std::deque<Task> queue = {};
  std::uint64_t started = 0;
  std::shared_ptr<Capture> capture = {};
  NodeCounts depends_on = {};  ///< of its capture
};

struct Event {
  Context* context;
  bool timing;
  Mark mark = {};  ///< its stream is null until it is recorded
  std::shared_ptr<Capture> capture = {};
  NodeCounts depends_on = {};
};

struct Pool {
  int device;
  std::set<int> peers = {};
  cuuint64_t release_threshold = 0;
};

struct Allocation {
  Context* context;
  std::size_t size;
  bool pinned;
  std::shared_ptr<void> storage;
  unsigned long long id;
  std::shared_ptr<const Pool> pool = {};
  bool is_captured = false;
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
  unsigned long long buffer_id = 0;                        ///< of them all
};

struct Library {
  std::string image;
  std::map<unsigned long long, CUmodule> modules = {};  ///< by the id of their context
};

struct LibraryKernel {
  CUlibrary library;
  std::string name;
};

/// The live objects behind one type of handle. A handle is its object's address.
template <class Handle, class Object>
struct HandleTable {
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

struct DriverState {
  std::recursive_mutex mutex;
  std::int64_t process = 0;  ///< that called cuInit
  Arch arch;
  unsigned long long last_context_id = 0;
  unsigned long long last_stream_id = 0;
  unsigned long long last_buffer_id = 0;
  std::uint64_t last_task = 0;
  std::uint64_t running_task = 0;
  std::array<CUcontext, device_count> primaries{};

  HandleTable<CUcontext, Context> contexts;
  HandleTable<CUstream, Stream> streams;
  HandleTable<CUevent, Event> events;
  HandleTable<CUmodule, Module> modules;
  HandleTable<CUfunction, Function> functions;
  HandleTable<CUlibrary, Library> libraries;
  HandleTable<CUkernel, LibraryKernel> kernels;
  HandleTable<CUarray, Array> arrays;
  HandleTable<void*, CUDA_RESOURCE_DESC> textures;  ///< surfaces too
  HandleTable<CUmemoryPool, Pool> pools;
  HandleTable<CUgraph, Graph> graphs;
  HandleTable<CUgraphExec, Graph> executables;
  HandleTable<CUuserObject, UserObject> user_objects;
  std::map<CUdeviceptr, Allocation> allocations;

  std::map<unsigned long long, std::shared_ptr<Stream>> busy_streams;  ///< by id
  std::set<std::shared_ptr<Capture>> captures;                         ///< that have not ended
  /// Pool memory that has been freed, which a stream that lacks a wait may yet touch.
  std::vector<std::shared_ptr<void>> freed_storage;
  /// By the number of their task, and their place in its graph.
  std::multimap<std::pair<std::uint64_t, std::size_t>, Launch> launches;
  std::map<std::string_view, std::size_t> calls;
  std::map<std::string, std::function<void(const Launch&)>, std::less<>> stand_ins;
  std::vector<PlannedFailure> failures;
};

DriverState& driver_state();

/// This thread's context stack.
std::vector<CUcontext>& context_stack();

/// Fails if the context is gone or has faulted. Null is the current one.
Context& usable_context(CUcontext handle = nullptr);

/// Zeroed memory, aligned as the device's is.
std::shared_ptr<std::byte> allocate_storage(std::size_t size);

CUdeviceptr add_allocation(Context& context, std::size_t size, bool pinned);

/// The allocation that holds an address; the end of the map if none does.
std::map<CUdeviceptr, Allocation>::iterator allocation_at(CUdeviceptr address);

/// 0 for an address in no allocation and no variable.
unsigned long long buffer_id_at(CUdeviceptr address);

/// Runs the body of a driver function, under the lock, and turns a `DriverFailure` into its result.
CUresult enter(std::string_view function, const Work& body) noexcept;

}  // namespace gantry::dry_run
