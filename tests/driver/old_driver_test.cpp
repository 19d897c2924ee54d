#include <cudaTypedefs.h>

#include <gantry/dry_run/dry_run.hpp>
#include <gantry/try_launch.hpp>

#include "support/rig.hpp"

using namespace gantry;
using support::contains;

namespace {

struct Cuda12 {
  Cuda12() { setenv("GANTRY_DRY_RUN_VERSION", "12000", 1); }
};

struct OldRig : Cuda12, support::Rig {
  Kernel<void(int*, int)> store = module.kernel<void(int*, int)>("store");
  Buffer<int> cell{context, 1};
};

}  // namespace

TEST_CASE_METHOD(OldRig, "A driver for CUDA 12.0 launches, in a batch too", "[dry]") {
  CHECK(driver_info().version == 12000);
  Batch batch{stream};
  for (int step = 0; step < 6; ++step) {
    store(batch, {.grid = 1, .block = 1, .programmatic = true}, cell, 0);
    store(batch, {.grid = 1, .block = 1, .programmatic = true}, cell, step);
    batch.submit();
    CHECK(cell.to_vector(stream) == std::vector{step});
  }
  CHECK(dry_run::calls("cuGraphLaunch") > 0);
}

TEST_CASE_METHOD(OldRig, "What an older driver lacks is an error with both versions", "[dry]") {
  CHECK(contains(MESSAGE(DriverError, Function::adopt(context, store.native())),
                 "takes a driver for CUDA 12.4, and this one is for 12.0"));
  CHECK(contains(MESSAGE(DriverError, driver_function<void (*)()>("cuFuncLoad", 12040)),
                 "for CUDA 12.0, has no cuFuncLoad of version 12040"));
  const ContextScope scope{context};
  CHECK(try_launch<void(int*, int)>(store.native(), nullptr, support::one_thread, cell, 1) ==
        CUDA_ERROR_NOT_SUPPORTED);
}

TEST_CASE("A driver before CUDA 12.0 is refused", "[dry]") {
  setenv("GANTRY_DRY_RUN_VERSION", "11080", 1);
  CHECK(contains(MESSAGE(DriverError, driver_info()), "is no driver for CUDA 12.0 or later"));
}
