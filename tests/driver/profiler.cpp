// A profiler as NVTX loads one. It writes what it is told to the file in NVTX_TEST_LOG.

#include <cstdlib>
#include <fstream>

#define NVTX_NO_IMPL
#include <nvtx3/nvToolsExt.h>

namespace {

std::ofstream open_log() { return std::ofstream{std::getenv("NVTX_TEST_LOG"), std::ios::app}; }

int push(nvtxDomainHandle_t /*domain*/, const nvtxEventAttributes_t* attributes) {
  open_log() << '(' << attributes->message.ascii;
  return 0;
}

int pop(nvtxDomainHandle_t /*domain*/) {
  open_log() << ')';
  return 0;
}

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int InitializeInjectionNvtx2(NvtxGetExportTableFunc_t get_table) {
  const auto* callbacks =
      static_cast<const NvtxExportTableCallbacks*>(get_table(NVTX_ETID_CALLBACKS));
  NvtxFunctionTable functions = nullptr;
  unsigned count = 0;
  callbacks->GetModuleFunctionTable(NVTX_CB_MODULE_CORE2, &functions, &count);
  *functions[NVTX_CBID_CORE2_DomainRangePushEx] = reinterpret_cast<NvtxFunctionPointer>(&push);
  *functions[NVTX_CBID_CORE2_DomainRangePop] = reinterpret_cast<NvtxFunctionPointer>(&pop);
  return 1;
}
