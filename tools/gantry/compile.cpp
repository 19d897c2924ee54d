#include "commands.hpp"
#include "files.hpp"
#include "jit/cache.hpp"
#include "terminal.hpp"

namespace gantry::program {
namespace {

using detail::text;

std::string size_text(std::uint64_t bytes) {
  if (bytes < 1024) return text("{} bytes", bytes);
  const std::size_t power = bytes >> 30U != 0 ? 3 : bytes >> 20U != 0 ? 2 : 1;
  return text("{:.1f} {}iB", static_cast<double>(bytes) / static_cast<double>(1ULL << (10 * power)),
              " KMG"[power]);
}

std::string usage_text(const detail::Cache::Usage& usage) {
  return text("{} {}, {}", usage.entries, usage.entries == 1 ? "entry" : "entries",
              size_text(usage.bytes));
}

}  // namespace

Status compile_file(const CompileFileOptions& options) {
  const bool ptx = options.ptx || options.output.ends_with(".ptx") ||
                   (options.arch.starts_with("compute_") && !options.output.ends_with(".cubin"));
  const Input input = compile_source(options.file, options.source, arch_option(options.arch),
                                     ptx ? Format::ptx : Format::cubin);
  refuse_overwriting(input.files, {options.output, options.depfile});
  write_bytes(options.output, input.image.bytes());
  write_depfile(options.depfile, options.output, input.files);
  return Status::fine;
}

Status describe_cache() {
  const detail::Cache cache;
  print(text("folder  {}\nholds   {}\nlimit   {}\n", cache.folder(), usage_text(cache.usage()),
             size_text(cache.capacity())));
  if (!cache.obstacle().empty()) print(text("It is not in use: {}\n", cache.obstacle()));
  return Status::fine;
}

Status clear_cache() {
  const detail::Cache cache;
  if (cache.folder().empty() || (cache.capacity() != 0 && !cache.obstacle().empty())) {
    throw Error(text("cannot clear the cache {}: {}", cache.folder(), cache.obstacle()));
  }
  const auto before = cache.usage();
  cache.trim(0);
  const auto left = cache.usage();
  if (left.entries != 0 && left.entries >= before.entries) {
    throw Error(text("{}: cannot remove its entries; is it read-only?", cache.folder()));
  }
  print(text("Removed {} from {}\n", usage_text(before), cache.folder()));
  return Status::fine;
}

}  // namespace gantry::program
