#include "changes/kernel_changes.hpp"

#include <algorithm>
#include <climits>

#include "abi/declaration.hpp"
#include "check/symbols/names.hpp"
#include "detail/format.hpp"
#include "listing/listing.hpp"

namespace gantry::program {
namespace {

using detail::str_format;

/// Returns whether the evidence tells the type on both sides.
bool compare_values(const std::string& subject, const Value& before, const Value& after,
                    Changes& changes) {
  const auto is_described = [](const Value& value) {
    return value.source != nullptr && !is_unknown(*value.source);
  };
  if (is_described(before) && is_described(after)) {
    compare_types(subject, *before.source, *after.source, changes);
    return true;
  }
  const auto is_typed = [](const Value& value) {
    // Compilers declare arrays of anything as bytes.
    return value.kind != DeclaredKind::unknown && value.ptx_type != ".u8" &&
           value.ptx_type != ".s8";
  };
  if (!is_typed(before) || !is_typed(after)) return false;
  // An integer in PTX may have either sign, or be an enum, or point to anything.
  const auto is_exact = [](const Value& value) {
    return value.kind == DeclaredKind::floating || value.kind == DeclaredKind::reference;
  };
  if (!is_exact(before) && !is_exact(after)) return false;
  if (before.ptx_type != after.ptx_type)
    changes.add(true, str_format("{}: {} -> {}", subject, before.ptx_type, after.ptx_type));
  return true;
}

class KernelComparison {
 public:
  KernelComparison(const CataloguedKernel& before, const CataloguedKernel& after) {
    detail::SourceName old_name = detail::source_name(before.symbol);
    const std::string declaration = detail::source_name(after.symbol).declaration();
    has_new_symbol_ = old_name.declaration() != declaration;
    if (has_new_symbol_) changes_.add(true, "it is now " + declaration + ", with another symbol");
    if (old_name.parameters) spelled_ = std::move(*old_name.parameters);
  }

  void compare(const Build& before, const Build& after) {
    if (before.address_size && after.address_size && before.address_size != after.address_size)
      changes_.add(true, str_format("{}-bit -> {}-bit", *before.address_size, *after.address_size));
    compare_parameters(before, after);
    compare_parameter_names(before.parameters, after.parameters);
    compare_bounds(before, after);
  }

  Changes finish() && {
    // No caller reaches a kernel that has another symbol, so nothing else about it matters.
    if (has_new_symbol_) changes_.unseen.clear();
    if (has_new_symbol_ || untyped_.empty()) return std::move(changes_);
    std::vector<std::string> numbers;
    numbers.reserve(untyped_.size());
    for (const std::size_t i : untyped_) numbers.push_back(std::to_string(i));
    changes_.unseen.insert(
        str_format("the {} {}", numbers.size() == 1 ? "type of parameter" : "types of parameters",
                   detail::listed(numbers)));
    return std::move(changes_);
  }

 private:
  void compare_parameters(const Build& before, const Build& after) {
    const std::size_t old_count = before.parameters.size();
    const std::size_t new_count = after.parameters.size();
    if (old_count != new_count)
      changes_.add(true,
                   str_format("{} -> {}", detail::counted(old_count, "parameter"), new_count));

    bool may_move = false;  // above 16-byte alignment, each architecture has offsets of its own
    for (std::size_t i = 0; i < std::min(old_count, new_count); ++i) {
      const Value& from = before.parameters[i];
      const Value& to = after.parameters[i];
      const std::string subject = from.name.empty() || from.name != to.name
                                      ? str_format("parameter {}", i)
                                      : str_format("parameter {} ({})", i, from.name);
      may_move = may_move || (before.arch != after.arch && from.size % 32 == 0 &&
                              (from.align == 0 || from.align > 16));
      std::vector<std::string> moves;
      if (from.offset && to.offset && from.offset != to.offset && !may_move)
        moves.push_back(str_format("offset {} -> {}", *from.offset, *to.offset));
      if (from.size != to.size) moves.push_back(str_format("size {} -> {}", from.size, to.size));
      if (!moves.empty())
        changes_.add(true, str_format("{}: {}", subject, detail::join(moves, ", ")));
      if (compare_values(subject, from, to, changes_)) continue;
      if (spelled_.size() != old_count) {
        untyped_.insert(i);
      } else if (!is_settled_by_name(spelled_[i].base)) {
        changes_.unseen.insert("the definition of " + spelled_[i].base);
      }
    }
  }

  /// Two parameters of one type may have changed places, which only their names show.
  void compare_parameter_names(const std::vector<Value>& before, const std::vector<Value>& after) {
    std::map<std::string_view, std::size_t> positions;
    for (std::size_t i = 0; i < after.size(); ++i) positions.emplace(after[i].name, i);
    for (std::size_t i = 0; i < std::min(before.size(), after.size()); ++i) {
      const std::string& name = before[i].name;
      if (name.empty() || after[i].name.empty() || name == after[i].name) continue;
      if (const auto moved = positions.find(name); moved != positions.end()) {
        changes_.add(true,
                     str_format("parameter {} ({}) is now parameter {}", i, name, moved->second));
      } else {
        changes_.add(false, str_format("parameter {} ({}): renamed {}", i, name, after[i].name));
      }
    }
  }

  static std::uint64_t threads_in(const KernelInfo::Dimensions& size) {
    constexpr std::uint64_t any_block = 1024;
    return size ? std::min(std::uint64_t{(*size)[0]} * (*size)[1] * (*size)[2], any_block)
                : any_block;
  }

  void compare_bounds(const Build& before, const Build& after) {
    const auto compare_bound = [&](std::string_view name, KernelInfo::Dimensions Build::* bound,
                                   bool breaks) {
      if (before.*bound != after.*bound)
        changes_.add(breaks, str_format("{}: {} -> {}", name, dimensions_text(before.*bound),
                                        dimensions_text(after.*bound)));
    };
    const std::uint64_t largest_block =
        std::min(threads_in(before.max_block), threads_in(before.required_block));
    compare_bound("largest block", &Build::max_block, threads_in(after.max_block) < largest_block);
    // A caller may have left the block or the cluster to the kernel, so dropping either breaks it
    // too.
    compare_bound("required block", &Build::required_block, true);
    compare_bound("cluster", &Build::cluster, true);
    compare_cluster_rules(before, after);
  }

  void compare_cluster_rules(const Build& before, const Build& after) {
    const auto blocks_text = [](std::optional<unsigned> blocks) {
      return blocks ? detail::counted(*blocks, "block") : "none";
    };
    if (before.max_cluster_blocks != after.max_cluster_blocks) {
      const bool shrinks = after.max_cluster_blocks.value_or(UINT_MAX) <
                           before.max_cluster_blocks.value_or(UINT_MAX);
      changes_.add(shrinks,
                   str_format("largest cluster: {} -> {}", blocks_text(before.max_cluster_blocks),
                              blocks_text(after.max_cluster_blocks)));
    }
    if (before.needs_cluster != after.needs_cluster && before.cluster == after.cluster) {
      changes_.add(after.needs_cluster && !after.cluster,
                   after.needs_cluster ? "a launch now needs a cluster"
                                       : "a launch no longer needs a cluster");
    }
    if (before.grid_counts_clusters != after.grid_counts_clusters) {
      changes_.add(true, after.grid_counts_clusters ? "the grid now counts clusters, not blocks"
                                                    : "the grid now counts blocks, not clusters");
    }
  }

  Changes changes_;
  bool has_new_symbol_ = false;
  std::vector<detail::SpelledType> spelled_;  ///< by the old symbol, if that is mangled
  std::set<std::size_t> untyped_;             ///< parameters whose type nothing tells
};

template <class Item>
void note_namesakes(const Item& before, const Item& after, Changes& changes) {
  if (before.definitions == 1 && after.definitions == 1) return;
  // Many files may instantiate one template. Anything else that two files have is two things.
  if (!detail::source_name(before.symbol).name.ends_with('>'))
    changes.unseen.insert("its definitions in all but the first file");
}

}  // namespace

Changes changes_between(const CataloguedKernel& before, const CataloguedKernel& after) {
  KernelComparison comparison{before, after};
  // Each old build meets the one that its GPU would now run.
  for (const Build& old_build : before.builds) {
    const auto later = std::ranges::upper_bound(after.builds, old_build.arch, {}, &Build::arch);
    comparison.compare(old_build, later == after.builds.begin() ? *later : later[-1]);
  }
  Changes changes = std::move(comparison).finish();
  note_namesakes(before, after, changes);
  return changes;
}

Changes changes_between(const TritonFiles& before, const TritonFiles& after) {
  Changes changes;
  changes.unseen.insert("the values of its constexpr arguments");
  const auto compare = [&](std::string_view name, std::size_t from, std::size_t to, bool breaks) {
    if (from != to) changes.add(breaks, str_format("{}: {} -> {}", name, from, to));
  };
  const TritonMetadata& from = before.metadata;
  const TritonMetadata& to = after.metadata;
  compare("warps", from.warps, to.warps, true);
  compare("shared bytes", from.shared_bytes, to.shared_bytes, to.shared_bytes > from.shared_bytes);
  compare("scratch bytes", from.scratch_bytes, to.scratch_bytes,
          to.scratch_bytes > from.scratch_bytes);
  if (!before.parameters || !after.parameters) return changes;
  for (std::size_t i = 0; i < std::min(before.parameters->size(), after.parameters->size()); ++i) {
    const unsigned old_divisor = (*before.parameters)[i].divisibility;
    const unsigned new_divisor = (*after.parameters)[i].divisibility;
    compare(str_format("parameter {} is taken to be a multiple of", i), old_divisor, new_divisor,
            new_divisor > old_divisor);
  }
  return changes;
}

Changes changes_between(const CataloguedVariable& before, const CataloguedVariable& after) {
  Changes changes;
  if (before.space != after.space)
    changes.add(true,
                str_format("space {} -> {}", space_word(before.space), space_word(after.space)));
  if (before.value.size != after.value.size)
    changes.add(true, str_format("size {} -> {}", before.value.size, after.value.size));
  const bool is_typed = compare_values("its value", before.value, after.value, changes);
  if (!is_typed && before.space != Space::reference) changes.unseen.insert("its type");
  note_namesakes(before, after, changes);
  return changes;
}

}  // namespace gantry::program
