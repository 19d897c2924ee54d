#pragma once

#include <cstddef>
#include <map>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "check/symbols/symbol_index.hpp"
#include "image/image_state.hpp"

namespace gantry::detail {

using Entries = std::span<const std::size_t>;

/// The kernels or the variables of some entries, as one list.
class Symbols {
 public:
  enum class SymbolKind : std::uint8_t { kernels, variables };

  struct Place {
    std::size_t entry;
    std::size_t index;
  };

  Symbols(const ImageState& image, Entries entries, SymbolKind sort, Where where);

  [[nodiscard]] std::vector<Place> find(std::string_view name) const;

  /// Lines that offer the nearest names in place of one that is not there.
  [[nodiscard]] std::vector<std::string> suggest(std::string_view name) const;

 private:
  SymbolKind sort_;
  const SourceNotes* source_;
  std::vector<Place> places_;
  std::unique_ptr<const SymbolIndex> index_;
};

/// An image's names, indexed at first use and kept as long as the image. Threads may share it.
class ImageIndex {
 public:
  static const Symbols& symbols(const ImageState& image, Entries entries, Symbols::SymbolKind sort,
                                Where where);

  /// An entry's kernel with exactly this symbol; null if it has none.
  static const KernelInfo* kernel(const ImageState& image, std::size_t entry,
                                  std::string_view symbol, Where where);

 private:
  static ImageIndex& of(const ImageState& image);

  std::mutex mutex_;
  std::map<std::pair<Symbols::SymbolKind, std::vector<std::size_t>>, Symbols> symbols_;
  std::map<std::size_t, std::unordered_map<std::string_view, const KernelInfo*>> kernels_;
};

}  // namespace gantry::detail
