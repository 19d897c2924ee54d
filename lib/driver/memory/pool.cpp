#include "driver/memory/pool.hpp"

#include <map>
#include <set>

#include "driver/operation.hpp"

namespace gantry::detail {
namespace {

/// The devices that may use each context's memory, by its id. A context keeps its peers while no
/// handle of Gantry's refers to it, so this outlasts its state.
class PeerDevices {
 public:
  static PeerDevices& instance() {
    static auto& peers = *new PeerDevices;
    return peers;
  }

  void add(unsigned long long context, int device) {
    const std::scoped_lock lock{mutex_};
    devices_[context].insert(device);
  }

  std::set<int> of(unsigned long long context) {
    const std::scoped_lock lock{mutex_};
    const auto found = devices_.find(context);
    return found != devices_.end() ? found->second : std::set<int>{};
  }

 private:
  std::mutex mutex_;
  std::map<unsigned long long, std::set<int>> devices_;
};

void open_pool_to(const Call& call, CUmemoryPool pool, int device) {
  const CUmemAccessDesc access{{CU_MEM_LOCATION_TYPE_DEVICE, device},
                               CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
  call(call.api.cuMemPoolSetAccess, pool, &access, 1);
}

}  // namespace

CUmemoryPool Pool::native(const Operation& call) {
  const std::scoped_lock lock{mutex_};
  if (native_ != nullptr) return native_;
  CUmemPoolProps properties{};
  properties.allocType = CU_MEM_ALLOCATION_TYPE_PINNED;
  properties.location = {CU_MEM_LOCATION_TYPE_DEVICE, call.context.device.ordinal()};
  CUmemoryPool pool = nullptr;
  call(call.api.cuMemPoolCreate, &pool, &properties);
  try {
    cuuint64_t kept = kept_bytes;
    call(call.api.cuMemPoolSetAttribute, pool, CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, &kept);
    for (const int device : PeerDevices::instance().of(call.context.root.id))
      open_pool_to(call, pool, device);
  } catch (...) {
    call.api.cuMemPoolDestroy.retry_cleanup(pool);
    throw;
  }
  return native_ = pool;
}

void Pool::allow(const Operation& call, int device) {
  const std::scoped_lock lock{mutex_};
  if (native_ != nullptr) open_pool_to(call, native_, device);
  PeerDevices::instance().add(call.context.root.id, device);
}

void Pool::release(const Api& api) noexcept {
  if (native_ != nullptr) api.cuMemPoolDestroy.retry_cleanup(native_);
}

}  // namespace gantry::detail

void gantry::Context::set_pool_release_threshold(std::size_t bytes, Where where) const {
  const detail::Operation call{
      detail::state_of(*this, where), "setting the pool's release threshold", {}, where};
  cuuint64_t threshold = bytes;
  call(call.api.cuMemPoolSetAttribute, call.context.services.pool.native(call),
       CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, &threshold);
}
