#include "commands/checked_files.hpp"

#include <algorithm>
#include <numeric>

#include "check/lookup.hpp"
#include "check/symbols/names.hpp"
#include "image/image_state.hpp"

namespace gantry::program {

CheckedFile::CheckedFile(const std::string& path, Input input, Arch arch)
    : name_(name_of(path)), input_(std::move(input)) {
  const detail::ImageState& state = *detail::Access::state(image());
  entries_.resize(state.payloads().size());
  std::iota(entries_.begin(), entries_.end(), 0);
  if (arch.number != 0) entries_ = state.best_entries_for(arch);
  std::erase_if(entries_,
                [&](std::size_t i) { return state.payloads()[i].format == Format::other; });
}

bool CheckedFile::has_kernel(std::string_view name) const {
  return !detail::find_builds(*detail::Access::state(image()), entries_, name, {}).empty();
}

std::vector<std::string_view> CheckedFile::symbols() const {
  std::vector<std::string_view> all;
  for (const std::size_t entry : entries_) {
    const auto& kernels = detail::Access::state(image())->names(entry, {}).kernels;
    all.insert(all.end(), kernels.begin(), kernels.end());
  }
  std::ranges::sort(all);
  all.erase(std::ranges::unique(all).begin(), all.end());
  return all;
}

void CheckedFile::index_text() {
  const std::string_view source = input_.source;
  if (source.empty()) {
    lines_.emplace(name_, image().bytes());
    for (const KernelInfo& kernel : image().entry().kernels) kernels_.emplace(kernel.name, &kernel);
    return;
  }
  lines_.emplace(name_, source);
  // A kernel is taken to be declared where its name first stands between a blank and a bracket.
  for (std::size_t start = 0, end = 0;
       (end = source.find_first_of(" \t\n(", start)) != std::string_view::npos; start = end + 1) {
    if (source[end] == '(' && start != 0 && source[start - 1] != '(')
      functions_.emplace(source.substr(start, end - start), start);
  }
}

std::optional<Place> CheckedFile::place_of(std::string_view symbol,
                                           std::optional<std::size_t> parameter) {
  const bool is_text = !input_.source.empty() || (!detail::Access::state(image())->is_container() &&
                                                  image().entry().format == Format::ptx);
  if (symbol.empty() || !is_text) return std::nullopt;
  if (!lines_) index_text();
  const LineIndex& lines = lines_.value();  // NOLINT(bugprone-unchecked-optional-access)
  if (!input_.source.empty()) {
    const auto found = functions_.find(detail::unqualified(detail::source_name(symbol).name));
    return found != functions_.end() ? std::optional{lines.place_of(found->second)} : std::nullopt;
  }
  const KernelInfo& kernel = *kernels_.at(symbol);
  std::string_view name = kernel.name;
  std::size_t slot = 0;
  for (const ParameterInfo& declared : kernel.parameters) {
    if (declared.kind != DeclaredKind::reference && slot++ == parameter) name = declared.name;
  }
  return lines.place_of(static_cast<std::size_t>(name.data() - image().bytes().data()));
}

CheckedFiles::CheckedFiles(const std::vector<std::string>& paths, const CheckOptions& options) {
  const auto archs = options.arch.empty() ? std::vector<std::string>{} : std::vector{options.arch};
  for (const std::string& path : paths)
    files_.emplace_back(path, read_or_compile(path, options.source, archs),
                        arch_option(options.arch));
  // Demangling every name in a library is slow, and one file needs no index.
  if (files_.size() == 1) {
    only_ = &files_.front();
    return;
  }
  for (CheckedFile& file : files_) {
    for (const std::string_view symbol : file.symbols()) {
      const std::string name = detail::source_name(symbol).name;
      for (const std::string_view key :
           {symbol, std::string_view{name}, detail::unqualified(name)}) {
        std::vector<CheckedFile*>& holders = by_name_[std::string(key)];
        if (holders.empty() || holders.back() != &file) holders.push_back(&file);
      }
    }
  }
}

std::vector<CheckedFile*> CheckedFiles::candidates(const std::string& name) const {
  if (only_ != nullptr) return {only_};
  const std::string plain = detail::canonical(name);
  for (const std::string& key : {name, plain, std::string(detail::unqualified(plain))}) {
    if (const auto found = by_name_.find(key); found != by_name_.end()) return found->second;
  }
  return {};
}

}  // namespace gantry::program
