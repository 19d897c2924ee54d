#include <system_error>

#include "commands/commands.hpp"
#include "files.hpp"
#include "jit/build.hpp"
#include "jit/cache/exported.hpp"
#include "link/link.hpp"
#include "terminal.hpp"

namespace gantry::program {
namespace {

using detail::str_format;

std::string size_text(std::uint64_t bytes) {
  if (bytes < 1024) return str_format("{} bytes", bytes);
  std::size_t power = 1;
  while (power < 3 && bytes >> (10 * (power + 1)) != 0) ++power;
  return str_format("{:.1f} {}iB",
                    static_cast<double>(bytes) / static_cast<double>(1ULL << (10 * power)),
                    " KMG"[power]);
}

std::string usage_text(const detail::Cache::Usage& usage) {
  return str_format("{} {}, {}", usage.entries, usage.entries == 1 ? "entry" : "entries",
                    size_text(usage.bytes));
}

}  // namespace

Status compile_file(const CompileFileOptions& options) {
  std::vector<Output> outputs =
      options.archs.empty() ? std::vector<Output>(1) : outputs_for(options.archs);
  const bool names_ptx = options.output.ends_with(".ptx");
  const bool names_cubin = options.output.ends_with(".cubin");
  if ((outputs.size() > 1 || options.source.lto) && (names_ptx || names_cubin)) {
    throw Error(str_format("{} a fatbin, which should not be called {}",
                           options.source.lto ? "--lto makes" : "several architectures make",
                           options.output));
  }
  for (Output& output : outputs) {
    if (names_cubin) output.format = Format::cubin;
    if (names_ptx || options.ptx) output.format = Format::ptx;
  }
  const Input input = compile_source(options.file, options.source, outputs);
  refuse_overwriting(input.files, {options.output, options.depfile});
  write_bytes(options.output, input.image.bytes());
  write_depfile(options.depfile, options.output, input.files);
  return Status::fine;
}

Status link_files(const LinkFilesOptions& options) {
  refuse_overwriting(options.files, {options.output});
  const LinkOptions all{
      .arch = arch_option(options.arch), .flags = options.flags, .cache = !options.no_cache};
  std::vector<Image> units;
  units.reserve(options.files.size());
  for (const std::string& file : options.files) units.push_back(read_image(file));
  const Image linked = detail::link_for(
      units, all, options.arch.empty() ? first_device() : detail::TargetDevice{}, {});
  if (!linked.warnings().empty()) print_note(linked.warnings());
  write_bytes(options.output, linked.bytes());
  return Status::fine;
}

Status export_cache(const std::string& folder) try {
  const detail::Cache cache;
  if (!cache.obstacle().empty())
    throw Error(str_format("cannot export the cache {}: {}", cache.folder(), cache.obstacle()));
  print(str_format("Exported {} to {}\n", usage_text(detail::export_cache(cache, folder)),
                   one_line(folder)));
  return Status::fine;
} catch (const std::system_error& error) {
  throw Error(str_format("{}: cannot write it: {}", folder, error.code().message()));
}

Status describe_cache() {
  const detail::Cache cache;
  print(str_format("folder  {}\nholds   {}\nlimit   {}\n", one_line(cache.folder()),
                   usage_text(cache.usage()), size_text(cache.capacity())));
  if (!cache.obstacle().empty())
    print(str_format("It is not in use: {}\n", one_line(cache.obstacle())));
  return Status::fine;
}

Status clear_cache() {
  const detail::Cache cache;
  if (cache.folder().empty() || (cache.capacity() != 0 && !cache.obstacle().empty())) {
    throw Error(str_format("cannot clear the cache {}: {}", cache.folder(), cache.obstacle()));
  }
  const auto before = cache.usage();
  cache.trim(0);
  const auto left = cache.usage();
  if (left.entries != 0 && left.entries >= before.entries) {
    throw Error(str_format("{}: cannot remove its entries; is it read-only?", cache.folder()));
  }
  print(str_format("Removed {} from {}\n", usage_text(before), one_line(cache.folder())));
  return Status::fine;
}

}  // namespace gantry::program
