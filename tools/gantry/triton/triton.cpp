#include "triton/triton.hpp"

#include <algorithm>
#include <bit>

#include <nlohmann/json.hpp>

#include "abi/spelling.hpp"
#include "detail/format.hpp"
#include "files.hpp"
#include "image/malformed.hpp"
#include "image/text.hpp"
#include "os/files.hpp"
#include "signatures/known_types.hpp"

namespace gantry::program {
namespace {

using detail::str_format;
using detail::Type;

bool is_file(const std::string& path) {
  const auto stamp = detail::os::stamp(path);
  return stamp && !stamp->is_folder;
}

/// Versions of Triton differ in the keys that they write, so all but three have a default.
TritonFiles read_metadata(const nlohmann::json& json, const std::string& path) try {
  const auto count = [&](const nlohmann::json& value) {
    if (!value.is_number_unsigned() || value > UINT32_MAX)
      throw Error(str_format("{}: {} is no count or size", path, value.dump()));
    return value.get<unsigned>();
  };
  const auto count_or = [&](const char* key, unsigned absent) {
    return json.contains(key) ? count(json.at(key)) : absent;
  };
  TritonFiles facts{.kernel = json.at("name"), .files = {path}};
  TritonMetadata& metadata = facts.metadata;
  metadata.warps = count(json.at("num_warps"));
  metadata.shared_bytes = count(json.at("shared"));
  metadata.cluster = count_or("num_ctas", 1);
  if (const auto shape = json.find("cluster_dims"); shape != json.end() && metadata.cluster.x > 1)
    metadata.cluster = {count(shape->at(0)), count(shape->at(1)), count(shape->at(2))};
  metadata.scratch_bytes = count_or("global_scratch_size", 0);
  metadata.cooperative = json.value("launch_cooperative_grid", false);
  metadata.programmatic = json.value("launch_pdl", false);
  facts.scratch_align = std::bit_floor(std::max(1U, count_or("global_scratch_align", 1)));
  facts.is_profiled = count_or("profile_scratch_size", 0) != 0;
  if (json.contains("global_scratch_size")) facts.appended.emplace_back("global_scratch");
  if (json.contains("profile_scratch_size")) facts.appended.emplace_back("profile_scratch");
  metadata.unused_pointers =
      static_cast<unsigned>(facts.appended.size()) - (metadata.scratch_bytes != 0 ? 1 : 0);
  return facts;
} catch (const nlohmann::json::exception& error) {
  throw Error(str_format("{}: it is not the metadata that Triton writes: {}", path, error.what()));
}

/// Triton's integers have no sign and its pointers no constness, which makes both wildcards.
const Type& type_of_triton(const TritonParameter& parameter, std::size_t size,
                           detail::TypeStore& store) {
  if (parameter.type.empty() && !parameter.is_pointer)
    return store.add({.is_wildcard = true, .size = size, .name = "unknown"});
  Type element = *known_type(parameter.type.empty() ? "void" : parameter.type, store);
  element.is_wildcard = element.kind == detail::Kind::signed_integer;
  if (is_compound(element)) element.align = 0;
  if (!parameter.is_pointer) return store.add(element);
  Type pointer = store.pointer_to(store.add(element), false);
  pointer.is_wildcard = true;
  return store.add(pointer);
}

}  // namespace

std::optional<TritonFiles> read_triton_files(const std::string& path) {
  if (!path.ends_with(".cubin") && !path.ends_with(".ptx")) return std::nullopt;
  const std::string stem = path.substr(0, path.rfind('.'));
  const std::string json_path = stem + ".json";
  const std::string ir_path = stem + (is_file(stem + ".ttir") ? ".ttir" : ".ttgir");
  if (!is_file(json_path)) return std::nullopt;
  const std::string json_text = detail::normalise_text(read_bytes(json_path));
  // Other programs keep JSON beside their kernels too.
  if (!is_file(ir_path) && json_text.find("\"num_warps\"") == std::string::npos)
    return std::nullopt;

  const auto json = nlohmann::json::parse(json_text, nullptr, false);
  if (json.is_discarded())
    throw Error(str_format("{}: it is not JSON, as Triton's metadata is", json_path));
  TritonFiles facts = read_metadata(json, json_path);
  if (!is_file(ir_path)) return facts;
  facts.files.push_back(ir_path);
  facts.parameters =
      read_triton_parameters(detail::normalise_text(read_bytes(ir_path)), facts.kernel);
  if (!facts.parameters)
    throw Error(str_format("{}: it has no whole declaration of the kernel {}", ir_path,
                           detail::printable(facts.kernel)));
  return facts;
}

void add_triton_notes(const TritonFiles& facts, const ImageEntry& entry,
                      std::shared_ptr<detail::SourceNotes>& notes) {
  const auto require = [&](bool holds) {
    if (!holds)
      throw detail::Malformed{str_format("it is not the code that Triton described in {}",
                                         detail::listed(facts.files))};
  };
  const auto kernel = std::ranges::find(entry.kernels, facts.kernel, &KernelInfo::name);
  require(kernel != entry.kernels.end() && kernel->parameters.size() >= facts.appended.size());
  if (const auto block = kernel->required_block) require((*block)[0] == 32 * facts.metadata.warps);
  const std::size_t own = kernel->parameters.size() - facts.appended.size();
  std::vector<TritonParameter> parameters =
      facts.parameters.value_or(std::vector<TritonParameter>(own));
  require(parameters.size() == own);
  for (const std::string_view name : facts.appended)
    parameters.push_back({.name = std::string(name), .is_pointer = true});

  notes = std::make_shared<detail::SourceNotes>();
  std::vector<std::string_view> names;
  std::vector<const Type*> types;
  for (const TritonParameter& parameter : parameters) {
    const std::size_t size = kernel->parameters[types.size()].size;
    names.push_back(notes->store().keep(parameter.name));
    types.push_back(&type_of_triton(parameter, size, notes->store()));
    require(types.back()->size == size);
  }
  notes->name_parameters(kernel->name, std::move(names));
  // Without the IR, PTX tells more of the types than these do.
  if (facts.parameters) notes->describe(kernel->name, std::move(types));
}

}  // namespace gantry::program
