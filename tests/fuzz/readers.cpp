#include "fuzz/readers.hpp"

#include <algorithm>
#include <bit>
#include <cstdio>
#include <cstdlib>

#include <gantry/check/verify.hpp>

#include "binding/host_types.hpp"
#include "check/symbols/mangling.hpp"
#include "check/symbols/names.hpp"
#include "check/type_names.hpp"
#include "detail/cxx_lexer.hpp"
#include "dwarf/debug_notes.hpp"
#include "image/image_state.hpp"
#include "image/text.hpp"
#include "jit/evidence/candidate_names.hpp"
#include "listing/listing.hpp"
#include "signatures/signature_text.hpp"
#include "triton/triton_ir.hpp"

namespace fuzz {
namespace {

using namespace gantry;

struct Sample {
  int count;
  float weights[3];
};

void require(bool holds, const char* property) {
  if (holds) return;
  static_cast<void>(std::fprintf(stderr, "broken property: %s\n", property));
  std::abort();
}

bool is_printable(std::string_view lines) {
  return std::ranges::all_of(lines, [](char c) { return c == '\n' || (c >= ' ' && c <= '~'); });
}

/// Whether the kernel could be `void(float*, Sample, int)`, with pointers of either width.
bool has_sizes_of_signature(const KernelInfo& kernel) {
  const std::vector<ParameterInfo>& parameters = kernel.parameters;
  return parameters.size() == 3 && (parameters[0].size == 4 || parameters[0].size == 8) &&
         parameters[1].size == sizeof(Sample) && parameters[2].size == sizeof(int);
}

void use_entry(const Image& image, std::size_t index) {
  program::Listing listing{*detail::Access::state(image), index, image.entry(index)};
  for (const KernelInfo& kernel : listing.entry.kernels) listing.kernels.push_back(&kernel);
  for (const VariableInfo& variable : listing.entry.variables)
    listing.variables.push_back(&variable);
  require(is_printable(as_json(listing)), "JSON is plain ASCII");
  require(is_printable(as_table(listing)), "a table cannot upset a terminal");
  if (listing.kernels.empty()) return;
  const Report report = verify<void(float*, Sample, int)>(image, listing.kernels.back()->name);
  require(!report.ok() || std::ranges::any_of(listing.entry.kernels, has_sizes_of_signature),
          "a signature passes only if a kernel has its sizes");
}

void use_catalogue(const Image& image) {
  program::Scope scope;
  program::HostTypes types{scope, "fuzzed", false};
  const program::Catalogue catalogue = program::catalogue_of(image, {}, true);
  std::string code;
  for (const auto& [name, kernel] : catalogue.kernels) {
    require(program::is_usable_name(scope.claim(name)), "a member's name is an identifier");
    for (const program::Value& value : kernel.builds.back().parameters)
      code += types.parameter(value, nullptr);
  }
  for (const auto& [name, variable] : catalogue.variables)
    code += types.variable(variable.value, name);
  require(code.find_first_of(";(){}\"\n#") == std::string::npos, "a type is only a type");
  require(is_printable(types.definitions()), "mirrors are plain ASCII");
}

}  // namespace

bool read_image(std::string_view bytes) try {
  const Image image = Image::from_memory(bytes);
  for (std::size_t i = 0; i < image.entry_count(); ++i) use_entry(image, i);
  if (image.entry_count() == 1) use_catalogue(image);
  return true;
} catch (const Error&) {
  return false;
}

bool read_debug_code(std::string_view bytes) try {
  const detail::EvidenceHook describer = [](std::string_view code, const ImageEntry& entry,
                                            auto& notes) {
    program::add_debug_notes(code, entry, notes);
  };
  const auto image = detail::Access::make<Image>(std::make_shared<const detail::ImageState>(
      "k", std::string(bytes), detail::Where{}, "", describer));
  use_entry(image, 0);
  use_catalogue(image);
  return true;
} catch (const Error&) {
  return false;
}

bool read_triton_ir(std::string_view bytes) {
  const auto parameters = program::read_triton_parameters(bytes, "k");
  for (const auto& parameter : parameters.value_or(std::vector<program::TritonParameter>{})) {
    require(is_printable(parameter.name), "a name cannot upset a terminal");
    require(std::has_single_bit(parameter.divisibility), "a divisibility is a power of two");
  }
  return parameters.has_value();
}

bool read_signatures(std::string_view bytes) try {
  static const Image image = Image::from_memory(
      ".version 8.0 .target sm_75 .entry _Z1kPf1S(.param .u64 a, .param .align 4 .b8 b[8]) {}");
  detail::TypeStore store;
  const std::string clean = detail::normalise_text(std::string(bytes));
  for (const program::WrittenSignature& signature :
       program::parse_signatures("text", clean, store)) {
    require(signature.parameters.size() == signature.parameter_offsets.size(),
            "each parameter has a place");
    const Report report = detail::verify(signature.parameters, image, "k", {}, {});
    require(!report.ok() || signature.parameters.size() == 2, "a wrong count is refused");
  }
  return true;
} catch (const Error&) {
  return false;
}

bool read_symbol(std::string_view bytes) {
  const detail::SourceName name = detail::source_name(bytes);
  require(is_printable(name.declaration()), "a name cannot upset a terminal");
  require(!detail::find_symbols({&bytes, 1}, bytes).empty(), "a symbol finds itself");
  constexpr std::size_t limit = 4096;
  require(detail::demangle_long(bytes, limit).value_or("").size() <= limit,
          "a spelling keeps to its limit");
  const auto parameters = name.parameters.value_or(std::vector<detail::SpelledType>{});
  for (std::size_t i = 1; i < parameters.size(); ++i) {
    const detail::SpelledType& host = parameters[i - 1];
    const detail::SpelledType& device = parameters[i];
    const bool pass = detail::compare_spellings(host.spelling, device.spelling, host_abi,
                                                name.name) == detail::Agreement::same;
    require(!pass || host.spelling != "float*" || device.spelling != "int*", "a float is no int");
  }
  return name.parameters.has_value();
}

bool read_source(std::string_view bytes) {
  const std::string source = detail::splice_lines(detail::normalise_text(std::string(bytes)));
  const detail::Scan scan = detail::scan(source, true);
  require(scan.prologue <= source.size(), "the prologue is in the source");
  detail::CandidateNames candidates;
  candidates.add(scan);
  require(std::ranges::all_of(candidates.fields, detail::is_identifier),
          "a field's name is an identifier");
  return !candidates.entities.empty();
}

}  // namespace fuzz
