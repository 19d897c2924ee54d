// Gantry's compile against plain NVRTC, on a cub::BlockReduce kernel: medians of interleaved runs.
// Each run is a process of its own, forked before either has touched NVRTC.

#include <cstdio>
#include <filesystem>
#include <functional>

#include <sys/wait.h>
#include <unistd.h>

#include <gantry/gantry.hpp>

#include "jit/compilers/nvrtc.hpp"
#include "os/process.hpp"
#include "timing.hpp"

namespace {

constexpr int rounds = 9;

gantry::CompileOptions options_for(int threads) {
  return {.arch = {90}, .instantiations = {gantry::instantiation<float>("block_sum", threads)}};
}

double in_new_process(const std::function<double()>& measure) {
  int ends[2];
  double taken = -1;
  if (pipe(ends) != 0) throw std::runtime_error("no pipe");
  if (fork() == 0) {
    taken = measure();
    std::exit(write(ends[1], &taken, sizeof taken) > 0 ? 0 : 1);
  }
  close(ends[1]);
  if (read(ends[0], &taken, sizeof taken) <= 0) throw std::runtime_error("a run failed");
  close(ends[0]);
  wait(nullptr);
  return taken;
}

/// Only nvrtcCreateProgram to nvrtcGetCUBIN is timed, not the loading of the library.
double plain_nvrtc(const gantry::Source& source) {
  const auto& nvrtc = gantry::detail::nvrtc(gantry::detail::toolkit({}), {});
  gantry::detail::Invocation call{.source = source,
                                  .flags = {"--gpu-architecture=sm_90"},
                                  .expressions = options_for(256).instantiations};
  for (const std::string& folder : nvrtc.toolkit.include_paths) call.flags.push_back("-I" + folder);
  return seconds([&] {
    if (!invoke(nvrtc, call, {}).ok) throw std::runtime_error("the kernel does not compile");
  });
}

struct Path {
  const char* name;
  std::function<double()> measure;
  std::vector<double> samples = {};
};

/// Each round runs the paths in order, on a cache that starts empty. The first is the baseline.
void compare(std::vector<Path>& paths, const std::filesystem::path& cache) {
  for (int round = 0; round < rounds; ++round) {
    for (Path& path : paths) path.samples.push_back(in_new_process(path.measure));
    std::filesystem::remove_all(cache);
  }
  for (const Path& path : paths) {
    const double ratio = median_ratio(path.samples, paths[0].samples);
    std::printf("  %-36s %7.1f ms  %6.3f x the time, %6.1f x the speed\n", path.name,
                median(path.samples) * 1e3, ratio, 1 / ratio);
  }
  static_cast<void>(std::fflush(stdout));  // or each later child would print it again
}

void run() {
  const auto source = gantry::Source::from_file(KERNEL_FILE);
  const auto cache =
      std::filesystem::temp_directory_path() / ("gantry-bench-" + std::to_string(getpid()));
  setenv("GANTRY_CACHE_DIR", cache.c_str(), 1);
  unsetenv("GANTRY_CACHE_SIZE");
  const auto variant = [&](int threads) {
    return seconds([&] { gantry::compile(source, options_for(threads)); });
  };

  std::vector<Path> paths{
      {"plain NVRTC", [&] { return plain_nvrtc(source); }},
      {"cold, with evidence", [&] { return variant(256); }},
      {"a hit in a new process", [&] { return variant(256); }},
      {"second variant, which precompiles", [&] { return variant(32), variant(64); }},
      {"each later variant", [&] { return variant(96), variant(128), variant(160); }}};
  compare(paths, cache);

  const std::string exported = cache / "exported";
  const auto program = [](const std::vector<std::string>& command) {
    return seconds([&] {
      if (!gantry::detail::os::output_of(command)) throw std::runtime_error("the program failed");
    });
  };
  const auto compile = [&] {
    return program({PROGRAM, "compile", KERNEL_FILE, "--arch=sm_90", "-o", "/dev/null",
                    "--instantiate=" + options_for(256).instantiations.front()});
  };
  std::vector<Path> commands{{"gantry compile, cold", compile},
                             {"gantry compile, a hit", compile},
                             {"gantry compile, a hit in an export", [&] {
                                program({PROGRAM, "cache", "export", exported});
                                program({PROGRAM, "cache", "clear"});
                                setenv("GANTRY_CACHE_PATH", exported.c_str(), 1);
                                return compile();
                              }}};
  compare(commands, cache);
}

}  // namespace

int main() try { run(); } catch (const std::exception& error) {
  std::puts(error.what());
  return 1;
}
