#include <algorithm>

#include "changes/kernel_changes.hpp"
#include "check/symbols/names.hpp"
#include "commands/commands.hpp"
#include "entries.hpp"
#include "files.hpp"
#include "terminal.hpp"

namespace gantry::program {
namespace {

using detail::str_format;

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
        show_changes(noun, key, changes_between(item, found->second));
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
        show_changes(noun, *gone[0], changes_between(before.at(*gone[0]), after.at(*fresh[0])));
        continue;
      }
      for (const std::string* key : gone) show("removed", noun, *key, true);
      for (const std::string* key : fresh) show("added", noun, *key, false);
    }
  }

  void report_triton(const std::optional<TritonFiles>& before,
                     const std::optional<TritonFiles>& after) {
    if (before && after && before->kernel == after->kernel)
      show_changes("the Triton metadata of", before->kernel, changes_between(*before, *after));
  }

  /// Code that is there only as LTO IR, or in a format that is unknown, may have any kernels.
  void note_unreadable_code(const Image& image, Arch arch) {
    const detail::ImageState& state = *detail::Access::state(image);
    std::map<std::size_t, std::size_t> unreadable;  // an entry of each such fatbin
    for (const std::size_t i : select_entries(state, arch, false))
      unreadable.emplace(state.payloads()[i].fatbin, i);
    for (const detail::Payload& payload : state.payloads()) {
      if (payload.format != Format::other) unreadable.erase(payload.fatbin);
    }
    for (const auto& [fatbin, i] : unreadable)
      unseen_.push_back(str_format("{}: Gantry cannot read this code", state.place(i)));
  }

  /// A library has thousands, which would bury its changes unless they are findings themselves.
  void show_unseen(bool in_full) const {
    constexpr std::size_t most = 10;
    const std::size_t count = in_full ? unseen_.size() : std::min(unseen_.size(), most);
    const std::string label = styled(Style::yellow, "not compared:");
    for (std::size_t i = 0; i < count; ++i)
      print(str_format("{} {}\n", label, one_line(unseen_[i])));
    if (count != unseen_.size())
      print(str_format("{} {} more, which --strict lists\n", label, unseen_.size() - count));
  }

  [[nodiscard]] std::string summary() const {
    const std::string differences = detail::counted(shown_, "difference");
    const std::string breaks = breaking_ == 0 ? "none" : std::to_string(breaking_);
    if (unseen_.empty()) {
      return shown_ == 0
                 ? "Nothing changed for a caller."
                 : str_format("{}; {} would break a caller of the old build.", differences, breaks);
    }
    return str_format(
        "{} in what could be compared{}. To compare types, give source or code built with -G.",
        shown_ == 0 ? "No difference" : differences,
        shown_ == 0 ? "" : str_format("; {} would break a caller of the old build", breaks));
  }

  [[nodiscard]] bool has_finding(bool strict) const {
    return breaking_ != 0 || (strict && !unseen_.empty());
  }

 private:
  void show(std::string_view verb, std::string_view noun, std::string_view name, bool breaks,
            const std::vector<std::string>& details = {}) {
    std::string lines =
        str_format("{} {} {}{}\n", styled(breaks ? Style::red : Style::green, verb), noun,
                   one_line(name), breaks || verb == "added" ? "" : " (compatible)");
    for (const std::string& line : details) lines += str_format("  {}\n", one_line(line));
    print(lines);
    ++shown_;
    breaking_ += breaks ? 1 : 0;
  }

  void show_changes(std::string_view noun, std::string_view name, const Changes& changes) {
    if (!changes.lines.empty()) show("changed", noun, name, changes.breaks, changes.lines);
    if (changes.unseen.empty()) return;
    unseen_.push_back(
        str_format("{} {}: {}", noun, name,
                   detail::join({changes.unseen.begin(), changes.unseen.end()}, "; ")));
  }

  std::size_t shown_ = 0;
  std::size_t breaking_ = 0;
  std::vector<std::string> unseen_;
};

}  // namespace

Status diff(const DiffOptions& options) {
  if (options.old_file == "-" && options.new_file == "-")
    throw Error("standard input can be read only once");
  const Arch arch = arch_option(options.arch);
  const auto archs = options.arch.empty() ? std::vector<std::string>{} : std::vector{options.arch};
  const Input old_input = read_or_compile(options.old_file, options.source, archs);
  const Input new_input = read_or_compile(options.new_file, options.source, archs);
  const Image& old_image = old_input.image;
  const Image& new_image = new_input.image;
  const Catalogue before = catalogue_of(old_image, arch, false);
  const Catalogue after = catalogue_of(new_image, arch, false);

  if (before.targets != after.targets)
    print(str_format("note: the code was {}, and is now {}\n", detail::listed(before.targets),
                     detail::listed(after.targets)));
  Differ differ;
  differ.note_unreadable_code(old_image, arch);
  differ.note_unreadable_code(new_image, arch);
  differ.report("kernel", before.kernels, after.kernels);
  differ.report_triton(old_input.triton, new_input.triton);
  differ.report("variable", before.variables, after.variables);
  differ.show_unseen(options.strict);
  print(differ.summary() + "\n");
  return differ.has_finding(options.strict) ? Status::finding : Status::fine;
}

}  // namespace gantry::program
