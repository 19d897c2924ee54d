#include "jit/request.hpp"

#include <algorithm>

#include "detail/format.hpp"
#include "image/text.hpp"
#include "os/files.hpp"

namespace gantry::detail {
namespace {

Source cleaned(const Source& source, Where where) {
  Source clean{normalise_text(source.text), source.name};
  if (clean.text.find('\0') != std::string::npos) {
    throw CompileError(text("{} has a NUL byte in it, so it is no CUDA source", source.name),
                       where);
  }
  return clean;
}

/// The values of an option, whichever way NVRTC lets it be written: `-Ix`, `-I x`, `--long=x`.
std::vector<std::string> values_of(const std::vector<std::string>& flags,
                                   std::initializer_list<std::string_view> names) {
  std::vector<std::string> values;
  for (auto flag = flags.begin(); flag != flags.end(); ++flag) {
    const std::string_view whole =
        std::string_view{*flag}.substr(std::min(flag->find_first_not_of(' '), flag->size()));
    const auto* name =
        std::ranges::find_if(names, [&](auto one) { return whole.starts_with(one); });
    if (name == names.end()) continue;
    const std::size_t start = whole.find_first_not_of("= ", name->size());
    if (start != std::string_view::npos) {
      values.emplace_back(whole.substr(start));
    } else {
      values.push_back(flag + 1 != flags.end() ? *++flag : "");
    }
  }
  return values;
}

void refuse_misuse(const Source& source, const CompileOptions& options, Where where) {
  const auto refuse = [&](std::string_view reason) {
    throw ArgumentError(text("compiling {}: {}", source.name, reason), where);
  };
  const auto has = [&](std::initializer_list<std::string_view> names) {
    return !values_of(options.flags, names).empty();
  };
  if (options.format == Format::other ||
      has({"-dlto", "--dlink-time-opt", "-optix-ir", "--optix-ir"})) {
    refuse("the output must be a cubin or PTX");
  }
  if (has({"-arch", "--gpu-architecture"}))
    refuse("state the architecture as the option `arch`, not as a flag");
  if (has({"-pch", "--pch", "-create-pch", "--create-pch", "-use-pch", "--use-pch"})) {
    refuse(
        "NVRTC does not notice a changed header under its own precompiled ones, so Gantry makes "
        "them itself; drop that flag");
  }
  if (source.text.ends_with(".cu") && os::stamp(source.text)) {
    refuse(text("'{}' is the name of a file, not source; use Source::from_file", source.text));
  }
}

}  // namespace

void append_field(std::string& fields, std::string_view field) {
  fields += std::to_string(field.size());
  fields += ':';
  fields += field;
}

std::string Request::setting() const {
  std::string fields = text("{} {} {} {} {} ", arch.name(), static_cast<int>(invocation.format),
                            is_for_device, invocation.flags.size(), invocation.headers.size());
  append_field(fields, toolkit.identity);
  append_field(fields, folder_of(invocation.source.name));
  for (const std::string& flag : invocation.flags) append_field(fields, flag);
  for (const Source& header : invocation.headers) {
    append_field(fields, header.name);
    append_field(fields, header.text);
  }
  // Debug information has whole paths in it.
  const bool has_paths =
      !values_of(invocation.flags, {"-G", "--device-debug", "-lineinfo", "--generate-line-info"})
           .empty();
  append_field(fields, has_paths ? os::real_path(".") : "");
  return fields;
}

std::string Request::key() const {
  std::string fields = setting();
  append_field(fields, invocation.source.name);
  append_field(fields, invocation.source.text);
  for (const std::string& expression : invocation.expressions) append_field(fields, expression);
  return fields;
}

Request make_request(const Source& source, const CompileOptions& options, Arch device,
                     Where where) {
  refuse_misuse(source, options, where);
  const bool is_for_device = options.arch.number == 0;
  Request request{.invocation = {.source = cleaned(source, where), .format = options.format},
                  .arch = is_for_device ? device : options.arch,
                  .is_for_device = is_for_device,
                  .toolkit = toolkit(where)};
  Invocation& call = request.invocation;
  for (const Source& header : options.headers) call.headers.push_back(cleaned(header, where));
  for (const std::string& name : options.instantiations) {
    if (std::ranges::count(call.expressions, name) == 0) call.expressions.push_back(name);
  }
  for (const std::string& define : options.defines) call.flags.push_back("-D" + define);
  for (const std::string& path : options.include_paths)
    call.flags.push_back("-I" + (path.empty() ? "." : path));
  call.flags.insert(call.flags.end(), options.flags.begin(), options.flags.end());
  for (const std::string& path : request.toolkit.include_paths) call.flags.push_back("-I" + path);
  request.include_paths = values_of(call.flags, {"-I", "--include-path"});
  request.pre_includes = values_of(call.flags, {"-include", "--pre-include"});
  return request;
}

}  // namespace gantry::detail
