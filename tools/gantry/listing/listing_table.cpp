#include "abi/declaration.hpp"
#include "abi/spelling.hpp"
#include "check/symbols/names.hpp"
#include "listing/listing.hpp"
#include "terminal.hpp"

namespace gantry::program {
namespace {

using detail::counted;
using detail::printable;
using detail::str_format;

std::string declared_text(const ParameterInfo& parameter) {
  if (parameter.type.empty()) return parameter.kind == DeclaredKind::reference ? "a reference" : "";
  if (parameter.elements != 0)
    return str_format(".align {} {}[{}]", parameter.align, parameter.type, parameter.elements);
  return str_format("{}{}", parameter.type, parameter.kind == DeclaredKind::pointer ? " .ptr" : "");
}

std::string row(std::string_view number, std::string_view offset, std::string_view size,
                std::string_view type) {
  std::string line = str_format("    {:>3}  {:>7}  {:>5}  {}", number, offset, size, type);
  return line.erase(line.find_last_not_of(' ') + 1) + "\n";
}

/// A number by the typedef that the source used.
std::string written_type(const detail::Type& type) {
  return type.declaration != nullptr && !type.declaration->alias.empty()
             ? std::string(type.declaration->alias)
             : spelling(type);
}

std::string member_rows(const detail::Type& type, std::size_t start, std::size_t depth) {
  std::string lines;
  if (type.declaration != nullptr) {
    for (const auto& [name, value] : type.declaration->enumerators)
      lines += row("", "", "", str_format("{:{}}{} = {}", "", 2 * depth, name, value));
  }
  for (const detail::Member& member : members_of(type)) {
    const std::size_t offset = start + (member.bit_offset / 8);
    const std::string declared =
        str_format("{:{}}{} {}", "", 2 * depth, written_type(*member.type), member.name);
    lines += member.bits != 0
                 ? row("", str_format("{}.{}", offset, member.bit_offset % 8), "",
                       str_format("{} : {}", declared, member.bits))
                 : row("", str_format("{}", offset), str_format("{}", member.type->size), declared);
    lines += member_rows(*member.type, offset, depth + 1);
  }
  return lines;
}

/// `type` and `name` are the source's, and each is empty if it is not known.
std::string parameter_row(std::size_t index, const ParameterInfo& parameter, std::string type,
                          std::string_view name) {
  if (!type.empty() && !name.empty()) type += ' ';
  type += name;
  const std::string declared = declared_text(parameter);
  if (!declared.empty()) type = type.empty() ? declared : str_format("{}  ({})", type, declared);

  std::string offset = parameter.kind == DeclaredKind::reference ? "-" : "unknown";
  if (parameter.offset) offset = str_format("{}", *parameter.offset);
  return row(str_format("{}", index), offset, str_format("{}", parameter.size), type);
}

std::string parameter_rows(const KernelInfo& kernel, const detail::SourceName& name,
                           const detail::SourceNotes* notes) {
  if (kernel.parameters.empty()) return "";
  const auto* source = notes != nullptr ? notes->parameters_of(kernel) : nullptr;
  const auto names =
      notes != nullptr ? notes->parameter_names(kernel) : std::vector<std::string_view>{};
  const bool is_spelled = name.parameters && name.parameters->size() == kernel.parameters.size();
  std::string lines = row("#", "offset", "size", "type");
  std::size_t end = 0;
  for (std::size_t i = 0; i < kernel.parameters.size(); ++i) {
    const ParameterInfo& parameter = kernel.parameters[i];
    const std::size_t offset = parameter.offset.value_or(end);
    if (offset > end)
      lines += row("", str_format("{}", end), str_format("{}", offset - end),
                   styled(Style::faint, "padding"));
    end = offset + parameter.size;

    std::string spelled;
    if (source != nullptr) {
      spelled = written_type(*(*source)[i]);
    } else if (is_spelled) {
      spelled = (*name.parameters)[i].spelling;
    }
    lines += parameter_row(i, parameter, spelled, names.empty() ? "" : names[i]);
    if (source != nullptr && parameter.offset) lines += member_rows(*(*source)[i], offset, 1);
  }
  return lines;
}

std::string kernel_block(const KernelInfo& kernel, const detail::SourceNotes* notes) {
  const detail::SourceName name = detail::source_name(kernel.name);
  std::string lines = str_format("\n  kernel {}\n", styled(Style::bold, name.name));
  if (name.name != printable(kernel.name))
    lines += str_format("    symbol {}\n", printable(kernel.name));
  lines += parameter_rows(kernel, name, notes);

  std::vector<std::string> facts;
  if (const auto bytes = parameter_bytes(kernel))
    facts.push_back(*bytes == 0 ? "no parameters" : counted(*bytes, "byte") + " of parameters");
  if (kernel.max_block) facts.push_back("block at most " + dimensions_text(kernel.max_block));
  if (kernel.required_block)
    facts.push_back("block exactly " + dimensions_text(kernel.required_block));
  if (kernel.cluster) facts.push_back("cluster " + dimensions_text(kernel.cluster));
  if (kernel.max_cluster_blocks)
    facts.push_back("cluster of at most " + counted(*kernel.max_cluster_blocks, "block"));
  if (kernel.line != 0) facts.push_back(str_format("line {}", kernel.line));
  return facts.empty() ? lines : str_format("{}    {}\n", lines, detail::join(facts, ", "));
}

}  // namespace

std::string_view space_word(Space space) {
  constexpr std::string_view words[] = {"const", "global", "shared", "reference"};
  return words[static_cast<std::size_t>(space)];
}

std::string dimensions_text(const KernelInfo::Dimensions& size) {
  return size ? str_format("{} x {} x {}", (*size)[0], (*size)[1], (*size)[2]) : "none";
}

std::optional<std::size_t> parameter_bytes(const KernelInfo& kernel) {
  std::size_t end = 0;
  for (const ParameterInfo& parameter : kernel.parameters) {
    if (parameter.kind == DeclaredKind::reference) continue;
    if (!parameter.offset) return std::nullopt;
    end = *parameter.offset + parameter.size;
  }
  return end;
}

std::string as_table(const Listing& listing) {
  const ImageEntry& entry = listing.entry;
  const detail::SourceNotes* notes = listing.notes;
  std::vector<std::string> facts;
  if (!listing.image.is_container())
    facts.push_back(
        str_format("{} {}", entry.arch.name(), entry.format == Format::ptx ? "PTX" : "cubin"));
  if (entry.ptx_version != 0)
    facts.push_back(str_format("version {}.{}", entry.ptx_version / 10, entry.ptx_version % 10));
  if (!listing.error.empty()) {
    facts.emplace_back("corrupt");
  } else if (entry.format == Format::other) {
    facts.emplace_back("Gantry cannot read this kind");
  } else {
    facts.push_back(entry.address_size ? str_format("{}-bit", *entry.address_size)
                                       : "address size not declared");
    facts.push_back(counted(entry.kernels.size(), "kernel"));
  }

  std::string lines =
      str_format("{}: {}\n", styled(Style::green, listing.image.place(listing.index)),
                 detail::join(facts, ", "));
  for (const KernelInfo* kernel : listing.kernels) lines += kernel_block(*kernel, notes);
  if (!listing.variables.empty()) lines += '\n';
  for (const VariableInfo* variable : listing.variables) {
    const detail::Type* source = notes != nullptr ? notes->type_of(*variable) : nullptr;
    const std::string type = source != nullptr ? spelling(*source) : std::string(variable->type);
    lines += str_format("  {} {}: {}{}\n", space_word(variable->space),
                        styled(Style::bold, detail::source_name(variable->name).name),
                        counted(variable->size, "byte"), type.empty() ? "" : ", " + type);
  }
  return lines;
}

}  // namespace gantry::program
