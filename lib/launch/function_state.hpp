#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include <gantry/launch/kernel.hpp>

#include "check/compare.hpp"
#include "driver/context_state.hpp"
#include "driver/resource.hpp"

namespace gantry::detail {

/// Copies of what the usual launch reads, which save it from chasing pointers.
struct FastPath {
  std::uint64_t max_threads = 0;  ///< 0 if no launch of the kernel is usual
  const ContextState* root = nullptr;
  ContextServices* services = nullptr;
  CUcontext context = nullptr;  ///< the root
  unsigned long long context_id = 0;
  PFN_cuCtxGetId_v12000 get_id = nullptr;
  PFN_cuLaunchKernel_v4000 launch = nullptr;
};

FastPath fast_path_of(const FunctionState& function);

/// How a batch keeps a kernel's arguments.
struct ArgumentBlock {
  struct Slot {
    std::uint32_t offset;
    std::uint32_t size;
  };

  std::vector<Slot> slots;
  std::size_t size = 0;
  bool is_the_kernels = false;  ///< so the driver can take it whole, which is a tenth quicker
};

/// Where a kernel that Gantry loaded comes from. It is all null for an adopted one.
struct ModuleCode {
  CUmodule native = nullptr;
  const ImageEntry* entry = nullptr;
  std::string_view code = {};
};

/// A variable of a kernel's module, or several that lie together.
struct VariableRange {
  std::uint64_t begin;
  std::uint64_t end;
  bool is_constant;
};

/// A loaded kernel with all that a launch is checked against.
class FunctionState final : public Resource {
 public:
  /// `keep_alive` owns the context, the function, and what `known` points to.
  FunctionState(const ContextState& in, CUfunction function, Evidence known,
                std::shared_ptr<const void> keep_alive, Where where);
  FunctionState(const FunctionState&) = delete;
  FunctionState& operator=(const FunctionState&) = delete;
  ~FunctionState() override;

  /// Throws `SignatureError` unless the signature is right. One seen before costs no lock. Returns
  /// a copy that lasts as long as this.
  Signature require(Signature signature, Where where) const;

  /// Whether its code may wait for the kernel ahead of it, as a programmatic launch needs.
  [[nodiscard]] bool may_overlap() const {
    const std::uint8_t known = overlap_.load(std::memory_order_relaxed);
    return known != not_looked_for ? known != 0 : find_dependency_wait();
  }

  /// The newest signature that `require` has accepted; its data is null if there is none.
  [[nodiscard]] Signature last_accepted() const {
    const Accepted* newest = accepted_.load(std::memory_order_acquire);
    return newest != nullptr ? Signature{newest->types} : Signature{};
  }

  const ContextState& context;
  CUfunction native;
  Evidence evidence;
  std::string name;
  const char* logged_name;
  unsigned max_threads = 0;
  unsigned registers = 0;
  std::size_t static_shared_bytes = 0;
  std::size_t local_bytes = 0;
  std::uint64_t id;  ///< unlike any address, never used again
  ArgumentBlock block;
  bool is_built_for_overlap = false;  ///< the GPU and the code are both of sm_90 or later
  // These five are set as it is bound, before any other thread has it.
  mutable Context context_handle = {};  ///< empty unless a `Function` refers to it
  mutable ModuleCode module = {};
  mutable Signature bound = {};  ///< of the `Kernel` that it was made for
  mutable bool may_use_references = false;
  mutable bool uses_dynamic_shared = false;  ///< only the checked mode finds out
  std::shared_ptr<const void> owner;
  FastPath fast_path;
  /// Never above what the driver allows this function now.
  mutable std::atomic<std::size_t> dynamic_shared_limit{0};
  mutable std::atomic<bool> allows_large_clusters{false};
  /// What it may use of its module, found when a concurrent batch first needs it.
  mutable std::vector<VariableRange> variables;
  mutable std::atomic<bool> has_variables{false};
  mutable std::mutex variables_mutex;

 private:
  struct Accepted {
    std::vector<const Type*> types;
    const Accepted* next;
  };

  static constexpr std::uint8_t not_looked_for = 2;

  bool find_dependency_wait() const;

  mutable std::atomic<std::uint8_t> overlap_{not_looked_for};
  mutable std::atomic<const Accepted*> accepted_{nullptr};
};

/// As the driver tells it. Nothing if the function has none, or one of a single block.
KernelInfo::Dimensions declared_cluster(const Api& api, CUfunction function);

/// A function that other code loaded in the context, which `context_owner` may keep alive.
std::shared_ptr<const FunctionState> adopt_function(const ContextState& context,
                                                    CUfunction function, Reference context_owner,
                                                    Where where);

/// `launch`, for arguments of a signature that has been accepted.
void launch_as(const FunctionState& function, Signature signature, const QueueRef& queue,
               const LaunchConfig& config, const void** arguments, Where where);

/// Throws the report unless it is ok. With `GANTRY_CHECK=1`, prints its warnings.
const Report& enforce(const Report& report, Where where);

}  // namespace gantry::detail
