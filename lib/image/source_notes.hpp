#pragma once

#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include <gantry/image/contents.hpp>

#include "abi/type_store.hpp"

// What the compiler told of the types in a source. It follows the PTX or the cubin as lines of
// text, which are comments to one and lie past the end of the other, so it goes wherever they go.
// docs/compiling.md has the format.

namespace gantry::detail {

class SourceNotes {
 public:
  /// Null if `code` has none, or those of a later version. Throws `Malformed`.
  static std::shared_ptr<SourceNotes> read(std::string_view code);

  /// Null if the kernel is not described, or has been edited since.
  [[nodiscard]] const std::vector<const Type*>* parameters_of(const KernelInfo& kernel) const;
  [[nodiscard]] const Type* type_of(const VariableInfo& variable) const;

  /// One for each parameter, empty where it is not known.
  [[nodiscard]] std::vector<std::string_view> parameter_names(const KernelInfo& kernel) const;

  /// Of any symbol; null if it is not described. A device function's result comes first.
  [[nodiscard]] const std::vector<const Type*>* types_of(std::string_view symbol) const;

  /// The symbol of an instantiation as it was asked for; any other name is returned as it is.
  [[nodiscard]] std::string_view symbol_for(std::string_view name) const;

  // For evidence that comes from outside the image. It replaces what was known of the symbol.
  [[nodiscard]] TypeStore& store() { return types_; }
  void describe(std::string_view symbol, std::vector<const Type*> types);
  void name_parameters(std::string_view symbol, std::vector<std::string_view> names);

  /// `code` with these notes, that evidence included, in place of the ones that it has.
  [[nodiscard]] std::string written_to(std::string_view code) const;

 private:
  void read_line(std::string_view line);

  friend class SourceNotesWriter;

  TypeStore types_;
  std::map<std::string_view, std::vector<const Type*>> declared_;
  std::map<std::string_view, std::vector<std::string_view>> parameter_names_;
  std::map<std::string_view, std::string_view> symbols_;
  std::map<std::string_view, std::string_view> lines_;  ///< of each of `declared_`
};

/// Builds the lines.
class SourceNotesWriter {
 public:
  /// `types` are a kernel's parameters or a variable's type, as the probe wrote them.
  void declare(std::string_view symbol, std::string_view types);
  void name(std::string_view expression, std::string_view symbol);
  void name_parameters(std::string_view symbol, const std::vector<std::string_view>& names);
  /// Takes over what other notes say of a symbol. Returns whether they say anything.
  bool copy(const SourceNotes& from, std::string_view symbol);
  void copy_names(const SourceNotes& from);
  void append_to(std::string& code) const;

 private:
  std::string lines_;
};

}  // namespace gantry::detail
