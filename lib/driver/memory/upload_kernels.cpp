#include "driver/memory/upload_kernels.hpp"

#include "detail/format.hpp"
#include "driver/operation.hpp"

namespace gantry::detail {
namespace {

// {0} is the capacity, and {1} the number of threads. Words are quicker than bytes, since a warp
// reads each address of its arguments in turn.
constexpr std::string_view upload_code = R"(
.visible .entry gantry_upload_{0}(.param .u64 to_at, .param .u64 size_at, .param .align 8 .b8 bytes[{0}]) {{
  .reg .b64 to, size, index, source, at;
  .reg .b32 thread, value;
  .reg .pred is_done, is_unaligned;
  ld.param.u64 to, [to_at];
  ld.param.u64 size, [size_at];
  mov.u64 source, bytes;
  mov.u32 thread, %tid.x;
  cvt.u64.u32 index, thread;
  or.b64 at, to, size;
  and.b64 at, at, 3;
  setp.ne.u64 is_unaligned, at, 0;
  @is_unaligned bra next_byte;
  shl.b64 index, index, 2;
next_word:
  setp.ge.u64 is_done, index, size;
  @is_done ret;
  add.u64 at, source, index;
  ld.param.u32 value, [at];
  add.u64 at, to, index;
  st.global.u32 [at], value;
  add.u64 index, index, 4 * {1};
  bra next_word;
next_byte:
  setp.ge.u64 is_done, index, size;
  @is_done ret;
  add.u64 at, source, index;
  ld.param.u8 value, [at];
  add.u64 at, to, index;
  st.global.u8 [at], value;
  add.u64 index, index, {1};
  bra next_byte;
}}
)";

}  // namespace

CUfunction UploadKernels::function(const Operation& call, std::size_t capacity) {
  const std::scoped_lock lock{mutex_};
  if (module_ == nullptr) {
    std::string code = ".version 6.0\n.target sm_50\n.address_size 64\n";
    for (const std::size_t each : capacities) code += str_format(upload_code, each, threads);
    const Operation in_root{call.context.root, call.action, call.subject, call.where};
    in_root(call.api.cuModuleLoadDataEx, &module_, code.c_str(), 0, nullptr, nullptr);
  }
  CUfunction found = nullptr;
  call(call.api.cuModuleGetFunction, &found, module_,
       str_format("gantry_upload_{}", capacity).c_str());
  return found;
}

void UploadKernels::release(const Api& api) noexcept {
  if (module_ != nullptr) api.cuModuleUnload.retry_cleanup(module_);
}

}  // namespace gantry::detail
