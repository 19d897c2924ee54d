#include <cstdlib>
#include <fstream>

#include "support/rig.hpp"

using namespace gantry;

TEST_CASE("A profiler is told the names of compiles and batches", "[dry]") {
  if (std::string_view{PROFILER}.empty()) SKIP("there are no NVTX headers");
  const std::string log = BUILT_FOLDER "/nvtx.log";
  std::ofstream{log}.close();
  setenv("NVTX_INJECTION64_PATH", PROFILER, 1);
  setenv("NVTX_TEST_LOG", log.c_str(), 1);

  const support::Rig rig;
  const auto idle =
      compile_kernel<void()>(rig.context, {"__global__ void idle() {}", "idle.cu"}, "idle");
  Batch named{rig.stream, {.name = "one step"}};
  Batch unnamed{rig.stream};
  for (Batch* batch : {&named, &unnamed}) {
    idle(*batch, support::one_thread);
    batch->submit();
  }
  std::string ranges;
  std::getline(std::ifstream{log}, ranges);
  CHECK(ranges == "(compile idle.cu)(one step)(batch)");
}
