#include <system_error>

#include <gantry/jit/compile.hpp>

#include "abi/spelling.hpp"
#include "detail/format.hpp"
#include "driver/api.hpp"
#include "jit/build.hpp"
#include "os/os.hpp"

namespace gantry {
namespace detail {
namespace {

Arch arch_of_current_device(const Source& source, Where where) {
  try {
    CUcontext current = nullptr;
    const bool has_context =
        driver(where).cuCtxGetCurrent(&current) == CUDA_SUCCESS && current != nullptr;
    return (has_context ? Context::current(where).device() : Device{0, where}).arch(where);
  } catch (const DriverError& error) {
    const std::string_view reason = error.what();
    throw DriverError(text("compiling {}: no architecture is stated, and no GPU is there to take "
                           "it from; state one, as in {{.arch = {{90}}}}\n  {}",
                           source.name, reason.substr(0, reason.find('\n'))),
                      error.result(), error.operation(), where);
  }
}

}  // namespace

Module compile_module(const Context& context, const Source& source, std::string_view kernel,
                      const CompileOptions& options, Where where) {
  CompileOptions all = options;
  if (kernel.ends_with('>')) all.instantiations.emplace_back(kernel);
  const Request request = make_request(source, all, context.device().arch(where), where);
  return {context, compile_request(request, all, where).image, where};
}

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
  return text("{}<{}>", name, join(arguments, ", "));
}

}  // namespace detail

Source Source::from_file(const detail::Path& path, detail::Where where) {
  try {
    return {detail::os::read_file(path.text), path.text};
  } catch (const std::system_error& error) {
    throw CompileError(detail::text("{}: cannot read it: {}", path.text, error.code().message()),
                       where);
  }
}

Image compile(const Source& source, const CompileOptions& options, detail::Where where) {
  const Arch device =
      options.arch.number == 0 ? detail::arch_of_current_device(source, where) : Arch{};
  return detail::compile_request(detail::make_request(source, options, device, where), options,
                                 where)
      .image;
}

}  // namespace gantry
