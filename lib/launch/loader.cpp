#include "launch/loader.hpp"

#include <algorithm>
#include <exception>
#include <utility>

#include "check/symbols/names.hpp"
#include "detail/format.hpp"
#include "image/elf.hpp"
#include "image/linkage.hpp"
#include "image/readers.hpp"

namespace gantry::detail {
namespace {

/// "helper(int) and the device runtime"; empty if the code needs no other.
std::string missing_from(std::string_view code, Format format) {
  std::vector<std::string> names;
  if (format == Format::ptx && code.find(".extern") == std::string_view::npos) return "";
  for (const LinkSymbol& symbol : link_symbols(code, format)) {
    if (symbol.is_defined) continue;
    const std::string name = is_in_device_runtime(symbol.name)
                                 ? "the device runtime (cudadevrt)"
                                 : source_name(symbol.name).declaration();
    if (std::ranges::count(names, name) == 0 && names.size() < 8) names.push_back(name);
  }
  return names.empty() ? "" : listed(names);
}

/// What the driver would reject with less to say.
void refuse_unloadable(const Operation& call, const ImageState& image, std::size_t index) {
  const ImageEntry& entry = image.entry(index, call.where);
  const auto refuse = [&](CUresult result, std::string_view reason) {
    throw DriverError(str_format("{}: {}", call.purpose(), reason), result,
                      call.api.cuModuleLoadDataEx.name, call.where);
  };
  if (entry.address_size == 32) {
    refuse(
        CUDA_ERROR_INVALID_IMAGE,
        str_format(
            "it is 32-bit code, and the driver for {} runs only 64-bit; compile it again with -m64",
            call.context.device_text));
  }
  if (const std::string missing = missing_from(image.code(index, call.where), entry.format);
      !missing.empty()) {
    refuse(entry.format == Format::ptx ? CUDA_ERROR_INVALID_PTX : CUDA_ERROR_INVALID_IMAGE,
           str_format("it is not linked, and lacks {}; link it with gantry::link or gantry link",
                      missing));
  }
  const std::size_t limit = parameter_limit_of(entry);
  for (const KernelInfo& kernel : entry.kernels) {
    if (std::ranges::count(kernel.parameters, DeclaredKind::reference, &ParameterInfo::kind) != 0) {
      refuse(CUDA_ERROR_INVALID_IMAGE,
             str_format(
                 "{} has a texture, sampler or surface reference as a parameter, which CUDA does "
                 "not support; pass a texture object",
                 source_name(kernel.name).name));
    }
    const std::size_t total = placement_of(kernel, 0).size;
    if (entry.format != Format::ptx || total <= limit) continue;
    refuse(CUDA_ERROR_INVALID_PTX,
           str_format("in {}, {}", source_name(kernel.name).name, too_many_bytes(total, limit)));
  }
}

std::string indented(std::string_view log) {
  log = log.substr(0, log.find_last_not_of("\n ") + 1);
  std::string lines = "\n    ";
  for (const char c : log) lines += c == '\n' ? std::string("\n    ") : std::string(1, c);
  return lines;
}

void load_entry(const Operation& call, const ImageState& image, std::size_t index,
                CUmodule& module) {
  refuse_unloadable(call, image, index);
  std::string log(16384, '\0');
  CUjit_option options[] = {CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
  void* values[] = {log.data(), reinterpret_cast<void*>(log.size() - 1)};
  CUmodule loaded = nullptr;
  const CUresult result = call.api.cuModuleLoadDataEx(
      &loaded, image.code(index, call.where).c_str(), 2, options, values);
  if (result == CUDA_SUCCESS) {
    module = loaded;
    return;
  }

  const int version = image.entry(index, call.where).ptx_version;
  std::string more = str_format(
      "it is {}{}; {} is {}, with a driver for CUDA {}", image.summary(index),
      version != 0 ? str_format(" of version {}.{}", version / 10, version % 10) : "",
      call.context.device_text, call.context.arch.name(), cuda_version_text(call.api.info.version));
  if (result == CUDA_ERROR_UNSUPPORTED_PTX_VERSION) {
    more += "\n  update the driver, compile with an older toolkit, or ship a cubin";
  }
  if (log.front() != '\0')
    more += "\n  the driver's log:" + indented(log.substr(0, log.find('\0')));
  call.fail(result, call.api.cuModuleLoadDataEx.name, more);
}

bool is_fault_of_the_code(CUresult result) {
  return result == CUDA_ERROR_NO_BINARY_FOR_GPU || result == CUDA_ERROR_INVALID_IMAGE ||
         result == CUDA_ERROR_INVALID_SOURCE || result == CUDA_ERROR_INVALID_PTX ||
         result == CUDA_ERROR_UNSUPPORTED_PTX_VERSION;
}

/// The driver loads a cubin only when something in it is first needed, and may refuse it then.
/// That is too late to turn to another entry, or to say why, so this needs a kernel of it at once.
void load_eagerly(const Operation& call, const ImageState& image, std::size_t index,
                  bool has_fallback, CUmodule& module) {
  const ImageEntry& entry = image.entry(index, call.where);
  if (entry.format != Format::cubin || entry.kernels.empty()) return;
  const bool is_relocatable = ElfFile{image.code(index, call.where)}.is_relocatable();
  if (!has_fallback && !is_relocatable) return;
  CUfunction function = nullptr;
  const char* failed = call.api.cuModuleGetFunction.name;
  CUresult result = call.api.cuModuleGetFunction(&function, module,
                                                 std::string(entry.kernels.front().name).c_str());
  if (result == CUDA_SUCCESS && call.api.cuFuncLoad) {
    failed = call.api.cuFuncLoad.name;
    result = call.api.cuFuncLoad(function);
  }
  if (!is_fault_of_the_code(result)) return;
  call.api.cuModuleUnload.retry_cleanup(std::exchange(module, nullptr));
  call.fail(result, failed,
            is_relocatable ? "it is not linked; link it with gantry::link or gantry link" : "");
}

}  // namespace

std::size_t load_best_entry(const Operation& call, const ImageState& image, std::size_t fatbin,
                            CUmodule& module) {
  const Arch arch = call.context.arch;
  std::exception_ptr first_failure;
  std::vector<std::size_t> usable = image.entries_for(arch);
  std::erase_if(usable,
                [&](std::size_t index) { return image.payloads()[index].fatbin != fatbin; });
  for (const std::size_t index : usable) {
    try {
      load_entry(call, image, index, module);
      load_eagerly(call, image, index, index != usable.back(), module);
      return index;
    } catch (const DriverError& error) {
      if (!is_fault_of_the_code(error.result())) throw;
      if (!first_failure) first_failure = std::current_exception();
    }
  }
  if (first_failure) std::rethrow_exception(first_failure);
  throw DriverError(
      str_format("{}: it holds {}, but {} is {}; compile it for {}, or to PTX for that or an "
                 "earlier architecture",
                 call.purpose(), image.summary(), call.context.device_text, arch.name(),
                 arch.name()),
      CUDA_ERROR_NO_BINARY_FOR_GPU, call.api.cuModuleLoadDataEx.name, call.where);
}

}  // namespace gantry::detail
