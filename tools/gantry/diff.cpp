#include <algorithm>

#include "abi/spelling.hpp"
#include "catalogue.hpp"
#include "check/names.hpp"
#include "check/rules.hpp"
#include "commands.hpp"
#include "files.hpp"
#include "listing.hpp"
#include "terminal.hpp"

namespace gantry::program {
namespace {

using detail::text;

/// What changed in one kernel or variable.
struct Changes {
  void add(bool breaking, const std::string& line) {
    if (std::ranges::count(lines, line) == 0) lines.push_back(line);
    breaks = breaks || breaking;
  }

  std::vector<std::string> lines = {};
  bool breaks = false;
};

std::string replaced(std::string line, std::string_view from, std::string_view to) {
  for (std::size_t at = 0; (at = line.find(from, at)) != std::string::npos; at += to.size())
    line.replace(at, from.size(), to);
  return line;
}

/// A caller of the old build has the old types, so it is checked as any host would be.
void compare_types(const std::string& subject, const Value& before, const Value& after,
                   Changes& changes) {
  if (before.source != nullptr && after.source != nullptr) {
    if (const auto objection =
            compare_with_source(*before.source, *after.source, Abi::lp64).objection) {
      const std::string reason =
          replaced(replaced(objection->reason, "on the host", "before"), "on the device", "now");
      changes.add(objection->severity == Severity::error,
                  text("{} {}", subject, replaced(reason, "the device has", "it now has")));
    } else if (spelling(*before.source) != spelling(*after.source)) {
      changes.add(false,
                  text("{}: {} -> {}", subject, spelling(*before.source), spelling(*after.source)));
    }
    return;
  }
  const auto is_typed = [](const Value& value) {
    // Compilers declare arrays of anything as bytes.
    return value.kind != DeclaredKind::unknown && value.ptx_type != ".u8" &&
           value.ptx_type != ".s8";
  };
  if (is_typed(before) && is_typed(after) &&
      (before.kind == DeclaredKind::floating) != (after.kind == DeclaredKind::floating)) {
    changes.add(true, text("{}: {} -> {}", subject, before.ptx_type, after.ptx_type));
  }
}

void compare_parameters(const Build& before, const Build& after, Changes& changes) {
  const std::size_t old_count = before.parameters.size();
  const std::size_t new_count = after.parameters.size();
  if (old_count != new_count)
    changes.add(true, text("{} -> {}", detail::counted(old_count, "parameter"), new_count));

  bool may_move = false;  // above 16-byte alignment, each architecture has offsets of its own
  for (std::size_t i = 0; i < std::min(old_count, new_count); ++i) {
    const Value& from = before.parameters[i];
    const Value& to = after.parameters[i];
    may_move = may_move || (before.arch != after.arch && from.size % 32 == 0 &&
                            (from.align == 0 || from.align > 16));
    std::vector<std::string> moves;
    if (from.offset && to.offset && from.offset != to.offset && !may_move)
      moves.push_back(text("offset {} -> {}", *from.offset, *to.offset));
    if (from.size != to.size) moves.push_back(text("size {} -> {}", from.size, to.size));
    if (!moves.empty()) changes.add(true, text("parameter {}: {}", i, detail::join(moves, ", ")));
    compare_types(text("parameter {}", i), from, to, changes);
  }
}

std::uint64_t threads_in(const KernelInfo::Dimensions& size) {
  constexpr std::uint64_t any_block = 1024;
  return size ? std::min(std::uint64_t{(*size)[0]} * (*size)[1] * (*size)[2], any_block)
              : any_block;
}

void compare_builds(const Build& before, const Build& after, Changes& changes) {
  if (before.address_size && after.address_size && before.address_size != after.address_size) {
    changes.add(true, text("{}-bit -> {}-bit", *before.address_size, *after.address_size));
  }
  compare_parameters(before, after, changes);
  const auto compare_bound = [&](std::string_view name, KernelInfo::Dimensions Build::* bound,
                                 bool breaks) {
    if (before.*bound != after.*bound)
      changes.add(breaks, text("{}: {} -> {}", name, dimensions_text(before.*bound),
                               dimensions_text(after.*bound)));
  };
  const std::uint64_t largest_block =
      std::min(threads_in(before.max_block), threads_in(before.required_block));
  compare_bound("largest block", &Build::max_block, threads_in(after.max_block) < largest_block);
  // A caller may have left the block or the cluster to the kernel, so dropping either breaks it
  // too.
  compare_bound("required block", &Build::required_block, true);
  compare_bound("cluster", &Build::cluster, true);
}

Changes compare(const CataloguedKernel& before, const CataloguedKernel& after) {
  Changes changes;
  const std::string declaration = detail::source_name(after.symbol).declaration();
  if (detail::source_name(before.symbol).declaration() != declaration)
    changes.add(true, "it is now " + declaration + ", with another symbol");
  // Each old build meets the one that its GPU would now run.
  for (const Build& old_build : before.builds) {
    const auto later = std::ranges::upper_bound(after.builds, old_build.arch, {}, &Build::arch);
    compare_builds(old_build, later == after.builds.begin() ? *later : later[-1], changes);
  }
  return changes;
}

Changes compare(const CataloguedVariable& before, const CataloguedVariable& after) {
  Changes changes;
  if (before.space != after.space)
    changes.add(true, text("space {} -> {}", space_word(before.space), space_word(after.space)));
  if (before.value.size != after.value.size) {
    changes.add(true, text("size {} -> {}", before.value.size, after.value.size));
  } else {
    compare_types("the variable", before.value, after.value, changes);
  }
  return changes;
}

class Differ {
 public:
  template <class Item>
  void report(std::string_view noun, const std::map<std::string, Item>& before,
              const std::map<std::string, Item>& after) {
    // What only one side has, by name: one of a name on each side is a change of signature.
    using Keys = std::vector<const std::string*>;
    std::map<std::string, std::array<Keys, 2>> unmatched;  // NOLINT(misc-const-correctness)
    for (const auto& [key, item] : before) {
      if (const auto found = after.find(key); found != after.end()) {
        show_changes(noun, key, compare(item, found->second));
      } else {
        unmatched[detail::source_name(item.symbol).name][0].push_back(&key);
      }
    }
    for (const auto& [key, item] : after) {
      if (!before.contains(key))
        unmatched[detail::source_name(item.symbol).name][1].push_back(&key);
    }
    for (const auto& [name, sides] : unmatched) {
      const auto& [gone, fresh] = sides;
      if (gone.size() == 1 && fresh.size() == 1) {
        show_changes(noun, *gone[0], compare(before.at(*gone[0]), after.at(*fresh[0])));
        continue;
      }
      for (const std::string* key : gone) show("removed", noun, *key, true);
      for (const std::string* key : fresh) show("added", noun, *key, false);
    }
  }

  std::size_t shown = 0;
  std::size_t breaking = 0;

 private:
  void show(std::string_view verb, std::string_view noun, std::string_view name, bool breaks) {
    print(text("{} {} {}{}\n", styled(breaks ? Style::red : Style::green, verb), noun, name,
               breaks || verb == "added" ? "" : " (compatible)"));
    ++shown;
    breaking += breaks ? 1 : 0;
  }

  void show_changes(std::string_view noun, std::string_view name, const Changes& changes) {
    if (changes.lines.empty()) return;
    show("changed", noun, name, changes.breaks);
    for (const std::string& line : changes.lines) print(text("  {}\n", line));
  }
};

}  // namespace

Status diff(const DiffOptions& options) {
  if (options.old_file == "-" && options.new_file == "-")
    throw Error("standard input can be read only once");
  const Arch arch = arch_option(options.arch);
  const Image old_image = read_image(options.old_file);
  const Image new_image = read_image(options.new_file);
  const Catalogue before = catalogue_of(old_image, arch, false);
  const Catalogue after = catalogue_of(new_image, arch, false);

  if (before.targets != after.targets)
    print(text("note: the code was {}, and is now {}\n", detail::listed(before.targets),
               detail::listed(after.targets)));
  Differ differ;
  differ.report("kernel", before.kernels, after.kernels);
  differ.report("variable", before.variables, after.variables);
  print(differ.shown == 0 ? "Nothing changed for a caller.\n"
                          : text("{}; {} would break a caller of the old build.\n",
                                 detail::counted(differ.shown, "difference"),
                                 differ.breaking == 0 ? "none" : std::to_string(differ.breaking)));
  return differ.breaking == 0 ? Status::fine : Status::finding;
}

}  // namespace gantry::program
