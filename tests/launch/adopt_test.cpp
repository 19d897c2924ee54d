#include <gantry/dry_run/dry_run.hpp>
#include <gantry/try_launch.hpp>

#include "support/rig.hpp"

using namespace gantry;
using support::one_thread;
using support::Rig;

TEST_CASE_METHOD(Rig, "A kernel of a library is adopted, as it is or cast to a function") {
  const std::string code = support::read_file(BUILT_FOLDER "/kernels.ptx");
  CUlibrary library = nullptr;
  CUkernel handle = nullptr;
  CALL(cuLibraryLoadData, &library, code.c_str(), nullptr, nullptr, 0, nullptr, nullptr, 0);
  CALL(cuLibraryGetKernel, &handle, library, "store");
  auto* const cast = reinterpret_cast<CUfunction>(handle);
  Buffer<int> out{context, 4};
  using Store = Kernel<void(int*, int)>;
  Store::adopt(context, handle)(stream, one_thread, out, 1);
  Store::adopt(context, cast)(stream, one_thread, out.ptr() + 1, 2);
  Function::adopt(context, handle)(stream, one_thread, {out.ptr() + 2, 3});
  {
    const ContextScope scope{context};
    for (int i = 0; i < 2; ++i)
      CHECK(try_launch<void(int*, int)>(cast, stream.native(), one_thread, out.ptr() + 3, 3 + i) ==
            CUDA_SUCCESS);
  }
  CHECK(out.to_vector(stream) == std::vector{1, 2, 3, 4});
  CHECK_THROWS_AS(Kernel<void(int*, double)>::adopt(context, handle), SignatureError);
  CHECK(MESSAGE(ArgumentError, Function::adopt(context, CUkernel{})) ==
        "cannot adopt a null kernel");
  CALL(cuLibraryUnload, library);
}

TEST_CASE("try_launch keeps no context alive", "[dry]") {
  support::start_driver();
  for (const bool gantry_holds_it_first : {true, false}) {
    {
      std::optional<Context> ours;
      if (gantry_holds_it_first) ours = Context::primary(0);
      CUcontext theirs = nullptr;
      CUmodule module = nullptr;
      CUfunction function = nullptr;
      CALL(cuDevicePrimaryCtxRetain, &theirs, 0);
      CALL(cuCtxSetCurrent, theirs);
      CALL(cuModuleLoadData, &module, ".version 8.0 .target sm_75 .address_size 64 .entry k() {}");
      CALL(cuModuleGetFunction, &function, module, "k");
      CHECK(try_launch<void()>(function, nullptr, one_thread) == CUDA_SUCCESS);
      ours = Context::primary(0);
      CALL(cuCtxSetCurrent, nullptr);
      CALL(cuDevicePrimaryCtxRelease, 0);
    }
    CHECK(dry_run::live_objects() == 0);
  }
}

TEST_CASE_METHOD(Rig, "try_launch opts a kernel in again when its module is loaded again") {
  const ContextScope scope{context};
  for (int round = 0; round < 20; ++round) {
    CUmodule theirs = nullptr;
    CUfunction function = nullptr;
    CALL(cuModuleLoadData, &theirs,
         ".version 8.0\n.target sm_75\n.address_size 64\n.entry k() {ret;}");
    CALL(cuModuleGetFunction, &function, theirs, "k");
    CHECK(try_launch<void()>(function, stream.native(), {.block = 1, .shared_bytes = 60000}) ==
          CUDA_SUCCESS);
    CALL(cuModuleUnload, theirs);
  }
}
