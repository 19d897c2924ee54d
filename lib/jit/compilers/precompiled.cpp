#include "jit/compilers/precompiled.hpp"

#include <algorithm>
#include <list>
#include <mutex>
#include <utility>

#include "os/os.hpp"

namespace gantry::detail {
namespace {

constexpr std::size_t most_prologues = 32;
constexpr std::size_t most_precompiled = 4;  // that of CUB is a file of 180 MB
constexpr std::uint64_t least_header_bytes = std::uint64_t{256} * 1024;

struct Prologue {
  std::string key;
  Dependencies dependencies;
  std::shared_ptr<const Precompiled> precompiled = nullptr;
  bool hopeless = false;
};

class Prologues {
 public:
  /// Moves it to the front. Null if it is not there.
  Prologue* find(const std::string& key) {
    // The files are the parent's, which removes them when it ends.
    if (std::exchange(process_, os::process_id()) != os::process_id()) all.clear();
    const auto found = std::ranges::find(all, key, &Prologue::key);
    if (found == all.end()) return nullptr;
    all.splice(all.begin(), all, found);
    return &all.front();
  }

  void drop_oldest() {
    if (all.size() > most_prologues) all.pop_back();
    std::size_t count = 0;
    for (Prologue& prologue : all) {
      if (prologue.precompiled && ++count > most_precompiled) prologue.precompiled.reset();
    }
  }

  std::mutex mutex;
  std::list<Prologue> all;

 private:
  std::int64_t process_ = os::process_id();
};

/// It is never destroyed, since a static object's destructor may compile. Its files go at exit.
Prologues& prologues() {
  static auto& known = *new Prologues;
  static const struct Emptier {
    ~Emptier() {
      const std::unique_lock lock{known.mutex, std::try_to_lock};
      if (lock) known.all.clear();
    }
  } at_exit;
  return known;
}

bool is_large(const Dependencies& dependencies) {
  std::uint64_t bytes = 0;
  for (const Dependencies::File& file : dependencies.files) bytes += file.stamp.size;
  return bytes >= least_header_bytes;
}

std::shared_ptr<const Precompiled> precompile(const Nvrtc& api, Invocation prologue,
                                              const Dependencies& dependencies, Where where) {
  if (api.version < 12080 || os::has_file_size_limit()) return nullptr;
  const auto made = std::make_shared<Precompiled>();
  if (made->folder.path().empty()) return nullptr;
  prologue.source.text += "\n#pragma nv_hdrstop\n";
  prologue.flags.insert(prologue.flags.end(),
                        {"--create-pch=" + made->file(), "--pch-messages=false"});
  const Outcome outcome = invoke(api, prologue, where);
  if (!outcome.ok || !os::stamp(made->file()) || !dependencies.are_current()) return nullptr;
  made->dependencies = dependencies;
  made->warnings = outcome.log;
  return made;
}

}  // namespace

void remember_prologue(const std::string& key, const Dependencies& dependencies) {
  if (!dependencies.complete || !is_large(dependencies)) return;
  Prologues& known = prologues();
  const std::scoped_lock lock{known.mutex};
  if (known.find(key) != nullptr) return;
  known.all.push_front({key, dependencies});
  known.drop_oldest();
}

std::shared_ptr<const Precompiled> precompiled_for(const Nvrtc& api, const std::string& key,
                                                   Invocation prologue, Where where) {
  Prologues& known = prologues();
  // NVRTC's front end takes one thread at a time, so holding this meanwhile costs others nothing.
  const std::scoped_lock lock{known.mutex};
  Prologue* seen = known.find(key);
  if (seen == nullptr || seen->hopeless) return nullptr;
  if (!seen->dependencies.are_current()) {
    known.all.pop_front();
    return nullptr;
  }
  if (!seen->precompiled)
    seen->precompiled = precompile(api, std::move(prologue), seen->dependencies, where);
  seen->hopeless = !seen->precompiled;
  known.drop_oldest();
  return seen->precompiled;
}

void discard_prologue(const std::string& key) {
  Prologues& known = prologues();
  const std::scoped_lock lock{known.mutex};
  if (Prologue* seen = known.find(key)) *seen = {.key = key, .dependencies = {}, .hopeless = true};
}

}  // namespace gantry::detail
