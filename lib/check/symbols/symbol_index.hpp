#pragma once

#include <cstddef>
#include <map>
#include <mutex>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

namespace gantry::detail {

/// Finds names among symbols, in time that does not grow with their number. Demangling is slow, so
/// a symbol is demangled only once a name with its identifier is asked for. Threads may share it.
class SymbolIndex {
 public:
  /// The symbols' characters must outlive the index.
  explicit SymbolIndex(std::vector<std::string_view> symbols);

  /// The indices of the symbols that `wanted` names, in order: as in the file, as in the source, or
  /// with its parameter list. Failing those, a template's name, alone or with its first arguments,
  /// matches each instantiation, and a Numba kernel's name matches without its module.
  [[nodiscard]] std::vector<std::size_t> find(std::string_view wanted) const;

  /// Lines that offer the nearest names in place of one that is not there. `noun` is what they are.
  [[nodiscard]] std::vector<std::string> suggest(std::string_view wanted,
                                                 std::string_view noun) const;

 private:
  using Spellings = std::multimap<std::string, std::size_t, std::less<>>;

  /// The symbols that share an identifier. Of equal symbols, only the first is a member.
  struct Family {
    std::vector<std::size_t> members;
    Spellings names = {};
    Spellings declarations = {};
    Spellings short_names = {};  ///< of Numba's kernels, with and without parameters
  };

  /// Each unqualified name, with its first few declarations.
  struct Directory {
    std::map<std::string, std::vector<std::string>, std::less<>> declarations;
    std::map<std::string, std::string_view, std::less<>> reversed;
  };

  const Family* family_of(std::string_view name) const;
  const Directory& directory() const;

  std::vector<std::string_view> symbols_;
  std::unordered_map<std::string_view, std::vector<std::size_t>> by_symbol_;
  mutable std::mutex mutex_;
  mutable std::unordered_map<std::string, Family> families_;
  mutable Directory directory_;
};

}  // namespace gantry::detail
