// Written as it goes: a tree of cuBLAS's kernels would take longer to build than the library to
// read.

#include "abi/declaration.hpp"
#include "abi/spelling.hpp"
#include "check/symbols/names.hpp"
#include "detail/format.hpp"
#include "json.hpp"
#include "listing/listing.hpp"

namespace gantry::program {
namespace {

using detail::str_format;

template <class Number>
std::string number_or_null(const std::optional<Number>& number) {
  return number ? std::to_string(*number) : "null";
}

std::string source_json(const detail::Type& type);

std::string member_json(const detail::Member& member) {
  const std::string bits = member.bits != 0 ? str_format(R"(, "bit_offset": {}, "bits": {})",
                                                         member.bit_offset, member.bits)
                                            : "";
  return str_format(R"({{"name": {}, "offset": {}, "size": {}{}{}}})", json_string(member.name),
                    member.bit_offset / 8, member.type->size, bits, source_json(*member.type));
}

std::string source_json(const detail::Type& type) {
  std::string out = str_format(R"(, "type": {})", json_string(spelling(type)));
  const auto add_list = [&](std::string_view key, const std::vector<std::string>& items) {
    if (!items.empty()) out += str_format(R"(, "{}": [{}])", key, detail::join(items, ", "));
  };
  // Fields never share bytes, so the other members have a key of their own.
  std::vector<std::string> apart;
  std::vector<std::string> sharing;
  for (const detail::Member& member : members_of(type))
    (is_union(type) || member.bits != 0 || member.name.empty() ? sharing : apart)
        .push_back(member_json(member));
  add_list("fields", apart);
  add_list("shared_fields", sharing);
  if (type.declaration == nullptr) return out;

  if (!type.declaration->alias.empty())
    out += str_format(R"(, "typedef": {})", json_string(type.declaration->alias));
  std::vector<std::string> enumerators;
  enumerators.reserve(type.declaration->enumerators.size());
  for (const auto& [name, value] : type.declaration->enumerators)
    enumerators.push_back(str_format(R"({{"name": {}, "value": {}}})", json_string(name), value));
  add_list("enumerators", enumerators);
  return out;
}

void add_kernel(std::string& out, const KernelInfo& kernel, const detail::SourceNotes* notes) {
  const auto* source = notes != nullptr ? notes->parameters_of(kernel) : nullptr;
  const auto names =
      notes != nullptr ? notes->parameter_names(kernel) : std::vector<std::string_view>{};
  out += str_format(R"({{"name": {}, "demangled": {}, "params": [)", json_string(kernel.name),
                    json_string(detail::demangled(kernel.name)));
  for (std::size_t i = 0; i < kernel.parameters.size(); ++i) {
    const ParameterInfo& parameter = kernel.parameters[i];
    out += str_format(R"({}{{"offset": {}, "size": {})", i == 0 ? "" : ", ",
                      number_or_null(parameter.offset), parameter.size);
    if (!names.empty() && !names[i].empty())
      out += str_format(R"(, "name": {})", json_string(names[i]));
    if (parameter.align != 0) out += str_format(R"(, "align": {})", parameter.align);
    if (!parameter.type.empty())
      out += str_format(R"(, "ptx_type": {})", json_string(parameter.type));
    if (source != nullptr) out += source_json(*(*source)[i]);
    out += '}';
  }
  out += str_format(R"(], "param_bytes": {})", number_or_null(parameter_bytes(kernel)));
  const auto add_bound = [&](std::string_view key, const KernelInfo::Dimensions& size) {
    if (size) out += str_format(R"(, "{}": [{}, {}, {}])", key, (*size)[0], (*size)[1], (*size)[2]);
  };
  add_bound("max_block", kernel.max_block);
  add_bound("required_block", kernel.required_block);
  add_bound("cluster", kernel.cluster);
  if (kernel.max_cluster_blocks)
    out += str_format(R"(, "max_cluster_blocks": {})", *kernel.max_cluster_blocks);
  if (kernel.line != 0) out += str_format(R"(, "line": {})", kernel.line);
  out += '}';
}

void add_variable(std::string& out, const VariableInfo& variable,
                  const detail::SourceNotes* notes) {
  out += str_format(R"({{"name": {}, "demangled": {}, "space": "{}", "size": {})",
                    json_string(variable.name), json_string(detail::demangled(variable.name)),
                    space_word(variable.space), variable.size);
  if (!variable.type.empty()) out += str_format(R"(, "ptx_type": {})", json_string(variable.type));
  if (const auto* source = notes != nullptr ? notes->type_of(variable) : nullptr)
    out += source_json(*source);
  out += '}';
}

}  // namespace

std::string as_json(const Listing& listing) {
  const detail::Payload& payload = listing.image.payloads()[listing.index];
  const ImageEntry& entry = listing.entry;
  const char* format = payload.is_lto ? "lto" : "unknown";
  if (payload.format == Format::ptx) format = "ptx";
  if (payload.format == Format::cubin) format = "cubin";
  const bool was_read = entry.format != Format::other;
  const int size_in_header = payload.is_64_bit ? 64 : 32;
  std::string out = str_format(R"( {{"format": "{}", "arch": "{}", "address_size": {})", format,
                               payload.arch.name(),
                               number_or_null(was_read ? entry.address_size : size_in_header));
  if (entry.ptx_version != 0)
    out +=
        str_format(R"(, "ptx_version": "{}.{}")", entry.ptx_version / 10, entry.ptx_version % 10);
  if (listing.image.is_container()) out += str_format(R"(, "fatbin": {})", payload.fatbin);
  if (!payload.member.empty()) out += str_format(R"(, "member": {})", json_string(payload.member));
  if (!was_read) out += R"(, "readable": false)";
  if (!listing.error.empty()) out += str_format(R"(, "error": {})", json_string(listing.error));

  const auto add_list = [&](std::string_view key, const auto& items, auto add) {
    out += str_format(",\n  \"{}\": [", key);
    for (const auto& item : items) {
      out += &item == items.data() ? "\n   " : ",\n   ";
      add(out, *item, listing.notes);
    }
    out += ']';
  };
  add_list("kernels", listing.kernels, add_kernel);
  add_list("variables", listing.variables, add_variable);
  return out += '}';
}

}  // namespace gantry::program
