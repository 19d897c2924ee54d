#include "jit/cache/dependencies.hpp"

#include <algorithm>
#include <map>
#include <system_error>

#include "os/os.hpp"

namespace gantry::detail {
namespace {

bool is_unchanged(const Dependencies::File& file, const os::FileStamp& now) {
  using enum Dependencies::Test;
  if (now == file.stamp && file.test != digest) return true;
  if (file.test == stamp || now.size != file.stamp.size) return false;
  try {
    return digest_of(os::read_file(file.path)) == file.digest;
  } catch (const std::system_error&) {
    return false;
  }
}

/// To `#pragma once` it matters which paths lead to one file, so that must be as it was too.
bool have_same_aliases(const std::vector<Dependencies::File>& files,
                       const std::vector<os::FileStamp>& stamps) {
  using Identity = std::pair<std::uint64_t, std::uint64_t>;
  std::map<Identity, Identity> successors;
  std::map<Identity, Identity> predecessors;
  for (std::size_t i = 0; i < files.size(); ++i) {
    const Identity before{files[i].stamp.device, files[i].stamp.inode};
    const Identity now{stamps[i].device, stamps[i].inode};
    if (successors.emplace(before, now).first->second != now ||
        predecessors.emplace(now, before).first->second != before)
      return false;
  }
  return true;
}

}  // namespace

bool Dependencies::are_current() const {
  if (!complete) return false;
  std::vector<os::FileStamp> stamps;
  stamps.reserve(files.size());
  for (const File& file : files) {
    const auto now = os::stamp(file.path);
    if (!now || !is_unchanged(file, *now)) return false;
    stamps.push_back(*now);
  }
  return (std::ranges::equal(files, stamps, {}, &File::stamp) ||
          have_same_aliases(files, stamps)) &&
         std::ranges::none_of(absent,
                              [](const std::string& path) { return os::stamp(path).has_value(); });
}

void Dependencies::add(const Dependencies& more) {
  files.insert(files.end(), more.files.begin(), more.files.end());
  absent.insert(absent.end(), more.absent.begin(), more.absent.end());
  complete = complete && more.complete;
}

}  // namespace gantry::detail
