#include "link/check.hpp"

#include <algorithm>
#include <map>

#include "abi/spelling.hpp"
#include "check/symbols/names.hpp"
#include "detail/format.hpp"

namespace gantry::detail {
namespace {

using Types = std::vector<const Type*>;

/// What differs between two sides, each in words that can follow "is" or "has".
struct Difference {
  std::string place;  ///< ".size.width"; empty for the type itself
  std::string used;
  std::string defined;
};

bool is_incomplete(const Type& type) { return type.kind == Kind::opaque && type.size == 0; }

std::optional<Difference> difference_of(const Type& used, const Type& defined);

std::optional<Difference> inside(std::string_view place, std::optional<Difference> difference) {
  if (difference) difference->place.insert(0, place);
  return difference;
}

/// Fields are matched by name, and failing that by offset: C lets two units name them differently.
std::optional<Difference> difference_of_fields(const Type& used, const Type& defined) {
  for (const Field& field : fields(used)) {
    const std::string place = str_format(".{}", field.name);
    const auto all = fields(defined);
    auto other = std::ranges::find(all, field.name, &Field::name);
    if (other != all.end() && other->offset != field.offset)
      return Difference{place, str_format("at offset {}", field.offset),
                        str_format("at offset {}", other->offset)};
    if (other == all.end()) other = std::ranges::find(all, field.offset, &Field::offset);
    if (other == all.end()) continue;
    if (auto difference = inside(place, difference_of(*field.type, *other->type)))
      return difference;
  }
  return std::nullopt;
}

std::optional<Difference> difference_of(const Type& used, const Type& defined) {
  const Difference whole{"", spelling(used), spelling(defined)};
  if (used.kind == Kind::pointer && defined.kind == Kind::pointer) {
    const Type& one = *used.element;
    const Type& other = *defined.element;
    if (one.kind == Kind::nothing || other.kind == Kind::nothing || is_incomplete(one) ||
        is_incomplete(other))
      return std::nullopt;
    const std::optional<Difference> below = difference_of(one, other);
    return below && below->place.empty() ? whole : below;
  }
  if (is_incomplete(used) || is_incomplete(defined)) return std::nullopt;
  if (used.size != defined.size) {
    return Difference{"", str_format("{} ({})", whole.used, counted(used.size, "byte")),
                      str_format("{} ({})", whole.defined, counted(defined.size, "byte"))};
  }
  if (used.kind == Kind::record && defined.kind == Kind::record)
    return difference_of_fields(used, defined);
  if (used.kind == Kind::array && defined.kind == Kind::array)
    return inside("[]", difference_of(*used.element, *defined.element));
  if (is_compound(used) && is_compound(defined)) {
    // The toolkit's floating types, such as __half, are classes that only their names tell apart.
    const bool are_toolkits = used.name.starts_with("__") && defined.name.starts_with("__");
    return are_toolkits && used.name != defined.name ? std::optional{whole} : std::nullopt;
  }
  return used.kind == defined.kind ? std::nullopt : std::optional{whole};
}

struct Definition {
  const Unit* unit;
  const LinkSymbol* symbol;
};

/// The definition that the linker takes for each symbol: the first that is not weak, if any.
std::map<std::string_view, Definition> definitions_in(const std::vector<Unit>& units) {
  std::map<std::string_view, Definition> definitions;
  for (const Unit& unit : units) {
    for (const LinkSymbol& symbol : unit.symbols) {
      if (!symbol.is_defined) continue;
      const Definition own{&unit, &symbol};
      Definition& taken = definitions.try_emplace(symbol.name, own).first->second;
      if (taken.symbol->is_weak && !symbol.is_weak) taken = own;
    }
  }
  return definitions;
}

const Types* types_in(const Unit& unit, const LinkSymbol& symbol) {
  return unit.notes != nullptr ? unit.notes->types_of(symbol.name) : nullptr;
}

/// "float op(float, int)", or "int counter".
std::string declaration_of(const LinkSymbol& symbol, const Types& types) {
  std::vector<std::string> parts;
  for (const Type* type : types) parts.push_back(spelling(*type));
  if (symbol.is_kernel) parts.insert(parts.begin(), "void");
  std::string start =
      str_format("{} {}", parts.empty() ? "" : parts.front(), source_name(symbol.name).name);
  if (symbol.is_variable || parts.empty()) return start;
  parts.erase(parts.begin());
  return str_format("{}({})", start, join(parts, ", "));
}

std::string part_of(const LinkSymbol& symbol, std::size_t index) {
  if (symbol.is_variable) return "it";
  if (symbol.is_kernel) return str_format("parameter {}", index);
  return index == 0 ? "the result" : str_format("parameter {}", index - 1);
}

std::string place_text(std::string_view place) {
  if (place.empty()) return "";
  if (place.find('.') == std::string_view::npos) return ", in its elements,";
  return str_format(", field {},", place.substr(place.starts_with('.') ? 1 : 0));
}

const char* space_of(const LinkSymbol& variable) {
  return variable.is_constant ? "__constant__" : "__device__";
}

/// Empty if the two agree, as far as their evidence goes.
std::string conflict_error(const Unit& user, const LinkSymbol& use, const Definition& definition) {
  // nvJitLink only logs this, or with LTO says nothing, and then gives code that reads elsewhere.
  if (use.is_variable && definition.symbol->is_variable &&
      use.is_constant != definition.symbol->is_constant) {
    return str_format("{}: it is {} in {}, and {} in {}", source_name(use.name).name, space_of(use),
                      user.name, space_of(*definition.symbol), definition.unit->name);
  }
  const Types* used = types_in(user, use);
  const Types* defined = types_in(*definition.unit, *definition.symbol);
  if (used == nullptr || defined == nullptr) return "";
  std::string reason;
  if (use.is_variable != definition.symbol->is_variable) {
    reason = "one is a variable, and the other a function";
  } else if (used->size() != defined->size()) {
    reason = "the number of parameters differs";
  }
  for (std::size_t i = 0; reason.empty() && i < used->size(); ++i) {
    if (const auto found = difference_of(*(*used)[i], *(*defined)[i])) {
      reason =
          str_format("{}{} is {} in {}, and {} in {}", part_of(use, i), place_text(found->place),
                     found->used, user.name, found->defined, definition.unit->name);
    }
  }
  if (reason.empty()) return "";
  return str_format("{}: {}\n    {} declares {}\n    {} defines {}", source_name(use.name).name,
                    reason, user.name, declaration_of(use, *used), definition.unit->name,
                    declaration_of(*definition.symbol, *defined));
}

/// The definition may load a pointee in wider pieces than the user's memory is aligned for.
void add_alignment_warnings(const Unit& user, const LinkSymbol& use, const Definition& definition,
                            std::vector<std::string>& lines) {
  const Types* used = types_in(user, use);
  const Types* defined = types_in(*definition.unit, *definition.symbol);
  if (used == nullptr || defined == nullptr || used->size() != defined->size()) return;
  for (std::size_t i = 0; i < used->size(); ++i) {
    const Type* ours = (*used)[i]->element;
    const Type* theirs = (*defined)[i]->element;
    if ((*used)[i]->kind != Kind::pointer || theirs == nullptr || ours->align == 0 ||
        ours->align >= theirs->align)
      continue;
    lines.push_back(str_format(
        "warning: {}: {} points to a struct that is aligned to {} in {}, and to {} in {}",
        source_name(use.name).name, part_of(use, i), counted(ours->align, "byte"), user.name,
        theirs->align, definition.unit->name));
  }
}

std::string undefined_symbol_error(const std::vector<Unit>& units, const Unit& user,
                                   const LinkSymbol& use) {
  const SourceName name = source_name(use.name);
  std::string line = str_format("{} is undefined: {} uses it, and no unit defines it",
                                name.declaration(), user.name);
  for (const Unit& unit : units) {
    for (const LinkSymbol& symbol : unit.symbols) {
      if (!symbol.is_defined) continue;
      const SourceName other = source_name(symbol.name);
      if (other.name != name.name) continue;
      line += str_format("\n    {} defines {}{}", unit.name, other.declaration(),
                         other.parameters || symbol.is_variable ? "" : ", as extern \"C\"");
    }
  }
  return line;
}

}  // namespace

std::vector<std::string> find_conflicts(const std::vector<Unit>& units) {
  const auto definitions = definitions_in(units);
  std::vector<std::string> lines;
  for (const Unit& unit : units) {
    for (const LinkSymbol& symbol : unit.symbols) {
      const auto found = definitions.find(symbol.name);
      if (found == definitions.end()) continue;
      const Definition& taken = found->second;
      std::string line;
      if (!symbol.is_defined) {
        line = conflict_error(unit, symbol, taken);
      } else if (!symbol.is_weak && taken.unit != &unit) {
        line = str_format("{} is defined twice: in {} and in {}",
                          source_name(symbol.name).declaration(), taken.unit->name, unit.name);
      }
      if (!line.empty()) lines.push_back(std::move(line));
    }
  }
  return lines;
}

std::vector<std::string> explain_failure(const std::vector<Unit>& units, std::string_view linker,
                                         std::string_view log) {
  const auto log_has = [&](std::string_view words) {
    return log.find(words) != std::string_view::npos;
  };
  const auto definitions = definitions_in(units);
  std::vector<std::string> lines;
  for (const Unit& unit : units) {
    for (const LinkSymbol& symbol : unit.symbols) {
      if (!definitions.contains(symbol.name) && log_has(str_format("'{}'", symbol.name)))
        lines.push_back(undefined_symbol_error(units, unit, symbol));
    }
  }
  if (log_has("bad input") || log_has("newer version of nvJitLink")) {
    lines.push_back(
        str_format("{} cannot read a unit; if a newer compiler made that, set GANTRY_NVJITLINK "
                   "to an nvJitLink that is at least as new",
                   linker));
  }
  return lines;
}

std::vector<std::string> find_warnings(const std::vector<Unit>& units) {
  const auto definitions = definitions_in(units);
  std::vector<std::string> lines;
  for (const Unit& unit : units) {
    for (const LinkSymbol& symbol : unit.symbols) {
      const auto found = definitions.find(symbol.name);
      if (symbol.is_defined || found == definitions.end()) continue;
      add_alignment_warnings(unit, symbol, found->second, lines);
      // A mangled name holds the types of the parameters itself.
      if (symbol.name.starts_with("_Z")) continue;
      const Unit& definer = *found->second.unit;
      const Unit& blind = types_in(unit, symbol) == nullptr ? unit : definer;
      if (types_in(blind, symbol) != nullptr) continue;
      lines.push_back(str_format(
          "warning: the types of {} were not checked, since {} has no source evidence for it",
          symbol.name, blind.name));
    }
  }
  return lines;
}

}  // namespace gantry::detail
