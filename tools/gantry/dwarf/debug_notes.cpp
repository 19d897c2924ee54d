#include "dwarf/debug_notes.hpp"

#include <algorithm>
#include <ranges>

#include "abi/spelling.hpp"
#include "check/symbols/names.hpp"
#include "dwarf/dwarf.hpp"
#include "image/elf.hpp"
#include "image/readers.hpp"
#include "os/os.hpp"

namespace gantry::program {
namespace {

using detail::Kind;
using detail::SourceNotes;
using detail::Type;

/// Whether DWARF's type is the one in the notes, told more fully. It is not for the few types that
/// DWARF renames, such as `wchar_t`, nor for one that depends on the architecture or on debugging.
bool refines(const Type& fuller, const Type& noted) {
  if (noted.element != nullptr || fuller.element != nullptr) {
    return fuller.kind == noted.kind && fuller.size == noted.size &&
           fuller.points_to_const == noted.points_to_const &&
           refines(*fuller.element, *noted.element);
  }
  if (fuller.size != noted.size && fuller.size != 0) return false;
  if (!is_unnamed(noted) && noted.name != "a number" &&
      detail::canonical(spelling(fuller)) != detail::canonical(spelling(noted)))
    return false;
  if (!is_compound(noted)) return fuller.kind == noted.kind || (fuller.is_enum && noted.is_enum);
  // The notes may hold one member of a union, which is no field here.
  const std::vector<detail::Member> members = members_of(fuller);
  const bool has_union = std::ranges::count(members, "", &detail::Member::name) != 0;
  return is_compound(fuller) && std::ranges::all_of(fields(noted), [&](const detail::Field& field) {
           const auto twin = std::ranges::find(members, field.name, &detail::Member::name);
           if (twin == members.end())
             return has_union || (field.type->size == 1 && is_compound(*field.type));
           return twin->bit_offset == field.offset * 8 && refines(*twin->type, *field.type);
         });
}

/// As much of a type as gives its class the namespace that a mangled name shows.
const Type* outline_of(const detail::SpelledType& spelled, detail::TypeStore& store) {
  if (!spelled.is_known || spelled.kind != Kind::opaque) return nullptr;
  const Type* type = &store.add({.name = store.keep(spelled.base)});
  for (std::size_t level = 0; level < spelled.pointers.size(); ++level)
    type = &store.pointer_to(*type, false);
  return type;
}

std::vector<Declared> outlines_of(const KernelInfo& kernel, const detail::SourceName& name,
                                  SourceNotes& notes) {
  const auto* noted = notes.parameters_of(kernel);
  const bool is_spelled = name.parameters && name.parameters->size() == kernel.parameters.size();
  std::vector<Declared> outlines(kernel.parameters.size());
  for (std::size_t i = 0; i < outlines.size(); ++i) {
    if (noted != nullptr) {
      outlines[i].type = (*noted)[i];
    } else if (is_spelled) {
      outlines[i].type = outline_of((*name.parameters)[i], notes.store());
    }
  }
  return outlines;
}

/// Puts each of DWARF's parameters in the first place that it fits, in the order of `places`.
template <class Items, class Places, class Fits>
std::vector<const Declared*> match_parameters(const Items& items, const Places& places,
                                              const Fits& fits) {
  std::vector<const Declared*> placed(std::ranges::size(places));
  auto next = std::ranges::begin(items);
  for (const std::size_t place : places) {
    if (next != std::ranges::end(items) && fits(*next, place)) placed[place] = &*next++;
  }
  return next == std::ranges::end(items) ? placed : std::vector<const Declared*>(placed.size());
}

void describe_kernel(const KernelInfo& kernel, const std::vector<Declared>& declared,
                     SourceNotes& notes) {
  const auto* noted = notes.parameters_of(kernel);
  const bool is_whole = declared.size() == kernel.parameters.size();
  const auto fits = [&](const Declared& item, std::size_t place) {
    return is_whole || (item.type->size == kernel.parameters[place].size &&
                        (noted == nullptr || refines(*item.type, *(*noted)[place])));
  };
  // Where some are missing, a parameter's place is sure if it is the same from either end.
  const auto places = std::views::iota(std::size_t{0}, kernel.parameters.size());
  const auto forward = match_parameters(declared, places, fits);
  const auto backward =
      match_parameters(std::views::reverse(declared), std::views::reverse(places), fits);

  std::vector<std::string_view> names = notes.parameter_names(kernel);
  std::vector<const Type*> types;
  bool tells_any = false;
  for (const std::size_t i : places) {
    const Declared* item = forward[i] == backward[i] ? forward[i] : nullptr;
    const std::size_t size = kernel.parameters[i].size;
    if (item != nullptr) names[i] = item->name;
    if (item != nullptr && item->type->size == size &&
        (noted == nullptr || refines(*item->type, *(*noted)[i]))) {
      types.push_back(item->type);
      tells_any = true;
    } else {
      types.push_back(
          noted != nullptr
              ? (*noted)[i]
              : &notes.store().add({.is_wildcard = true, .size = size, .name = "unknown"}));
    }
  }
  notes.name_parameters(kernel.name, std::move(names));
  if (tells_any) notes.describe(kernel.name, std::move(types));
}

/// Code that was compiled with only `-lineinfo` has line and frame tables, and no types.
bool has_debug_info(std::string_view code) {
  if (!detail::is_elf(code))
    return detail::os::find(code, ".debug_info", 0) != std::string_view::npos;
  return std::ranges::count(detail::ElfFile{code}.sections(), ".debug_info",
                            &detail::ElfFile::Section::name) != 0;
}

}  // namespace

void add_debug_notes(std::string_view code, const ImageEntry& entry,
                     std::shared_ptr<SourceNotes>& notes) {
  if (!can_read_dwarf() || !has_debug_info(code)) return;
  if (!notes) notes = std::make_shared<SourceNotes>();
  Declarations outlines;
  for (const KernelInfo& kernel : entry.kernels) {
    const detail::SourceName name = detail::source_name(kernel.name);
    outlines[name.declaration()] = outlines_of(kernel, name, *notes);
  }
  for (const VariableInfo& variable : entry.variables)
    outlines[detail::source_name(variable.name).declaration()] = {
        {.type = notes->type_of(variable)}};

  Declarations declared = read_dwarf(code, outlines, notes->store());
  // Static symbols of several files may have one name in the source, and types of their own.
  std::map<std::string, std::size_t> claims;
  for (const KernelInfo& kernel : entry.kernels)
    ++claims[detail::source_name(kernel.name).declaration()];
  for (const VariableInfo& variable : entry.variables)
    ++claims[detail::source_name(variable.name).declaration()];
  std::erase_if(declared, [&](const auto& item) { return claims[item.first] > 1; });

  for (const KernelInfo& kernel : entry.kernels) {
    const auto found = declared.find(detail::source_name(kernel.name).declaration());
    if (found != declared.end()) describe_kernel(kernel, found->second, *notes);
  }
  for (const VariableInfo& variable : entry.variables) {
    const auto found = declared.find(detail::source_name(variable.name).declaration());
    if (found == declared.end() || found->second.size() != 1) continue;
    const Type& type = *found->second.front().type;
    const Type* noted = notes->type_of(variable);
    if (type.size == variable.size && (noted == nullptr || refines(type, *noted)))
      notes->describe(variable.name, {&type});
  }
}

}  // namespace gantry::program
