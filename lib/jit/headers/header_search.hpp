#pragma once

#include <deque>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "jit/cache/dependencies.hpp"
#include "jit/headers/scan.hpp"
#include "jit/request.hpp"

namespace gantry::detail {

/// Repeats the compiler's search for headers, to learn what a result depends on. Where it cannot
/// be sure, it depends on more.
class HeaderSearch {
 public:
  struct Text {
    std::string folder;  ///< where its quoted includes are looked for first
    std::string contents;
    Scan scan;
    bool is_users;
    bool in_memory = false;
  };

  /// Reads the user's own headers. That comes before the compile, so an edit during it shows.
  /// `toolkit` has the folders that are searched after the user's.
  HeaderSearch(const Request& request, std::vector<std::string> toolkit);

  /// All folders that are searched, in order.
  [[nodiscard]] const std::vector<std::string>& folders() const { return folders_; }

  /// The compile searches these instead. What lies under `own` is Gantry's, and no dependency.
  void use_folders(std::vector<std::string> folders, std::string own);

  /// Whether the user's text has this word anywhere.
  [[nodiscard]] bool mentions(std::string_view word) const;

  /// Whether the user's text includes a header of the toolkit's, beyond those of the API's types.
  [[nodiscard]] bool reaches_device_libraries() const { return reaches_device_libraries_; }

  /// Whether the user's text alone allows a result to be kept.
  [[nodiscard]] bool is_repeatable() const { return found_.complete; }

  /// The source first, then the headers, nearest first.
  [[nodiscard]] const std::deque<Text>& texts() const { return texts_; }

  /// The start of the source, after which it reaches no header.
  [[nodiscard]] std::string_view prologue() const;

  /// After the compile. `opened` is the compiler's list of headers, if it gave one.
  Dependencies finish(const std::optional<std::vector<std::string>>& opened);

 private:
  using Identity = std::pair<std::uint64_t, std::uint64_t>;

  const std::optional<os::FileStamp>& cached_stamp(const std::string& path);
  void add_text(std::string folder, std::string contents, bool is_users, bool in_memory);
  void add_file(const std::string& path);
  void add_absent(const std::string& path);
  void add_tree(const std::string& path);
  void add_found(const std::string& path, std::string_view name);
  [[nodiscard]] std::vector<std::string> folders_for(const Text& includer, bool quoted,
                                                     bool unsure) const;
  void follow(const Text& includer, const Include& include);
  void follow_all();
  void follow_computed(const Text& includer, const std::vector<std::string>& opened);
  [[nodiscard]] bool is_in_memory(std::string_view name) const;
  [[nodiscard]] bool is_users(const std::string& path) const;
  [[nodiscard]] bool is_own(const std::string& path) const;

  const Request& request_;
  std::vector<std::string> toolkit_;
  std::vector<std::string> folders_;
  std::string own_;
  bool skips_own_folder_ = request_.has_flag({"-no-source-include", "--no-source-include"});
  std::int64_t start_ = os::now();
  bool compiled_ = false;
  bool reaches_device_libraries_ = false;
  std::optional<std::set<Identity>> opened_;
  std::map<std::string, std::optional<os::FileStamp>> stamps_;
  std::set<std::string> known_;
  std::set<std::pair<Identity, Identity>> scanned_;
  std::deque<Text> texts_;
  Dependencies found_;
};

}  // namespace gantry::detail
