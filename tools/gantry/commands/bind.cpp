#include <algorithm>
#include <ranges>

#include "binding/host_types.hpp"
#include "check/symbols/names.hpp"
#include "commands/commands.hpp"
#include "entries.hpp"
#include "files.hpp"
#include "os/files.hpp"
#include "terminal.hpp"

namespace gantry::program {
namespace {

using detail::str_format;

constexpr detail::Type scratch_pointee{.kind = detail::Kind::nothing, .name = "void"};
constexpr detail::Type scratch_pointer{
    .kind = detail::Kind::pointer, .size = 8, .element = &scratch_pointee};

std::string file_name(const std::string& path) {
  return std::string(detail::os::file_name(name_of(path)));
}

std::string stem_of(const std::string& path) {
  const std::string name = file_name(path);
  const std::size_t dot = name.rfind('.');
  return dot == 0 ? name : name.substr(0, dot);
}

std::string namespace_of(const BindOptions& options) {
  if (options.scope.empty())
    return "kernels::" + Scope{"gantry", "std"}.claim(stem_of(options.file));
  for (std::size_t start = 0, end = 0; end != std::string::npos; start = end + 2) {
    end = options.scope.find("::", start);
    if (!is_usable_name(options.scope.substr(start, end - start)))
      throw Error(str_format("'{}' is no name for a namespace", options.scope));
  }
  return options.scope;
}

/// What `--only` asks for.
class Selection {
 public:
  explicit Selection(const BindOptions& options)
      : options_(options), unused_(options.only.begin(), options.only.end()) {}

  bool has(std::string_view symbol) {
    bool is_wanted = options_.only.empty();
    for (const std::string& pattern : options_.only) {
      if (!matches(pattern, symbol)) continue;
      is_wanted = true;
      unused_.erase(pattern);
    }
    return is_wanted;
  }

  void require_all_used() const {
    if (!unused_.empty())
      throw Error(str_format("{}: no kernel or variable matches '{}'", name_of(options_.file),
                             *unused_.begin()));
  }

 private:
  const BindOptions& options_;
  std::set<std::string> unused_;
};

/// The build of a kernel that tells most of its types; among equals, the latest.
const Build& best_described(const CataloguedKernel& kernel) {
  return *std::ranges::max_element(std::views::reverse(kernel.builds), {}, [](const Build& build) {
    return std::ranges::count_if(build.parameters,
                                 [](const Value& value) { return value.source != nullptr; });
  });
}

/// `start`, the items and `end` on one line if they fit, and otherwise an item to a line.
std::string wrapped(std::string_view start, const std::vector<std::string>& items,
                    std::string_view end) {
  constexpr std::size_t width = 100;
  std::string line = str_format("{}{}{}", start, detail::join(items, ", "), end);
  if (line.size() <= width || items.size() < 2) return line;
  const std::string_view indent = start.substr(0, start.find_first_not_of(' '));
  const std::string separator = str_format("\n{}    ", indent);
  return str_format("{}{}{}{}", start, separator, detail::join(items, "," + separator), end);
}

/// The designators of a `TritonMetadata`, for a signature of that many parameters.
std::vector<std::string> metadata_fields(const TritonFiles& triton, std::size_t parameters) {
  const TritonMetadata& metadata = triton.metadata;
  std::vector<std::string> fields{str_format(".warps = {}", metadata.warps)};
  if (metadata.cluster != Dim3{})
    fields.push_back(str_format(".cluster = {{{}, {}, {}}}", metadata.cluster.x, metadata.cluster.y,
                                metadata.cluster.z));
  if (metadata.shared_bytes != 0)
    fields.push_back(str_format(".shared_bytes = {}", metadata.shared_bytes));
  if (metadata.scratch_bytes != 0)
    fields.push_back(str_format(".scratch_bytes = {}", metadata.scratch_bytes));
  fields.push_back(str_format(".unused_pointers = {}", metadata.unused_pointers));
  if (metadata.cooperative) fields.emplace_back(".cooperative = true");
  if (metadata.programmatic) fields.emplace_back(".programmatic = true");
  std::vector<std::string> divisors(parameters, "1");
  for (std::size_t i = 0; triton.parameters && i < triton.parameters->size(); ++i)
    divisors[i] = std::to_string((*triton.parameters)[i].divisibility);
  if (metadata.scratch_bytes != 0) divisors.back() = std::to_string(triton.scratch_align);
  fields.push_back(str_format(".divisibility = {{{}}}", detail::join(divisors, ", ")));
  return fields;
}

/// The members of the struct, and the types that they need.
class Members {
 public:
  Members(const Catalogue& catalogue, const std::optional<TritonFiles>& triton,
          const BindOptions& options)
      : triton_(triton), types(names_, namespace_of(options), !options.includes.empty()) {
    Selection selection{options};
    std::map<std::string, std::size_t> overloads;
    for (const auto& [declaration, kernel] : catalogue.kernels)
      ++overloads[detail::source_name(kernel.symbol).name];
    for (const auto& [declaration, kernel] : catalogue.kernels) {
      if (!matches(options.kernel, kernel.symbol) || !selection.has(kernel.symbol)) continue;
      const detail::SourceName name = detail::source_name(kernel.symbol);
      add_kernel(kernel, name, overloads[name.name] > 1 ? declaration : name.name);
    }
    if (lines.empty() && !options.kernel.empty())
      throw Error(str_format("{}: no kernel matches '{}'", name_of(options.file), options.kernel));
    for (const auto& [name, variable] : catalogue.variables) {
      if (selection.has(variable.symbol)) add_variable(variable, name);
    }
    selection.require_all_used();
  }

 private:
  Scope names_{"Kernels", "gantry", "image", "load", "module", "std"};
  const std::optional<TritonFiles>& triton_;

 public:
  HostTypes types;
  std::string lines;

 private:
  /// A symbol with a file's hidden namespace in it changes with that file's path.
  static std::string lookup_name(const std::string& symbol, const std::string& spelling) {
    const bool is_hidden = symbol.find("_GLOBAL__N_") != std::string::npos ||
                           symbol.find("_INTERNAL_") != std::string::npos ||
                           symbol.starts_with("__nv_static_");
    return string_literal(is_hidden ? spelling : symbol);
  }

  void leave_out(const std::string& spelling, std::string_view reason) {
    lines += str_format("\n  // {} is left out: {}.\n", comment_text(spelling), reason);
    print_note(str_format("gantry: warning: {} is left out: {}", spelling, reason));
  }

  /// Starts a member, and returns its name.
  std::string start_member(const std::string& wanted, const std::string& spelling) {
    std::string name = names_.claim(wanted);
    lines += name == spelling ? "\n" : str_format("\n  /// {}\n", comment_text(spelling));
    return name;
  }

  struct Parameters {
    std::vector<std::string> types;
    std::vector<std::string> declarations;
  };

  Parameters parameters_of(std::span<const Value> values, const detail::SourceName& name) {
    const bool is_spelled = name.parameters && name.parameters->size() == values.size();
    std::vector<std::string_view> wanted(values.size());
    std::ranges::transform(values, wanted.begin(), &Value::name);
    Scope scope;
    const std::vector<std::string> names = scope.claim_all(wanted);
    Parameters all;
    for (std::size_t i = 0; i < values.size(); ++i) {
      const std::string& type = all.types.emplace_back(
          types.parameter(values[i], is_spelled ? &(*name.parameters)[i] : nullptr));
      all.declarations.push_back(types.beside(type, scope) +
                                 (names[i].empty() ? "" : " " + names[i]));
    }
    return all;
  }

  void add_triton_kernel(const TritonFiles& triton, std::span<const Value> values,
                         const detail::SourceName& name) {
    if (triton.is_profiled)
      return leave_out(name.name, "Triton has instrumented it for its profiler");
    if (!triton.parameters) {
      print_note(str_format(
          "gantry: warning: {}.ttir is missing, so element types and alignment are not checked",
          stem_of(triton.files.front())));
    }
    std::vector<Value> own(values.begin(), values.end() - triton.metadata.unused_pointers);
    if (triton.metadata.scratch_bytes != 0) own.back().source = &scratch_pointer;
    const Parameters parameters = parameters_of(own, name);
    const std::string member = start_member(name.name, name.name);
    lines += wrapped("  gantry::TritonKernel<void(", parameters.declarations,
                     str_format(")> {}{{", member));
    lines += str_format("\n      module, {},\n{}\n", string_literal(triton.kernel),
                        wrapped("      {", metadata_fields(triton, own.size()), "}};"));
  }

  void add_kernel(const CataloguedKernel& kernel, const detail::SourceName& name,
                  const std::string& wanted) {
    const Build& build = best_described(kernel);
    const auto is_alike = [&](const Build& other) {
      return std::ranges::equal(build.parameters, other.parameters, {}, &Value::size, &Value::size);
    };
    if (kernel.definitions > 1 && !name.name.ends_with('>'))
      return leave_out(name.declaration(), "several files each have one");
    if (!std::ranges::all_of(kernel.builds, is_alike))
      return leave_out(name.declaration(),
                       "its parameters depend on the architecture, which --arch can state");
    if (std::ranges::count(build.parameters, 0U, &Value::size) != 0)
      return leave_out(name.declaration(), "it takes a texture, sampler or surface reference");

    if (triton_ && triton_->kernel == kernel.symbol)
      return add_triton_kernel(*triton_, build.parameters, name);

    const Parameters parameters = parameters_of(build.parameters, name);
    const std::string member = start_member(wanted, name.declaration());
    lines += str_format(
        "{}\n{}\n",
        wrapped("  gantry::Kernel<void(", parameters.declarations, str_format(")> {} =", member)),
        wrapped("      module.kernel<void(", parameters.types,
                str_format(")>({});", lookup_name(kernel.symbol, name.declaration()))));
  }

  void add_variable(const CataloguedVariable& variable, const std::string& name) {
    if (variable.space == Space::reference) return;
    if (variable.definitions > 1) return leave_out(name, "several files each have one");
    const bool is_constant = variable.space == Space::constant;
    const std::string type = types.variable(variable.value, name);
    const std::string member = start_member(name, name);
    lines += str_format("  gantry::{0}<{2}> {3} =\n      module.{1}<{2}>({4});\n",
                        is_constant ? "Constant" : "Global", is_constant ? "constant" : "global",
                        type, member, lookup_name(variable.symbol, name));
  }
};

std::string banner(const BindOptions& options) {
  return str_format("// Written by gantry bind from {}. Do not edit.\n\n",
                    comment_text(file_name(options.file)));
}

/// A trait is specialised from outside the namespace, so that is closed for it and opened again.
std::string bytewise_promises(const std::vector<std::string>& mirrors, const std::string& home) {
  if (mirrors.empty()) return "";
  std::string out = str_format("}}  // namespace {}\n\n", home);
  for (const std::string& mirror : mirrors)
    out +=
        str_format("template <>\ninline constexpr bool gantry::copy_bytewise<::{}::{}> = true;\n",
                   home, mirror);
  return out + str_format("\nnamespace {} {{\n\n", home);
}

/// CUDA 13 deprecates the vectors of 32 bytes, but a kernel that takes one takes no other type.
bool names_deprecated_type(std::string_view code) {
  return code.find("double4") != std::string_view::npos ||
         code.find("long4") != std::string_view::npos;
}

std::string header_text(const Members& members, bool is_triton, const BindOptions& options) {
  std::string out = banner(options) + "#pragma once\n\n#include <cstddef>\n#include <cstdint>\n\n";
  for (const std::string& header : members.types.headers())
    out += str_format("#include <{}>\n", header);
  out += str_format("#include <gantry/abi/untyped.hpp>\n#include <gantry/gantry.hpp>\n{}\n",
                    is_triton ? "#include <gantry/launch/triton.hpp>\n" : "");
  for (const std::string& header : options.includes) {
    if (header.find_first_of("\"\n\r") != std::string::npos)
      throw Error(str_format("'{}' cannot be included", detail::printable(header)));
    out +=
        str_format("#include \"{}\"\n{}", header, &header == &options.includes.back() ? "\n" : "");
  }
  const bool is_deprecated = names_deprecated_type(members.types.definitions() + members.lines);
  if (is_deprecated) {
    out +=
        "#ifdef __GNUC__\n#pragma GCC diagnostic push\n#pragma GCC diagnostic ignored "
        "\"-Wdeprecated-declarations\"\n#endif\n\n";
  }
  out += str_format("namespace {} {{\n\n{}", namespace_of(options), members.types.definitions());
  out += bytewise_promises(members.types.bytewise(), namespace_of(options));
  out += str_format(
      "/// `Kernels{{module}}` binds and checks every member.\nstruct Kernels {{\n  gantry::Module "
      "module;\n{}}};\n\n",
      members.lines);
  if (!options.embed.empty()) {
    out +=
        "/// The code, which is built into the program.\ngantry::Image image();\n\n"
        "inline Kernels load(const gantry::Context& context) { return {gantry::Module{context, "
        "image()}}; }\n\n";
  }
  out += str_format("}}  // namespace {}\n", namespace_of(options));
  return is_deprecated ? out + "\n#ifdef __GNUC__\n#pragma GCC diagnostic pop\n#endif\n" : out;
}

std::string embedding_text(const Input& input, const BindOptions& options) {
  const std::string bytes = bytes_with_evidence(input);
  std::string out =
      banner(options) +
      "#include <gantry/image/image.hpp>\n\n"
      "#ifdef __GNUC__\n#pragma GCC diagnostic ignored \"-Woverlength-strings\"\n#endif\n\n";
  out += str_format(
      "namespace {} {{\n\ngantry::Image image();\n\ngantry::Image image() {{\n  static const char "
      "bytes[] =",
      namespace_of(options));
  constexpr std::size_t line = 256;
  for (std::size_t at = 0; at < bytes.size(); at += line)
    out += "\n" + string_literal(std::string_view{bytes}.substr(at, line));
  out += str_format(
      ";\n  static const auto whole = gantry::Image::from_memory(std::string_view{{bytes, sizeof "
      "bytes - 1}}, {});\n  return whole;\n}}\n\n",
      string_literal(input.source.empty() ? file_name(options.file)
                                          : str_format("{} (compiled)", file_name(options.file))));
  return out + str_format("}}  // namespace {}\n", namespace_of(options));
}

}  // namespace

Status bind(const BindOptions& options) {
  const Input input = read_or_compile(options.file, options.source, options.archs);
  refuse_overwriting(input.files, {options.output, options.embed, options.depfile});
  if (options.archs.size() > 1 && input.source.empty())
    throw Error(
        str_format("{} is compiled already, so it takes only one --arch", name_of(options.file)));
  const Arch only = options.archs.size() == 1 ? arch_option(options.archs.front()) : Arch{};
  const Catalogue catalogue = catalogue_of(input.image, only, true);
  for (const auto& [declaration, kernel] : catalogue.kernels) {
    if (kernel.builds.back().address_size == 32)
      throw Error(str_format("{}: it is 32-bit code, which no current driver loads",
                             name_of(options.file)));
  }
  const std::string header =
      header_text(Members{catalogue, input.triton, options}, input.triton.has_value(), options);

  // A header that is left alone rebuilds nothing when only a kernel's body has changed.
  const auto old = detail::os::stamp(options.output);
  const bool is_current = !options.embed.empty() && options.output != "-" && old &&
                          old->size == header.size() && read_bytes(options.output) == header;
  if (!is_current) write_bytes(options.output, header);
  if (!options.embed.empty()) write_bytes(options.embed, embedding_text(input, options));
  write_depfile(options.depfile, options.embed.empty() ? options.output : options.embed,
                input.files);
  return Status::fine;
}

}  // namespace gantry::program
