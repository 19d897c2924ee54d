#include <algorithm>

#include "detail/format.hpp"
#include "jit/advice.hpp"
#include "jit/compilers/compilers.hpp"
#include "jit/compilers/nvcc.hpp"
#include "jit/compilers/toolkit.hpp"
#include "jit/evidence/evidence.hpp"
#include "os/os.hpp"

namespace gantry::detail {
namespace {

/// nvcc is given the source's whole path, and lists what it finds beside that likewise. This puts
/// the user's own spelling back, under which the rest of Gantry knows the folder.
std::vector<std::string> opened_by(const Nvcc& nvcc, const Source& source) {
  const std::string whole = os::absolute_path(source.name);
  const std::string beside = folder_of(whole) + "/";
  const auto own_file = os::stamp(whole);
  std::vector<std::string> paths;
  for (const std::string& path : nvcc.opened) {
    if (path.starts_with(nvcc.folder.path()) || os::stamp(path) == own_file) continue;
    paths.push_back(path.starts_with(beside) && os::root_length(source.name) == 0
                        ? str_format("{}/{}", folder_of(source.name), path.substr(beside.size()))
                        : path);
  }
  return paths;
}

}  // namespace

std::string identity_of_nvcc(Where where) {
  const std::string program = find_nvcc(where);
  const std::string bin = folder_of(program);
  std::string fields;
  for (const std::string& part :
       {program, bin + "/nvcc.profile", bin + "/ptxas", bin + "/../nvvm/bin/cicc"})
    append_field(fields, identity_of(part));
  for (const std::string& folder : os::folders_in("PATH")) {
    const std::string host_compiler = os::real_path(folder + "/gcc");
    if (host_compiler.empty()) continue;
    append_field(fields, identity_of(host_compiler));
    break;
  }
  append_field(fields, os::environment("NVCC_CCBIN"));
  return fields;
}

Artifact build_with_nvcc(const Request& request, Where where) {
  Nvcc nvcc{request, where};
  HeaderSearch headers{request, headers_beside(nvcc.program)};
  Invocation invocation = request.invocation;
  if (request.is_lto) invocation.format = Format::ptx;
  const auto compile = [&] {
    return compile_then_describe(
        invocation, headers, [&](const Invocation& call) { return nvcc.invoke(call); },
        request.is_relocatable);
  };
  Outcome outcome = compile();
  if (const auto specific = specific_arch_for(outcome.log, nvcc.arch);
      !outcome.ok && request.driver != 0 && specific && specific->number == request.arch.number) {
    nvcc.arch = *specific;
    outcome = compile();
  }
  if (!outcome.ok) refuse_source(request, headers, outcome.log, where);
  if (request.is_lto) {
    invocation.format = Format::other;
    const Outcome ir = nvcc.invoke(invocation);
    if (!ir.ok) refuse_source(request, headers, ir.log, where);
    outcome.code = lto_unit(ir.code, outcome.code, nvcc.arch);
  }
  refuse_tile_kernels(request, headers, outcome.code, where);
  Dependencies dependencies = headers.finish(opened_by(nvcc, request.invocation.source));
  if (nvcc.may_have_read_other_source() || nvcc.may_read_options_file())
    dependencies.complete = false;
  return {std::move(outcome.code), std::move(outcome.log), std::move(dependencies)};
}

}  // namespace gantry::detail
