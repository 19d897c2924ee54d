#include <gantry/launch/module.hpp>

#include "check/lookup.hpp"
#include "launch/function_state.hpp"
#include "launch/loader.hpp"

namespace gantry {
namespace detail {

struct ModuleState {
  std::shared_ptr<const InContext<CUmodule>> loaded;
  Image image;
  std::size_t index;
  const ImageEntry& entry;

  [[nodiscard]] const ContextState& context() const { return state_of(loaded->context); }
  [[nodiscard]] const ImageState& contents() const { return *Access::state(image); }
};

namespace {

struct VariableState : Region {
  Module module;
  std::string own_name;
};

std::shared_ptr<const ModuleState> load(const Context& context, const Image& image, Where where) {
  const Operation call{state_of(context), "loading", image.name(), where};
  const auto loaded = make_owner<CUmodule>(context, call.api.cuModuleUnload);
  const std::size_t index = load_best_entry(call, *Access::state(image), loaded->native);
  return std::make_shared<const ModuleState>(
      ModuleState{loaded, image, index, image.entry(index, where)});
}

std::vector<Evidence> candidates_for(const ModuleState& module, std::string_view name,
                                     Where where) {
  std::vector<Evidence> candidates = find_kernels(module.contents(), module.index, name, where);
  if (!candidates.empty()) return candidates;
  throw SignatureError(kernel_not_found(module.contents(), module.index, name, where), where);
}

Function load_function(const Module& module, const Evidence& evidence, Where where) {
  const std::string symbol{evidence.kernel->name};
  const Operation call{state_of(module.context()), "binding", symbol, where};
  const RelaxedCapture relaxed{call.api};
  CUfunction native = nullptr;
  call(call.api.cuModuleGetFunction, &native, module.native(), symbol.c_str());
  return Access::make<Function>(std::make_shared<const FunctionState>(
      call.context, native, evidence, std::make_shared<Module>(module), where));
}

}  // namespace
}  // namespace detail

Module::Module(const Context& context, const Image& image, Where where)
    : state_(detail::load(context, image, where)) {}

detail::Binding Module::bind(std::string_view name, detail::Signature signature,
                             Where where) const {
  const auto candidates = detail::candidates_for(*state_, name, where);
  const auto [report, evidence] = detail::choose_kernel(candidates, name, signature, host_abi);
  detail::enforce(report, where);
  return {detail::load_function(*this, *evidence, where), report};
}

Function Module::function(std::string_view name, Where where) const {
  const auto candidates = detail::candidates_for(*state_, name, where);
  if (candidates.size() > 1)
    throw SignatureError(detail::kernel_ambiguous(candidates, name), where);
  return detail::load_function(*this, candidates.front(), where);
}

detail::Shared<const detail::Region> Module::locate(std::string_view name, Space space,
                                                    const detail::Type& type,
                                                    std::size_t element_size, Where where) const {
  const VariableInfo& info =
      detail::find_variable(state_->contents(), state_->index, name, space, type, where);
  const detail::Operation call{state_->context(), "binding", name, where};
  const detail::RelaxedCapture relaxed{call.api};
  CUdeviceptr address = 0;
  call(call.api.cuModuleGetGlobal, &address, nullptr, native(), std::string(info.name).c_str());
  const auto variable = std::make_shared<detail::VariableState>(
      detail::VariableState{{.context = &call.context,
                             .address = address,
                             .element_size = element_size,
                             .width = info.size / element_size},
                            *this,
                            std::string(name)});
  variable->name = variable->own_name;
  return {variable};
}

CUmodule Module::native() const noexcept { return state_->loaded->native; }

const Context& Module::context() const noexcept { return state_->loaded->context; }

const Image& Module::image() const noexcept { return state_->image; }

const ImageEntry& Module::entry() const noexcept { return state_->entry; }

}  // namespace gantry
