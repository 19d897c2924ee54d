#include <algorithm>
#include <map>

#include <gantry/driver/device.hpp>

#include "commands/commands.hpp"
#include "driver/api.hpp"
#include "jit/cache/cache.hpp"
#include "jit/compilers/nvrtc.hpp"
#include "jit/compilers/toolkit.hpp"
#include "os/os.hpp"
#include "terminal.hpp"

namespace gantry::program {
namespace {

namespace os = detail::os;
using detail::cuda_version_text;
using detail::str_format;

class Doctor {
 public:
  Status examine() {
    print("gantry " GANTRY_VERSION "\n");
    section("Driver", &Doctor::examine_driver);
    section("NVRTC", &Doctor::examine_compiler);
    section("CUDA runtimes", &Doctor::examine_runtimes);
    section("Compile cache", &Doctor::examine_cache);
    heading("Findings");
    for (const std::string& finding : findings_)
      print(str_format("  {} {}\n", styled(Style::yellow, "*"), finding));
    if (findings_.empty()) print("  none\n");
    return findings_.empty() ? Status::fine : Status::finding;
  }

 private:
  static void heading(std::string_view title) {
    print(str_format("\n{}\n", styled(Style::bold, title)));
  }
  static void fact(std::string_view name, std::string_view value) {
    print(str_format("  {:<21}{}\n", name, one_line(value)));
  }

  void section(std::string_view title, void (Doctor::*part)()) {
    heading(title);
    try {
      (this->*part)();
    } catch (const Error& error) {
      print("  not usable\n");
      std::string lines;
      for (const char c : std::string_view{error.what()})
        lines += c == '\n' ? std::string("\n  ") : one_line({&c, 1});
      findings_.push_back(lines);
    }
  }

  void examine_driver() {
    const DriverInfo info = driver_info({});
    driver_version_ = info.version;
    fact("library", os::real_path(info.path));
    fact("supports", "CUDA " + cuda_version_text(info.version));
    if (info.dry_run)
      findings_.emplace_back("GANTRY_DRIVER selects the dry-run driver, which runs no kernel");
    for (int ordinal = 0; ordinal < Device::count({}); ++ordinal) examine_device({ordinal, {}});
  }

  void examine_device(Device device) {
    const auto get = [&](CUdevice_attribute attribute) { return device.attribute(attribute, {}); };
    const auto yes = [&](CUdevice_attribute attribute) {
      return get(attribute) != 0 ? "yes" : "no";
    };
    architectures_.push_back(device.arch({}));
    heading(str_format("Device {}: {}", device.ordinal(), device.name({})));
    fact("architecture", architectures_.back().name());
    fact("memory", str_format("{} MiB, {} KiB of it constant", device.total_memory({}) >> 20U,
                              get(CU_DEVICE_ATTRIBUTE_TOTAL_CONSTANT_MEMORY) / 1024));
    fact("multiprocessors",
         str_format("{}, of {} threads each", get(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT),
                    get(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR)));
    fact("warp", str_format("{} threads", get(CU_DEVICE_ATTRIBUTE_WARP_SIZE)));
    fact("largest grid", str_format("{} x {} x {}", get(CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X),
                                    get(CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y),
                                    get(CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z)));
    fact("largest block", str_format("{} x {} x {}, with {} threads and {} registers",
                                     get(CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X),
                                     get(CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y),
                                     get(CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z),
                                     get(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK),
                                     get(CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_BLOCK)));
    fact("shared memory", str_format("{} bytes a block, or {} when opted in",
                                     get(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK),
                                     get(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN)));
    fact("managed memory", yes(CU_DEVICE_ATTRIBUTE_MANAGED_MEMORY));
    fact("cooperative launch", yes(CU_DEVICE_ATTRIBUTE_COOPERATIVE_LAUNCH));
    fact("clusters", yes(CU_DEVICE_ATTRIBUTE_CLUSTER_LAUNCH));
    fact("kernel time limit", yes(CU_DEVICE_ATTRIBUTE_KERNEL_EXEC_TIMEOUT));
    if (get(CU_DEVICE_ATTRIBUTE_COMPUTE_MODE) == CU_COMPUTEMODE_PROHIBITED) {
      findings_.push_back(
          str_format("the compute mode of device {} allows no context", device.ordinal()));
    }
  }

  void examine_compiler() {
    const detail::Nvrtc& nvrtc =
        architectures_.empty()
            ? detail::nvrtc(detail::toolkit({}), {})
            : detail::choose_nvrtc(architectures_.front(), Format::cubin, driver_version_, {});
    const detail::Toolkit& toolkit = nvrtc.toolkit;
    fact("library", toolkit.library);
    const int version = nvrtc.version;
    fact("version", cuda_version_text(version));
    const std::vector<int>& numbers = nvrtc.architectures;
    if (!numbers.empty())
      fact("architectures", str_format("sm_{} to sm_{}", numbers.front(), numbers.back()));
    fact("headers",
         toolkit.include_paths.empty() ? "none" : detail::join(toolkit.include_paths, ", "));

    if (toolkit.include_paths.empty()) {
      findings_.emplace_back(
          "the toolkit's headers are not beside NVRTC, so cuda_fp16.h and CUB need an include "
          "path; or set CUDA_HOME");
    }
    if (driver_version_ != 0 && version > driver_version_) {
      findings_.push_back(str_format(
          "NVRTC {} is newer than the driver, which supports CUDA {}: the driver will refuse "
          "its {}; update the driver, or set GANTRY_NVRTC",
          cuda_version_text(version), cuda_version_text(driver_version_),
          version / 1000 == driver_version_ / 1000 ? "PTX, though not its cubins"
                                                   : "PTX and its cubins"));
    }
    for (const Arch arch : architectures_) {
      if (numbers.empty() || std::ranges::count(numbers, arch.number) != 0) continue;
      findings_.push_back(
          str_format("NVRTC {} has no {}{}", cuda_version_text(version), arch.name(),
                     arch.number > numbers.front() ? ", so that device gets PTX for an earlier one"
                                                   : "; use an older NVRTC"));
    }
  }

  void examine_runtimes() {
    std::map<std::string, std::string> by_version;
    for (const std::string& folder : detail::cuda_library_folders()) {
      for (const std::string& found :
           os::glob(str_format("{}/{}", folder, os::library_name("cudart", "*")))) {
        const std::string path = os::real_path(found);
        if (!path.empty()) by_version.try_emplace(std::string(os::file_name(path)), path);
      }
    }
    for (const auto& [name, path] : by_version) print(str_format("  {}\n", one_line(path)));
    if (by_version.empty()) print("  none, and Gantry needs none\n");
    if (by_version.size() > 1) {
      findings_.push_back(str_format(
          "{} CUDA runtimes can be found. Gantry uses none, but the other libraries of a "
          "program may each load another",
          by_version.size()));
    }
  }

  void examine_cache() {
    const detail::Cache cache;
    fact("folder", cache.capacity() == 0 ? "none: " + cache.obstacle() : cache.folder());
    if (cache.capacity() != 0 && !cache.obstacle().empty())
      findings_.push_back("the compile cache is not in use: " + one_line(cache.obstacle()));
  }

  int driver_version_ = 0;
  std::vector<Arch> architectures_;
  std::vector<std::string> findings_;
};

}  // namespace

Status doctor() { return Doctor{}.examine(); }

}  // namespace gantry::program
