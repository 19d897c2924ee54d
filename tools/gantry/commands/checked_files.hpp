#pragma once

#include <deque>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include <gantry/image/contents.hpp>

#include "files.hpp"
#include "places.hpp"

namespace gantry::program {

/// A file of kernels that `check` was given.
class CheckedFile {
 public:
  CheckedFile(const std::string& path, Input input, Arch arch);

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] const Image& image() const { return input_.image; }

  /// Only code that a GPU of the stated architecture would load counts, in these two.
  [[nodiscard]] bool has_kernel(std::string_view name) const;
  [[nodiscard]] std::vector<std::string_view> symbols() const;

  /// Where a kernel or one of its parameters is declared; nothing unless the file is text.
  std::optional<Place> place_of(std::string_view symbol, std::optional<std::size_t> parameter);

 private:
  void index_text();

  std::string name_;
  Input input_;
  std::vector<std::size_t> entries_;
  // These are made for the first finding.
  std::optional<LineIndex> lines_;
  std::unordered_map<std::string_view, std::size_t> functions_;      ///< offsets in source
  std::unordered_map<std::string_view, const KernelInfo*> kernels_;  ///< of PTX
};

/// Finds the files that have a kernel, in time that does not grow with the number of the others.
class CheckedFiles {
 public:
  CheckedFiles(const std::vector<std::string>& paths, const CheckOptions& options);

  [[nodiscard]] std::size_t size() const { return files_.size(); }

  /// The files that have a kernel with the same name, perhaps in another namespace or with other
  /// template arguments. A file that is alone is always one.
  [[nodiscard]] std::vector<CheckedFile*> candidates(const std::string& name) const;

 private:
  std::deque<CheckedFile> files_;
  CheckedFile* only_ = nullptr;
  std::unordered_map<std::string, std::vector<CheckedFile*>> by_name_;
};

}  // namespace gantry::program
