#include "legacy/registry.hpp"

#include <algorithm>

#include "check/lookup.hpp"
#include "driver/api.hpp"
#include "image/readers.hpp"

#define GANTRY_FIND(name, version) reinterpret_cast<PFN_##name##_v##version>(find_(#name, version))

namespace gantry::legacy {
namespace {

std::optional<KernelParameters> find_in(const Image& image, const char* symbol, Arch arch) {
  const detail::ImageState& state = *detail::Access::state(image);
  for (const detail::Evidence& build :
       find_builds(state, state.best_entries_for(arch), symbol, {})) {
    if (build.kernel->name == symbol)
      return KernelParameters{*build.kernel, build.ptx, arch.number};
  }
  return std::nullopt;
}

}  // namespace

template <class Read>
void Registry::note_module(CUmodule module, Read read) noexcept {
  note_unload(module);  // of one whose context was destroyed
  try {
    const Image image = read();
    const std::scoped_lock lock{mutex_};
    images_.emplace(module, image);
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the driver will tell the sizes
  }
}

void Registry::note_file(CUmodule module, const char* path) noexcept {
  note_module(module, [&] { return Image::from_file(path, {}); });
}

void Registry::note_image(CUmodule module, const void* image) noexcept {
  note_module(module,
              [&] { return Image::from_memory(detail::extent_of_image(image), "<module>", {}); });
}

void Registry::note_unload(CUmodule module) noexcept {
  const std::scoped_lock lock{mutex_};
  images_.erase(module);
  std::erase_if(functions_, [&](const auto& entry) { return entry.second.module == module; });
  last_ = nullptr;
}

void Registry::note_function(CUfunction function, CUmodule module, const char* name) noexcept try {
  const std::scoped_lock lock{mutex_};
  Entry& entry = functions_[function];
  if (entry.module == module) return;  // looked up again, which keeps its state
  entry = {.legacy_state = {}, .module = module};
  entry.legacy_state.learn(ask_driver(function));
  const auto image = images_.find(module);
  auto known = image != images_.end() ? find_in(image->second, name, current_arch()) : std::nullopt;

  // The driver may have chosen another entry, and has the last word on the layout.
  const auto place = [](const KernelParameters::Parameter& parameter) {
    return std::pair{parameter.offset, parameter.size};
  };
  const std::optional<KernelParameters>& told = entry.legacy_state.wanted;
  if (known && (!told || std::ranges::equal(known->parameters, told->parameters, {}, place, place)))
    entry.legacy_state.learn(std::move(known));
} catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): what the driver told stands
}

void Registry::note_modern_launch(CUfunction function) {
  const std::scoped_lock lock{mutex_};
  if (const auto found = functions_.find(function); found != functions_.end())
    found->second.legacy_state.clear();
}

void Registry::find_entry(CUfunction function) {
  const auto [entry, is_new] = functions_.try_emplace(function);
  last_function_ = function;
  last_ = &entry->second;
  if (is_new) refresh();
}

void Registry::refresh() {
  if (last_->module == nullptr) last_->legacy_state.learn(ask_driver(last_function_));
}

std::optional<KernelParameters> Registry::ask_driver(CUfunction function) const {
  const auto get_name = GANTRY_FIND(cuFuncGetName, 12030);
  const auto get_parameter = GANTRY_FIND(cuFuncGetParamInfo, 12040);
  const char* name = nullptr;
  if (get_name == nullptr || get_parameter == nullptr || get_name(&name, function) != CUDA_SUCCESS)
    return std::nullopt;
  KernelInfo kernel{.name = name};
  for (std::size_t offset = 0, size = 0;
       get_parameter(function, kernel.parameters.size(), &offset, &size) == CUDA_SUCCESS;) {
    kernel.parameters.push_back({.size = size, .offset = offset});
  }
  return KernelParameters{kernel, nullptr, 0};
}

Arch Registry::current_arch() const {
  const auto get_device = GANTRY_FIND(cuCtxGetDevice, 2000);
  const auto get = GANTRY_FIND(cuDeviceGetAttribute, 2000);
  CUdevice device = 0;
  int major = 0;
  int minor = 0;
  if (get_device == nullptr || get == nullptr || get_device(&device) != CUDA_SUCCESS) return {};
  get(&major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, device);
  get(&minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, device);
  return {(major * 10) + minor};
}

}  // namespace gantry::legacy
