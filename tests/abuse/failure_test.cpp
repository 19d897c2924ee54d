#include <map>
#include <set>

#include <gantry/dry_run/dry_run.hpp>

#include "driver/api.hpp"
#include "support/rig.hpp"

using namespace gantry;

namespace {

using Calls = std::map<std::string, std::size_t>;

Calls calls_so_far() {
  Calls calls;
#define COUNT_CALLS(name, version) calls[#name] = dry_run::calls(#name);
  GANTRY_DRIVER_FUNCTIONS(COUNT_CALLS, GANTRY_IGNORE)
#undef COUNT_CALLS
  return calls;
}

struct Volume {
  int width, height, depth, row_pitch, slice_pitch;
};

/// The row filter. `calls` gets those that it made before it began to clean up.
void main_job(bool in_own_context, Calls& calls) {
  const Context context = in_own_context ? Context::create(0) : Context::primary(0);
  const Stream stream{context};
  const Module module{context, Image::from_file(PTX_FOLDER "/row_filter.ptx")};
  const auto taps = module.constant<float[15]>("taps");
  const auto filter = module.kernel<void(const float*, float*, Volume, int)>("row_filter");
  PitchedBuffer<float> in{context, 3, 1};
  Buffer<float> out{context, 3};
  in.upload(stream, std::array{1.0F, 2.0F, 3.0F});
  taps.upload(stream, std::array<float, 15>{10});
  filter(stream, {.grid = 1, .block = {32, 8}}, in, out, Volume{3, 1, 1, 3, 3}, 7);
  const std::vector<float> result = out.to_vector(stream);
  calls = calls_so_far();
  REQUIRE(result == std::vector<float>{10, 20, 30});
}

void start_afresh() {
  dry_run::reset();
  dry_run::on_launch("row_filter", [](const dry_run::Launch& launch) {
    for (int i = 0; i < 3; ++i)
      launch.argument<float*>(1)[i] =
          launch.argument<float*>(0)[i] * launch.variable<float>("taps")[0];
  });
}

/// What the job throws when one call fails; nothing if it gets the right result all the same.
std::optional<DriverError> with_failure(bool in_own_context, const std::string& function,
                                        CUresult result, std::size_t skip) {
  start_afresh();
  dry_run::fail(function, result, skip);
  try {
    Calls unused;
    main_job(in_own_context, unused);
  } catch (const DriverError& error) {
    return error;
  }
  return std::nullopt;
}

void fail_each_call(bool in_own_context, CUresult result) {
  // These are tried again: the first by a launch's slow path, the others to undo Gantry's changes.
  // A copy asks what its memory is only to find a quicker way.
  const std::set<std::string> retried{"cuCtxGetId", "cuCtxPopCurrent", "cuPointerGetAttributes",
                                      "cuThreadExchangeStreamCaptureMode"};
  CUcontext theirs = support::current_context();
  const std::size_t objects = dry_run::live_objects();
  start_afresh();
  Calls working;
  main_job(in_own_context, working);
  REQUIRE(working.at("cuLaunchKernel") == 1);

  for (const auto& [function, count] : calls_so_far()) {
    for (std::size_t skip = 0; skip < count; ++skip) {
      INFO("call " << skip << " of " << function);
      const auto error = with_failure(in_own_context, function, result, skip);
      CHECK((error || skip >= working.at(function) || retried.contains(function)));
      if (error) {
        CHECK(error->result() == result);
        CHECK(error->operation() == function);
        CHECK(std::string_view{error->where().file_name()} == __FILE__);
      }
      dry_run::reset();
      REQUIRE(dry_run::live_objects() == objects);
      REQUIRE(support::current_context() == theirs);
    }
  }
}

}  // namespace

TEST_CASE("Whichever driver call fails, nothing leaks and the context stack is kept", "[dry]") {
  support::start_driver();
  for (const bool in_own_context : {false, true}) {
    for (const CUresult result : {CUDA_ERROR_UNKNOWN, CUDA_ERROR_OUT_OF_MEMORY}) {
      fail_each_call(in_own_context, result);
      {
        const ContextScope scope{Context::primary(1)};
        fail_each_call(in_own_context, result);
      }
      CHECK(support::current_context() == nullptr);
    }
  }
}

TEST_CASE("A driver that failed to start is tried again", "[dry]") {
  dry_run::fail("cuInit", CUDA_ERROR_NO_DEVICE);
  CHECK(THROWN(DriverError, Context::primary(0)).result() == CUDA_ERROR_NO_DEVICE);
  CHECK_NOTHROW(Context::primary(0));
}
