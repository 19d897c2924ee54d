#include <system_error>

#include <gantry/jit/compile.hpp>

#include "abi/spelling.hpp"
#include "detail/format.hpp"
#include "jit/build.hpp"
#include "os/os.hpp"

namespace gantry {
namespace detail {

std::string device_spelling(const Type& type) {
  if (type.kind == Kind::pointer) {
    Type pointee = *type.element;
    const std::string name = device_spelling(pointee);
    pointee.name = name;
    Type pointer = type;
    pointer.element = &pointee;
    return spelling(pointer);
  }
  if (type.width == Width::address) return "size_t";
  if (type.width == Width::device_long) return "long";
  const bool is_handle =
      type.name == outline_of<TextureHandle>.name || type.name == outline_of<SurfaceHandle>.name;
  return is_handle ? "unsigned long long" : spelling(type);
}

std::string with_arguments(std::string_view name, std::initializer_list<std::string> arguments) {
  return str_format("{}<{}>", name, join(arguments, ", "));
}

}  // namespace detail

Source Source::from_file(const detail::Path& path, detail::Where where) {
  try {
    return {detail::os::read_file(path.text), path.text};
  } catch (const std::system_error& error) {
    throw CompileError(
        detail::str_format("{}: cannot read it: {}", path.text, error.code().message()), where);
  }
}

Image compile(const Source& source, const CompileOptions& options, detail::Where where) {
  const detail::TargetDevice device =
      detail::needs_device(options) ? detail::current_target("compiling " + source.name, where)
                                    : detail::TargetDevice{};
  return detail::compile_for(source, options, device, where).image;
}

}  // namespace gantry
