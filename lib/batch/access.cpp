#include "batch/access.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

#include "abi/spelling.hpp"
#include "detail/format.hpp"
#include "driver/operation.hpp"
#include "image/kernel_code.hpp"

namespace gantry::detail {
namespace {

using Cause = MemoryAccess::Cause;

std::vector<VariableRange> find_variables(const FunctionState& function, Where where) {
  const Operation call{function.context, "finding the variables of", function.name, where};
  std::vector<VariableRange> ranges;
  for (const VariableInfo* variable :
       variables_in_reach(*function.module.entry, *function.evidence.kernel)) {
    CUdeviceptr address = 0;
    const CUresult result = call.api.cuModuleGetGlobal(&address, nullptr, function.module.native,
                                                       std::string(variable->name).c_str());
    if (result == CUDA_ERROR_NOT_FOUND) continue;  // the driver's compiler has removed it
    if (result != CUDA_SUCCESS) call.fail(result, call.api.cuModuleGetGlobal.name);
    ranges.push_back({address, address + variable->size, variable->space == Space::constant});
  }
  // No other allocation fits into a gap that is smaller than their alignment.
  constexpr std::uint64_t largest_gap = 255;
  std::ranges::sort(ranges, {}, &VariableRange::begin);
  std::vector<VariableRange> merged;
  for (const VariableRange& range : ranges) {
    if (!merged.empty() && merged.back().is_constant == range.is_constant &&
        range.begin <= merged.back().end + largest_gap) {
      merged.back().end = std::max(merged.back().end, range.end);
    } else {
      merged.push_back(range);
    }
  }
  return merged;
}

/// Code for the driver API often passes a pointer as a `CUdeviceptr`, which is an integer. Unified
/// addresses lie above the first 4 GiB, and have at most 57 bits.
bool could_be_address(std::uint64_t value) { return value >> 32U != 0 && value >> 57U == 0; }

class AccessFinder {
 public:
  AccessFinder(const Evidence& evidence, const LaunchArguments& arguments, std::uint32_t step,
               std::vector<MemoryAccess>& accesses)
      : evidence_(evidence), arguments_(arguments), step_(step), accesses_(accesses) {}

  void add_argument(std::size_t index) {
    const Type& type = *arguments_.signature[index];
    if (type.size < sizeof(std::uint64_t) || type.kind == Kind::floating) return;
    argument_ = static_cast<std::uint16_t>(index);
    const auto* bytes = static_cast<const std::byte*>(arguments_.values[index]);
    if (type.kind != Kind::pointer) return add_value(type, bytes);
    const std::size_t extent =
        arguments_.extents != nullptr ? arguments_.extents[index] : unknown_extent;
    add_pointer(type, word_at(bytes), extent, may_write_through(type, index));
  }

  void add(std::uint64_t begin, std::uint64_t end, Cause cause, bool is_write) {
    accesses_.push_back({begin, end, step_, argument_, cause, is_write});
  }

  void add_everything(Cause cause, bool is_write) {
    // An array of a thousand pointers needs only one.
    bool& is_added = is_write ? writes_everything_ : reads_everything_;
    if (!std::exchange(is_added, true)) add(0, UINT64_MAX, cause, is_write);
  }

 private:
  static std::uint64_t word_at(const std::byte* bytes) {
    std::uint64_t word = 0;
    std::memcpy(&word, bytes, sizeof word);
    return word;
  }

  /// A header that was bound from plain PTX has `const void*` for every address, whatever its use.
  [[nodiscard]] bool may_write_through(const Type& pointer, std::size_t index) const {
    if (!pointer.points_to_const) return true;
    if (pointer.element->kind != Kind::nothing) return false;
    return evidence_.source == nullptr || !(*evidence_.source)[index]->points_to_const;
  }

  void add_pointer(const Type& pointer, std::uint64_t address, std::size_t extent, bool is_write) {
    if (extent == unknown_extent) {
      if (address == 0) return;
      add_bare_pointer(address, is_write);
    } else if (extent != 0) {
      add(address, end_of(address, extent), Cause::argument, is_write);
    }
    // A table of pointers leads to memory that no argument shows.
    for (const Type* inner = pointer.element; inner->kind == Kind::pointer; inner = inner->element)
      add_everything(Cause::bare_pointer, !inner->points_to_const);
  }

  void add_bare_pointer(std::uint64_t address, bool is_write) {
    const auto declared = std::ranges::find_if(arguments_.declared, [&](const MemoryAccess& range) {
      return range.begin <= address && address < range.end;
    });
    if (declared == arguments_.declared.end()) return add_everything(Cause::bare_pointer, is_write);
    add(declared->begin, declared->end, Cause::argument, is_write);
  }

  void add_value(const Type& type, const std::byte* bytes) {
    if (type.size < sizeof(std::uint64_t) || writes_everything_) return;
    if (type.kind == Kind::pointer)
      return add_pointer(type, word_at(bytes), unknown_extent, !type.points_to_const);
    if (type.is_wildcard || type.kind == Kind::opaque || type.name == "CUtensorMap_st")
      return add_everything(Cause::blob, true);
    if (type.name == outline_of<TextureHandle>.name) return add_everything(Cause::texture, false);
    if (type.name == outline_of<SurfaceHandle>.name) return add_everything(Cause::texture, true);
    const bool is_integer =
        type.kind == Kind::signed_integer || type.kind == Kind::unsigned_integer;
    if (is_integer && could_be_address(word_at(bytes)))
      return add_bare_pointer(word_at(bytes), true);
    for (const Field& field : fields(type)) add_value(*field.type, bytes + field.offset);
    if (type.kind != Kind::array || type.element->size < sizeof(std::uint64_t)) return;
    for (std::size_t at = 0; at < type.size; at += type.element->size)
      add_value(*type.element, bytes + at);
  }

  const Evidence& evidence_;
  const LaunchArguments& arguments_;
  std::uint32_t step_;
  std::vector<MemoryAccess>& accesses_;
  std::uint16_t argument_ = 0;
  bool reads_everything_ = false;
  bool writes_everything_ = false;
};

}  // namespace

void add_accesses(const FunctionState& function, const LaunchArguments& arguments,
                  std::uint32_t step, std::vector<MemoryAccess>& accesses, Where where) {
  AccessFinder finder{function.evidence, arguments, step, accesses};
  // The driver does not list the variables of another's module.
  if (function.module.entry == nullptr) return finder.add_everything(Cause::adopted, true);
  if (!function.has_variables.load(std::memory_order_acquire)) {
    const std::scoped_lock lock{function.variables_mutex};
    if (!function.has_variables) function.variables = find_variables(function, where);
    function.has_variables = true;
  }
  for (const VariableRange& range : function.variables)
    finder.add(range.begin, range.end, Cause::variable, !range.is_constant);
  for (const MemoryAccess& range : arguments.declared)
    finder.add(range.begin, range.end, Cause::declared, range.is_write);
  for (std::size_t i = 0; i < arguments.signature.size(); ++i) finder.add_argument(i);
}

std::string access_text(const MemoryAccess& access) {
  const char* verb = access.is_write ? "writes" : "reads";
  const char* anything = access.is_write ? "may write anything" : "may read anything";
  switch (access.cause) {
    case Cause::argument: return str_format("{} argument {}", verb, access.argument);
    case Cause::variable:
      return access.is_write ? "may write its module's variables" : "reads its module's constants";
    case Cause::declared: return str_format("{} what was declared", verb);
    case Cause::transfer: return access.is_write ? "writes its destination" : "reads its source";
    case Cause::bare_pointer:
      return str_format("{} through a bare pointer in argument {}", anything, access.argument);
    case Cause::texture:
      return str_format("{} through the texture or surface in argument {}", anything,
                        access.argument);
    case Cause::blob:
      return str_format("{} through the opaque argument {}", anything, access.argument);
    default: return str_format("{}, since it is adopted", anything);
  }
}

}  // namespace gantry::detail
