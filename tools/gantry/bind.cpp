#include <algorithm>

#include "check/names.hpp"
#include "commands.hpp"
#include "files.hpp"
#include "host_types.hpp"
#include "os/files.hpp"
#include "scan.hpp"
#include "terminal.hpp"

namespace gantry::program {
namespace {

using detail::text;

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
      throw Error(text("'{}' is no name for a namespace", options.scope));
  }
  return options.scope;
}

/// The members of the struct, and the types that they need.
class Members {
 public:
  Members(const Catalogue& catalogue, const BindOptions& options)
      : types(names_, !options.includes.empty()) {
    std::map<std::string, std::size_t> overloads;
    for (const auto& [declaration, kernel] : catalogue.kernels)
      ++overloads[detail::source_name(kernel.symbol).name];
    for (const auto& [declaration, kernel] : catalogue.kernels) {
      if (!matches(options.kernel, kernel.symbol)) continue;
      const detail::SourceName name = detail::source_name(kernel.symbol);
      add_kernel(kernel, name, overloads[name.name] > 1 ? declaration : name.name);
    }
    if (lines.empty() && !options.kernel.empty())
      throw Error(text("{}: no kernel matches '{}'", name_of(options.file), options.kernel));
    for (const auto& [name, variable] : catalogue.variables) add_variable(variable, name);
  }

 private:
  Scope names_{"Kernels", "gantry", "image", "load", "module", "std"};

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
    lines += text("\n  // {} is left out: {}.\n", comment_text(spelling), reason);
    remark(text("gantry: warning: {} is left out: {}", spelling, reason));
  }

  void add(std::string_view handle, std::string_view getter, const std::string& type,
           const std::string& wanted, const std::string& spelling, const std::string& symbol) {
    const std::string name = names_.claim(wanted);
    lines += name == spelling ? "\n" : text("\n  /// {}\n", comment_text(spelling));
    lines += text("  gantry::{}<{}> {} =\n      module.{}<{}>({});\n", handle, type, name, getter,
                  type, lookup_name(symbol, spelling));
  }

  void add_kernel(const CataloguedKernel& kernel, const detail::SourceName& name,
                  const std::string& wanted) {
    const Build& build = kernel.builds.back();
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

    const bool is_spelled = name.parameters && name.parameters->size() == build.parameters.size();
    std::vector<std::string> parameters;
    parameters.reserve(build.parameters.size());
    for (std::size_t i = 0; i < build.parameters.size(); ++i) {
      parameters.push_back(
          types.parameter(build.parameters[i], is_spelled ? &(*name.parameters)[i] : nullptr));
    }
    add("Kernel", "kernel", text("void({})", detail::join(parameters, ", ")), wanted,
        name.declaration(), kernel.symbol);
  }

  void add_variable(const CataloguedVariable& variable, const std::string& name) {
    if (variable.space == Space::reference) return;
    if (variable.definitions > 1) return leave_out(name, "several files each have one");
    const bool is_constant = variable.space == Space::constant;
    add(is_constant ? "Constant" : "Global", is_constant ? "constant" : "global",
        types.variable(variable.value), name, name, variable.symbol);
  }
};

std::string banner(const BindOptions& options) {
  return text("// Written by gantry bind from {}. Do not edit.\n\n",
              comment_text(file_name(options.file)));
}

std::string header_text(const Members& members, const BindOptions& options) {
  std::string out = banner(options) + "#pragma once\n\n#include <cstdint>\n\n";
  for (const std::string_view header : members.types.headers())
    out += text("#include <{}>\n", header);
  out += "#include <gantry/abi/untyped.hpp>\n#include <gantry/gantry.hpp>\n\n";
  for (const std::string& header : options.includes) {
    if (header.find_first_of("\"\n\r") != std::string::npos)
      throw Error(text("'{}' cannot be included", detail::printable(header)));
    out += text("#include \"{}\"\n{}", header, &header == &options.includes.back() ? "\n" : "");
  }
  out += text("namespace {} {{\n\n{}", namespace_of(options), members.types.definitions());
  out += text(
      "/// `Kernels{{module}}` binds and checks every member.\nstruct Kernels {{\n  gantry::Module "
      "module;\n{}}};\n\n",
      members.lines);
  if (!options.embed.empty()) {
    out +=
        "/// The code, which is built into the program.\ngantry::Image image();\n\n"
        "inline Kernels load(const gantry::Context& context) { return {gantry::Module{context, "
        "image()}}; }\n\n";
  }
  return out + text("}}  // namespace {}\n", namespace_of(options));
}

std::string embedding_text(const Input& input, const BindOptions& options) {
  const Image& image = input.image;
  std::string out =
      banner(options) +
      "#include <gantry/image/image.hpp>\n\n"
      "#ifdef __GNUC__\n#pragma GCC diagnostic ignored \"-Woverlength-strings\"\n#endif\n\n";
  out += text(
      "namespace {} {{\n\ngantry::Image image();\n\ngantry::Image image() {{\n  static const char "
      "bytes[] =",
      namespace_of(options));
  constexpr std::size_t line = 256;
  for (std::size_t at = 0; at < image.bytes().size(); at += line)
    out += "\n" + string_literal(image.bytes().substr(at, line));
  out += text(
      ";\n  static const auto whole = gantry::Image::from_memory(std::string_view{{bytes, sizeof "
      "bytes - 1}}, {});\n  return whole;\n}}\n\n",
      string_literal(input.source.empty() ? file_name(options.file)
                                          : text("{} (compiled)", file_name(options.file))));
  return out + text("}}  // namespace {}\n", namespace_of(options));
}

}  // namespace

Status bind(const BindOptions& options) {
  const Input input = read_or_compile(options.file, options.source, options.archs);
  refuse_overwriting(input.files, {options.output, options.embed, options.depfile});
  if (options.archs.size() > 1 && input.source.empty())
    throw Error(text("{} is compiled already, so it takes only one --arch", name_of(options.file)));
  const Arch only = options.archs.size() == 1 ? arch_option(options.archs.front()) : Arch{};
  const Catalogue catalogue = catalogue_of(input.image, only, true);
  for (const auto& [declaration, kernel] : catalogue.kernels) {
    if (kernel.builds.back().address_size == 32)
      throw Error(
          text("{}: it is 32-bit code, which no current driver loads", name_of(options.file)));
  }
  const std::string header = header_text(Members{catalogue, options}, options);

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
