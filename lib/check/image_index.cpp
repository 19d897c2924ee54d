#include "check/image_index.hpp"

namespace gantry::detail {

Symbols::Symbols(const ImageState& image, Entries entries, SymbolKind sort, Where where)
    : sort_(sort),
      // Gantry writes one fatbin, whose entries all know the same instantiations.
      source_(entries.empty() || image.payloads().back().fatbin != 0
                  ? nullptr
                  : image.source(entries.front(), where)) {
  std::vector<std::string_view> all;
  for (const std::size_t entry : entries) {
    const ImageState::Names& names = image.names(entry, where);
    std::size_t index = 0;
    for (const std::string& name : sort == SymbolKind::kernels ? names.kernels : names.variables) {
      all.emplace_back(name);
      places_.push_back({entry, index++});
    }
  }
  index_ = std::make_unique<const SymbolIndex>(std::move(all));
}

std::vector<Symbols::Place> Symbols::find(std::string_view name) const {
  if (source_ != nullptr) name = source_->symbol_for(name);
  std::vector<Place> found;
  for (const std::size_t i : index_->find(name)) found.push_back(places_[i]);
  return found;
}

std::vector<std::string> Symbols::suggest(std::string_view name) const {
  return index_->suggest(name, sort_ == SymbolKind::kernels ? "kernel" : "variable");
}

ImageIndex& ImageIndex::of(const ImageState& image) {
  return image.index([] { return std::make_shared<ImageIndex>(); });
}

const Symbols& ImageIndex::symbols(const ImageState& image, Entries entries,
                                   Symbols::SymbolKind sort, Where where) {
  ImageIndex& index = of(image);
  const std::scoped_lock lock{index.mutex_};
  return index.symbols_
      .try_emplace({sort, {entries.begin(), entries.end()}}, image, entries, sort, where)
      .first->second;
}

const KernelInfo* ImageIndex::kernel(const ImageState& image, std::size_t entry,
                                     std::string_view symbol, Where where) {
  const std::vector<KernelInfo>& all = image.entry(entry, where).kernels;
  ImageIndex& index = of(image);
  const std::scoped_lock lock{index.mutex_};
  if (!index.kernels_.contains(entry)) {
    std::unordered_map<std::string_view, const KernelInfo*> by_symbol;
    for (const KernelInfo& one : all) by_symbol.try_emplace(one.name, &one);
    index.kernels_[entry] = std::move(by_symbol);
  }
  const auto& kernels = index.kernels_[entry];
  const auto found = kernels.find(symbol);
  return found != kernels.end() ? found->second : nullptr;
}

}  // namespace gantry::detail
