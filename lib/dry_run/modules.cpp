#include <algorithm>
#include <cstdio>
#include <cstring>

#include "dry_run/captures.hpp"
#include "dry_run/queues.hpp"
#include "dry_run/values.hpp"
#include "image/image_state.hpp"
#include "image/readers.hpp"
#include "os/files.hpp"
#include "os/os.hpp"

using namespace gantry;
using namespace gantry::dry_run;

namespace {

CUmodule load(const void* code, std::span<char> log) {
  dry_run::Context& context = usable_context().root();
  require(code != nullptr);
  const std::string_view bytes = detail::extent_of_image(code);
  try {
    const Image image = Image::from_memory(bytes, "<module>", {});
    const auto usable = detail::Access::state(image)->entries_for(driver_state().arch);
    require(!usable.empty(), CUDA_ERROR_NO_BINARY_FOR_GPU);
    dry_run::Module module{&context, image, &image.entry(usable.front(), {})};
    require(module.entry->address_size != 32, CUDA_ERROR_INVALID_PTX);
    for (const VariableInfo& variable : module.entry->variables) {
      initialise(variable, module.entry->format,
                 module.variables.emplace_back(allocate_storage(variable.size)).get());
    }
    module.buffer_id = ++driver_state().last_buffer_id;
    return driver_state().modules.add(std::move(module));
  } catch (const ImageError& error) {
    static_cast<void>(std::snprintf(log.data(), log.size(), "%s", error.what()));
    throw DriverFailure{error.line() != 0 ? CUDA_ERROR_INVALID_PTX : CUDA_ERROR_INVALID_IMAGE};
  }
}

void unload(CUmodule module) {
  driver_state().modules.remove(module);
  std::erase_if(driver_state().functions.live,
                [&](const auto& entry) { return entry.second->module == module; });
}

CUfunction function_in(CUmodule module, const char* name) {
  const std::vector<KernelInfo>& kernels = driver_state().modules.at(module)->entry->kernels;
  const auto kernel = std::ranges::find(kernels, name, &KernelInfo::name);
  require(kernel != kernels.end(), CUDA_ERROR_NOT_FOUND);
  const auto& live = driver_state().functions.live;
  const auto known =
      std::ranges::find(live, &*kernel, [](const auto& entry) { return entry.second->info; });
  return known != live.end() ? known->first
                             : driver_state().functions.add({module, &*kernel, name});
}

}  // namespace

CUresult cuModuleLoadData(CUmodule* module, const void* image) {
  return enter(__func__, [&] { *module = load(image, {}); });
}

CUresult cuModuleLoadFatBinary(CUmodule* module, const void* image) {
  return enter(__func__, [&] { *module = load(image, {}); });
}

CUresult cuModuleLoad(CUmodule* module, const char* path) {
  return enter(__func__, [&] {
    require(detail::os::stamp(path).has_value(), CUDA_ERROR_FILE_NOT_FOUND);
    *module = load(detail::os::read_file(path).append(64, '\0').c_str(), {});
  });
}

CUresult cuModuleLoadDataEx(CUmodule* module, const void* image, unsigned count,
                            CUjit_option* options, void** values) {
  return enter(__func__, [&] {
    char* log = nullptr;
    std::size_t size = 0;
    for (unsigned i = 0; i < count; ++i) {
      if (options[i] == CU_JIT_ERROR_LOG_BUFFER) log = static_cast<char*>(values[i]);
      if (options[i] == CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES)
        size = reinterpret_cast<std::size_t>(values[i]);
    }
    *module = load(image, {log, log != nullptr ? size : 0});
  });
}

CUresult cuModuleUnload(CUmodule module) {
  return enter(__func__, [&] {
    note_unsafe_call();
    wait();
    unload(module);
  });
}

CUresult cuModuleGetFunction(CUfunction* function, CUmodule module, const char* name) {
  return enter(__func__, [&] { *function = function_in(module, name); });
}

CUresult cuModuleGetGlobal(CUdeviceptr* address, size_t* size, CUmodule handle, const char* name) {
  return enter(__func__, [&] {
    const dry_run::Module& module = *driver_state().modules.at(handle);
    const std::vector<VariableInfo>& variables = module.entry->variables;
    const auto variable = std::ranges::find(variables, name, &VariableInfo::name);
    require(variable != variables.end() && variable->space <= Space::global, CUDA_ERROR_NOT_FOUND);
    const auto& storage = module.variables[static_cast<std::size_t>(variable - variables.begin())];
    if (address != nullptr) *address = reinterpret_cast<CUdeviceptr>(storage.get());
    if (size != nullptr) *size = variable->size;
  });
}

// A library is loaded into a context when one of its kernels is first needed there.

CUresult cuLibraryLoadData(CUlibrary* library, const void* image, CUjit_option* /*jit_options*/,
                           void** /*jit_values*/, unsigned /*jit_count*/,
                           CUlibraryOption* /*options*/, void** /*values*/, unsigned /*count*/) {
  return enter(__func__, [&] {
    require(image != nullptr);
    *library = driver_state().libraries.add(
        {std::string(detail::extent_of_image(image)).append(64, '\0')});
  });
}

CUresult cuLibraryUnload(CUlibrary library) {
  return enter(__func__, [&] {
    finish_queued_work();
    for (const auto& [handle, context] : driver_state().contexts.live) {
      if (const auto loaded = driver_state().libraries.at(library)->modules.extract(context->id))
        unload(loaded.mapped());
    }
    driver_state().libraries.remove(library);
    std::erase_if(driver_state().kernels.live,
                  [&](const auto& entry) { return entry.second->library == library; });
  });
}

CUresult cuLibraryGetKernel(CUkernel* kernel, CUlibrary library, const char* name) {
  return enter(__func__, [&] {
    static_cast<void>(driver_state().libraries.at(library));
    *kernel = driver_state().kernels.add({library, name});
  });
}

CUresult cuKernelGetFunction(CUfunction* function, CUkernel handle) {
  return enter(__func__, [&] {
    const LibraryKernel& kernel = *driver_state().kernels.at(handle);
    Library& library = *driver_state().libraries.at(kernel.library);
    const unsigned long long context = usable_context().root().id;
    if (!library.modules.contains(context))
      library.modules.emplace(context, load(library.image.c_str(), {}));
    *function = function_in(library.modules.at(context), kernel.name.c_str());
  });
}
