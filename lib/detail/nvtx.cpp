#include "detail/nvtx.hpp"

// NVTX does not support MinGW.
#if __has_include(<nvtx3/nvToolsExt.h>) && !defined(__MINGW32__)
#include <nvtx3/nvToolsExt.h>

namespace gantry::detail {
namespace {

nvtxDomainHandle_t nvtx_domain() {
  static auto* const domain = nvtxDomainCreateA("Gantry");
  return domain;
}

}  // namespace

NvtxRange::NvtxRange(const std::string& name) noexcept {
  nvtxEventAttributes_t attributes{};
  attributes.version = NVTX_VERSION;
  attributes.size = sizeof attributes;
  attributes.messageType = NVTX_MESSAGE_TYPE_ASCII;
  attributes.message.ascii = name.c_str();
  nvtxDomainRangePushEx(nvtx_domain(), &attributes);
}

NvtxRange::~NvtxRange() { nvtxDomainRangePop(nvtx_domain()); }

}  // namespace gantry::detail

#else

gantry::detail::NvtxRange::NvtxRange(const std::string& /*name*/) noexcept {}
gantry::detail::NvtxRange::~NvtxRange() = default;

#endif
