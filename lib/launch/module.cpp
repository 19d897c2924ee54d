#include <algorithm>
#include <map>
#include <mutex>

#include <gantry/launch/module.hpp>

#include "check/lookup.hpp"
#include "detail/format.hpp"
#include "driver/memory/texture_state.hpp"
#include "launch/checked.hpp"
#include "launch/function_state.hpp"
#include "launch/loader.hpp"

namespace gantry {
namespace detail {

/// The driver loads one fatbin at a time. Of several, each is loaded when something in it is bound.
class ModuleState final : public Resource {
 public:
  ModuleState(const Context& in, const Image& from, Where where) : context(in), image(from) {
    const Arch arch = state_of(context, where).arch;
    const std::vector<std::size_t> best =
        Access::state(image).require("image", where).best_entries_for(arch);
    for (const std::size_t entry : best) {
      if (best.size() == 1 || declares_anything(entry, where)) parts_.push_back({entry, nullptr});
    }
    if (parts_.empty()) parts_.push_back({best.empty() ? 0 : best.front(), nullptr});
    if (parts_.size() == 1) load(parts_.front(), where);
  }

  [[nodiscard]] const ImageState& contents() const { return *Access::state(image); }

  /// `find` looks among the entries that are or would be loaded, and returns something with an
  /// `entry`. That is loaded; if the driver took another in its place, `find` looks again.
  template <class Find>
  auto locate(Find find, Where where) const {
    const std::scoped_lock lock{mutex_};
    for (;;) {
      std::vector<std::size_t> entries;
      entries.reserve(parts_.size());
      for (const Part& part : parts_) entries.push_back(part.entry);
      auto found = find(entries);
      Part& part = *std::ranges::find(parts_, found.entry, &Part::entry);
      if (!part.loaded) load(part, where);
      if (part.entry == found.entry) return std::pair{std::move(found), part.loaded->native};
    }
  }

  struct Part {
    std::size_t entry;
    std::shared_ptr<const InContext<CUmodule>> loaded;
  };

  [[nodiscard]] const Part& only_part(Where where) const {
    if (parts_.size() == 1) return parts_.front();
    throw ArgumentError(
        str_format("{} holds {} fatbins for this device, and each is a CUmodule of its own",
                   image.name(), parts_.size()),
        where);
  }

  /// Until the reference is bound again.
  void keep_bound(std::string_view name, const Reference& texture) const {
    const std::scoped_lock lock{mutex_};
    textures_.insert_or_assign(std::string(name), texture);
  }

  Context context;
  Image image;

 private:
  /// The linker leaves an empty fatbin in most executables.
  [[nodiscard]] bool declares_anything(std::size_t entry, Where where) const {
    const ImageState::Names& names = contents().names(entry, where);
    return !names.kernels.empty() || !names.variables.empty();
  }

  void load(Part& part, Where where) const {
    const Operation call{state_of(context), "loading", image.name(), where};
    const auto owner = make_owner(
        InContext<CUmodule>{context, nullptr},
        [&api = call.api](CUmodule native) { api.cuModuleUnload.retry_cleanup(native); });
    part = {
        load_best_entry(call, contents(), contents().payloads()[part.entry].fatbin, owner->native),
        owner};
  }

  mutable std::mutex mutex_;
  mutable std::map<std::string, Reference> textures_;
  mutable std::vector<Part> parts_;
};

namespace {

struct VariableState : Region {
  Module module;
  std::string own_name;
};

/// `choose` picks one of the kernels that the name may mean, or throws.
template <class Choose>
Function load_function(const Module& module, std::string_view name, Choose choose, Where where) {
  const ModuleState& state = Access::state(module).require("module", where);
  const ImageState& image = state.contents();
  const auto [evidence, loaded] = state.locate(
      [&](Entries entries) -> Evidence {
        const auto candidates = distinct_kernels(image, find_builds(image, entries, name, where));
        if (candidates.empty())
          throw SignatureError(kernel_not_found(image, entries, name, where), where);
        return choose(candidates);
      },
      where);
  const std::string symbol{evidence.kernel->name};
  const Operation call{state_of(state.context), "binding", symbol, where};
  CUfunction native = nullptr;
  call(call.api.cuModuleGetFunction, &native, loaded, symbol.c_str());
  const auto function = std::make_shared<const FunctionState>(
      call.context, native, evidence, std::make_shared<Module>(module), where);
  function->context_handle = state.context;
  function->module = {loaded, &image.entry(evidence.entry, where),
                      image.code(evidence.entry, where)};
  const auto& variables = function->module.entry->variables;
  // A graph would keep what a texture reference was bound to when it was built.
  function->may_use_references =
      std::ranges::count(variables, Space::reference, &VariableInfo::space) != 0;
  function->uses_dynamic_shared =
      is_checking() &&
      uses_dynamic_shared(image.code(evidence.entry, where), evidence.kernel->body);
  return Access::make<Function>(handle_to(function));
}

}  // namespace
}  // namespace detail

Module::Module(const Context& context, const Image& image, Where where)
    : state_(
          detail::handle_to(std::make_shared<const detail::ModuleState>(context, image, where))) {}

detail::Binding Module::bind(std::string_view name, detail::Signature signature,
                             Where where) const {
  std::optional<Report> report;
  const auto by_signature = [&](const std::vector<detail::Evidence>& candidates) {
    const detail::Choice choice = detail::choose_kernel(candidates, name, signature, host_abi);
    report = detail::enforce(choice.report, where);
    return *choice.evidence;
  };
  const Function function = detail::load_function(*this, name, by_signature, where);
  detail::Access::state(function)->bound = signature;
  return {function, report.value()};  // NOLINT(bugprone-unchecked-optional-access)
}

Function Module::function(std::string_view name, Where where) const {
  const auto the_only = [&](const std::vector<detail::Evidence>& candidates) {
    if (candidates.size() == 1) return candidates.front();
    throw SignatureError(detail::kernel_ambiguous(candidates, name), where);
  };
  return detail::load_function(*this, name, the_only, where);
}

detail::Shared<const detail::Region> Module::locate(std::string_view name, Space space,
                                                    const detail::Type& type,
                                                    std::size_t element_size, Where where) const {
  const auto [found, loaded] =
      state_.require("module", where)
          .locate(
              [&](detail::Entries entries) {
                return detail::find_variable(state_->contents(), entries, name, space, type, where);
              },
              where);
  const detail::Operation call{detail::state_of(context()), "binding", name, where};
  CUdeviceptr address = 0;
  call(call.api.cuModuleGetGlobal, &address, nullptr, loaded,
       std::string(found.info->name).c_str());
  const auto variable = std::make_shared<detail::VariableState>(
      detail::VariableState{{.context = &call.context,
                             .address = address,
                             .element_size = element_size,
                             .width = found.info->size / element_size},
                            *this,
                            std::string(name)});
  variable->name = variable->own_name;
  state_->add_range(address, found.info->size);
  return {variable};
}

void Module::bind_texture(std::string_view name, const Texture& texture, Where where) const {
  const detail::Type any{};
  const auto [found, loaded] =
      state_.require("module", where)
          .locate(
              [&](detail::Entries entries) {
                return detail::find_variable(state_->contents(), entries, name, Space::reference,
                                             any, where);
              },
              where);
  const auto& handle = detail::Access::state(texture);
  const detail::Operation call{detail::state_of(context()), "binding the texture reference", name,
                               where};
  bind_reference(call, loaded, std::string(found.info->name), handle.require("texture", where));
  state_->keep_bound(found.info->name, handle.share());
}

CUmodule Module::native(Where where) const {
  return state_.require("module", where).only_part(where).loaded->native;
}

const Context& Module::context() const noexcept {
  static const Context none;
  return *this ? state_->context : none;
}

const Image& Module::image() const noexcept {
  static const Image none;
  return *this ? state_->image : none;
}

const ImageEntry& Module::entry(Where where) const {
  return image().entry(state_.require("module", where).only_part(where).entry, where);
}

}  // namespace gantry
