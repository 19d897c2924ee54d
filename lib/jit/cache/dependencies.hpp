#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "jit/cache/digest.hpp"
#include "os/files.hpp"

namespace gantry::detail {

/// The state of the file system that a compile's result follows from.
struct Dependencies {
  /// What a file with another stamp must have for it to count as the same.
  enum class Test : std::uint8_t {
    stamp,            ///< nothing will do
    stamp_or_digest,  ///< the same contents
    digest,           ///< the same contents, whatever its stamp: an edit might not have moved that
  };

  struct File {
    std::string path;
    os::FileStamp stamp;
    Digest digest = {};
    Test test = Test::stamp;
    bool is_users = false;  ///< it is not the toolkit's, or the system's
  };

  std::vector<File> files = {};
  std::vector<std::string> absent = {};  ///< where a new header would shadow one, or be noticed
  bool complete = true;  ///< false if there may be more, so that nothing may be kept

  /// Whether the file system is still so.
  [[nodiscard]] bool are_current() const;

  void add(const Dependencies& more);
};

}  // namespace gantry::detail
