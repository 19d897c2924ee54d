#include "files.hpp"

#include <set>
#include <system_error>

#include "image/image_state.hpp"
#include "image/text.hpp"
#include "jit/build.hpp"
#include "terminal.hpp"

namespace gantry::program {
namespace {

namespace os = detail::os;
using detail::text;

/// As GCC writes a path in a rule. Neither make nor ninja has an escape for a line end.
std::string escaped_for_make(const std::string& path) {
  const std::string absolute = os::absolute_path(path);
  if (absolute.find_first_of("\r\n") != std::string::npos)
    throw Error(text("{}: a depfile cannot name a path that has a line end in it", absolute));
  std::string escaped;
  std::size_t backslashes = 0;
  for (const char c : absolute) {
    // The backslashes before a blank are doubled, so that they do not cancel its own.
    if (c == ' ' || c == '\t') escaped.append(backslashes + 1, '\\');
    if (c == '#') escaped += '\\';
    if (c == '$') escaped += '$';
    escaped += c;
    backslashes = c == '\\' ? backslashes + 1 : 0;
  }
  return escaped;
}

bool is_same_file(const std::string& a, const std::string& b) {
  if (a.empty() || b.empty() || a == "-" || b == "-") return false;
  return os::is_same_file(a, b);
}

}  // namespace

std::string name_of(const std::string& path) { return path == "-" ? "<stdin>" : path; }

std::string read_bytes(const std::string& path) {
  try {
    return path == "-" ? os::read_input() : os::read_file(path);
  } catch (const std::system_error& error) {
    throw Error(text("{}: cannot read it: {}", name_of(path), error.code().message()));
  }
}

Image read_image(const std::string& path) try {
  if (path != "-") return Image::from_file(path, {});
  return detail::Access::make<Image>(
      std::make_shared<const detail::ImageState>(name_of(path), read_bytes(path), detail::Where{}));
} catch (const ImageError& error) {
  const std::string place = text("{}:{}:{}", name_of(path), error.line(), error.column());
  const std::string_view message = error.what();
  if (!message.starts_with(place + ": ")) throw;
  throw PlacedError(place, message.substr(place.size() + 2));
}

std::string companion(const std::string& name) {
  for (const char* folder : {"../lib", GANTRY_BIN_TO_LIB, "."}) {
    std::string path = os::real_path(text("{}/{}/{}", os::own_folder(), folder, name));
    if (!path.empty()) return path;
  }
  throw Error(text("{} is not installed beside this program", name));
}

Arch arch_option(const std::string& name) { return name.empty() ? Arch{} : Arch::parse(name, {}); }

detail::TargetDevice first_device() try {
  return detail::current_target("", {});
} catch (const DriverError&) {
  throw Error("there is no GPU to take the architecture from; state one, as in --arch sm_90");
}

std::vector<Output> outputs_for(const std::vector<std::string>& archs) {
  std::vector<Output> outputs;
  outputs.reserve(archs.size());
  for (const std::string& name : archs)
    outputs.push_back(
        {arch_option(name), name.starts_with("compute_") ? Format::ptx : Format::cubin});
  return outputs;
}

Input compile_source(const std::string& path, const SourceOptions& options,
                     const std::vector<Output>& outputs) {
  const Source source{read_bytes(path), name_of(path)};
  CompileOptions all{.include_paths = options.include_paths,
                     .defines = options.defines,
                     .instantiations = options.instantiations,
                     .flags = options.flags,
                     .cache = !options.no_cache,
                     .compiler = options.compiler == "nvcc" ? Compiler::nvcc : Compiler::nvrtc,
                     .relocatable = options.relocatable,
                     .lto = options.lto};
  if (outputs.size() > 1) {
    all.outputs = outputs;
  } else {
    all.arch = outputs.front().arch;
    all.format = outputs.front().format;
  }
  const detail::Compiled compiled = detail::compile_for(
      source, all, detail::needs_device(all) ? first_device() : detail::TargetDevice{}, {});
  if (!compiled.image.warnings().empty()) remark(compiled.image.warnings());

  Input input{compiled.image, {path}, detail::normalise_text(source.text)};
  std::set<std::string_view> listed;
  for (const auto& file : compiled.dependencies.files) {
    if (!file.stamp.is_folder && listed.insert(file.path).second) input.files.push_back(file.path);
  }
  return input;
}

Input read_or_compile(const std::string& path, const SourceOptions& options,
                      const std::vector<std::string>& archs) {
  if (!path.ends_with(".cu") && !path.ends_with(".cuh")) return {read_image(path), {path}};
  const Output any_current_gpu{{75}, Format::ptx};
  return compile_source(path, options,
                        archs.empty() ? std::vector{any_current_gpu} : outputs_for(archs));
}

void refuse_overwriting(const std::vector<std::string>& inputs,
                        const std::vector<std::string>& outputs) {
  std::vector<std::string> taken = inputs;
  for (const std::string& output : outputs) {
    for (const std::string& other : taken) {
      if (is_same_file(output, other))
        throw Error(text("writing {} would overwrite {}", output, other));
    }
    taken.push_back(output);
  }
}

void write_bytes(const std::string& path, std::string_view bytes) {
  if (path == "-") return print(bytes);
  try {
    os::replace_file(path, bytes);
  } catch (const std::system_error& error) {
    throw Error(text("{}: cannot write it: {}", path, error.code().message()));
  }
}

void write_depfile(const std::string& path, const std::string& target,
                   const std::vector<std::string>& inputs) {
  if (path.empty()) return;
  std::string rule = escaped_for_make(target) + ":";
  for (const std::string& input : inputs) {
    if (input != "-") rule += " \\\n  " + escaped_for_make(input);
  }
  write_bytes(path, rule + "\n");
}

}  // namespace gantry::program
