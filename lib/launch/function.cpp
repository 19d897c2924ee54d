#include <algorithm>
#include <cstdio>
#include <cstring>
#include <map>
#include <mutex>
#include <utility>

#include "abi/packed.hpp"
#include "abi/spelling.hpp"
#include "check/symbols/names.hpp"
#include "detail/format.hpp"
#include "driver/operation.hpp"
#include "driver/recorder.hpp"
#include "image/kernel_code.hpp"
#include "image/readers.hpp"
#include "launch/function_state.hpp"

namespace gantry {
namespace detail {
namespace {

constexpr std::size_t usual_arguments = 64;

/// An array that is on the stack, unless a kernel has an unusual number of parameters.
template <class T>
class ShortArray {
 public:
  explicit ShortArray(std::size_t count) : heap_(count > local_.size() ? count : 0) {}
  T* data() { return heap_.empty() ? local_.data() : heap_.data(); }

 private:
  std::array<T, usual_arguments> local_;
  std::vector<T> heap_;
};

[[gnu::noinline]] void launch_any_arguments(const FunctionState& function, const QueueRef& queue,
                                            const LaunchConfig& config,
                                            std::span<const Argument> arguments, Where where) {
  ShortArray<const Type*> types{arguments.size()};
  ShortArray<const void*> values{arguments.size()};
  ShortArray<std::size_t> extents{arguments.size()};
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const auto& [type, bytes] = Access::state(arguments[i]);
    if (bytes.size() < type->size) refuse_empty("argument", where);
    types.data()[i] = type;
    values.data()[i] = bytes.data();
    std::uint64_t extent = 0;
    std::memcpy(&extent, bytes.data() + type->size, bytes.size() - type->size);
    extents.data()[i] =
        bytes.size() > type->size ? static_cast<std::size_t>(extent) : unknown_extent;
  }
  const Signature signature = function.require({types.data(), arguments.size()}, where);
  if (Recorder* batch = Recorder::of(queue))
    return batch->launch(function, signature, config, values.data(), extents.data(), where);
  launch_as(function, signature, queue, config, values.data(), where);
}

std::atomic<std::uint64_t> last_function_id{0};

ArgumentBlock block_of(const KernelInfo& kernel) {
  const Placement placement = placement_of(kernel, 0);
  ArgumentBlock block{.slots = {},
                      .size = placement.size,
                      .is_the_kernels = placement.exact && placement.size != 0};
  for (const ParameterInfo& parameter : kernel.parameters) {
    if (parameter.size == 0) continue;
    block.slots.push_back({static_cast<std::uint32_t>(placement.offsets[block.slots.size()]),
                           static_cast<std::uint32_t>(parameter.size)});
    block.size = std::max<std::size_t>(block.size, block.slots.back().offset + parameter.size);
  }
  return block;
}

}  // namespace

FunctionState::FunctionState(const ContextState& in, CUfunction function, Evidence known,
                             std::shared_ptr<const void> keep_alive, Where where)
    : context(in),
      native(function),
      evidence(std::move(known)),
      name(source_name(evidence.kernel->name).name),
      logged_name(in.services.launches.intern(name)),
      id(++last_function_id),
      block(block_of(*evidence.kernel)),
      owner(std::move(keep_alive)) {
  const Operation call{context, "binding", name, where};
  // Loading is lazy, and would otherwise stall the first launch, or fail there.
  if (call.api.cuFuncLoad) call(call.api.cuFuncLoad, native);
  const auto get = [&](CUfunction_attribute attribute) {
    int value = 0;
    call(call.api.cuFuncGetAttribute, &value, attribute, native);
    return static_cast<unsigned>(value);
  };
  max_threads = get(CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK);
  registers = get(CU_FUNC_ATTRIBUTE_NUM_REGS);
  static_shared_bytes = get(CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES);
  local_bytes = get(CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES);
  dynamic_shared_limit = get(CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES);
  // The attribute is the virtual architecture that the code was built for, in a cubin too.
  is_built_for_overlap = context.arch.number >= 90 && get(CU_FUNC_ATTRIBUTE_PTX_VERSION) >= 90;
  fast_path = fast_path_of(*this);
}

FunctionState::~FunctionState() {
  for (const Accepted* node = accepted_.load(); node != nullptr;)
    delete std::exchange(node, node->next);
}

bool FunctionState::find_dependency_wait() const {
  const bool may_wait = is_built_for_overlap &&
                        (module.entry == nullptr ||
                         may_wait_for_dependencies(*module.entry, module.code, *evidence.kernel));
  overlap_ = may_wait ? 1 : 0;
  return may_wait;
}

Signature FunctionState::require(Signature signature, Where where) const {
  for (const Accepted* node = accepted_.load(); node != nullptr; node = node->next) {
    if (std::ranges::equal(node->types, signature)) return node->types;
  }
  enforce(compare(signature, host_abi, evidence), where);
  auto* node = new Accepted{{signature.begin(), signature.end()}, accepted_.load()};
  while (!accepted_.compare_exchange_weak(node->next, node)) {
  }
  return node->types;
}

const Report& enforce(const Report& report, Where where) {
  if (!report.ok()) throw SignatureError(report, where);
  if (!report.clean() && is_checking()) {
    static_cast<void>(std::fprintf(stderr, "gantry: %s\n", SignatureError(report, where).what()));
  }
  return report;
}

Binding bind(const Function& function, Signature signature, Where where) {
  Access::state(function)->bound = signature;
  return {function,
          enforce(compare(signature, host_abi, Access::state(function)->evidence), where)};
}

}  // namespace detail

void Function::operator()(QueueRef stream, const LaunchConfig& config,
                          std::span<const Argument> arguments, Where where) const {
  const detail::FunctionState& function = state_.require("kernel", where);
  // The usual launch has the types of the last, and needs no more than its arguments' addresses.
  const detail::Signature last = function.last_accepted();
  std::array<const void*, detail::usual_arguments> values;
  bool is_common_shape = arguments.size() == last.size() && last.size() <= values.size() &&
                         last.data() != nullptr && detail::is_plain(config) &&
                         function.fast_path.max_threads != 0 &&
                         detail::Recorder::of(stream) == nullptr;
  for (std::size_t i = 0; is_common_shape && i < last.size(); ++i) {
    const auto& [type, bytes] = detail::Access::state(arguments[i]);
    is_common_shape = type == last[i] && !bytes.empty();
    values[i] = bytes.data();
  }
  if (!is_common_shape) [[unlikely]]
    return detail::launch_any_arguments(function, stream, config, arguments, where);
  detail::launch_plain(function, {detail::Access::state(stream).stream, config.grid, config.block,
                                  config.shared_bytes, values.data(), where});
}

void Function::operator()(QueueRef stream, const LaunchConfig& config,
                          const PackedArguments& arguments, Where where) const {
  const detail::FunctionState& function = state_.require("kernel", where);
  const detail::PackedState& packed = *detail::Access::state(arguments);
  if (packed.abi != host_abi) {
    throw ArgumentError(
        detail::str_format("{}: the arguments were packed for {}, but the device is {}", name(),
                           detail::spelling(packed.abi), detail::spelling(host_abi)),
        where);
  }
  const detail::Signature signature = function.require(packed.signature, where);
  // The driver gets each argument's address, and finds the offsets for its architecture itself.
  detail::ShortArray<const void*> values{arguments.count()};
  for (std::size_t i = 0; i < arguments.count(); ++i) {
    values.data()[i] = &packed.bytes[packed.placement.offsets[i]];
  }
  detail::launch_as(function, signature, stream, config, values.data(), where);
}

Report Function::report(std::span<const Argument> arguments, Where where) const {
  const detail::FunctionState& function = state_.require("kernel", where);
  std::vector<const detail::Type*> types;
  types.reserve(arguments.size());
  for (const Argument& argument : arguments) types.push_back(detail::Access::state(argument).type);
  return detail::compare(types, host_abi, function.evidence);
}

const Context& Function::context(Where where) const {
  return state_.require("kernel", where).context_handle;
}

KernelResources Function::resources() const noexcept {
  if (!*this) return {};
  return {state_->registers, state_->max_threads, state_->static_shared_bytes, state_->local_bytes};
}

std::string_view Function::name() const noexcept {
  return *this ? std::string_view{state_->name} : "";
}

CUfunction Function::native() const noexcept { return *this ? state_->native : nullptr; }

Argument Argument::from_bytes(std::span<const std::byte> bytes, detail::Where where) {
  if (bytes.empty() || bytes.size() > detail::parameter_limit) {
    throw ArgumentError(detail::str_format("an argument has 1 to {} bytes, not {}",
                                           detail::parameter_limit, bytes.size()),
                        where);
  }
  // A descriptor is known by its address, so each size gets one for good.
  static auto& mutex = *new std::mutex;
  static auto& types = *new std::map<std::size_t, detail::Type>;
  const std::scoped_lock lock{mutex};
  Argument argument;
  argument.state_.type = &types
                              .try_emplace(bytes.size(), detail::Type{.is_wildcard = true,
                                                                      .size = bytes.size(),
                                                                      .name = "raw bytes"})
                              .first->second;
  argument.state_.bytes.assign(reinterpret_cast<const char*>(bytes.data()), bytes.size());
  return argument;
}

}  // namespace gantry
