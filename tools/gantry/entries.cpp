#include "entries.hpp"

#include <algorithm>
#include <condition_variable>
#include <numeric>
#include <thread>

#include "check/symbols/names.hpp"
#include "os/files.hpp"
#include "terminal.hpp"

namespace gantry::program {
namespace {

using detail::ImageState;

/// Hands out positions to workers, and their results in order, with a limit on how far they run
/// ahead.
class OrderedWorkQueue {
 public:
  explicit OrderedWorkQueue(std::size_t total) : total_(total) {}

  std::optional<std::size_t> claim(const std::stop_token& stop) {
    std::unique_lock lock{mutex_};
    const bool may = room_.wait(lock, stop, [&] { return claimed_ < taken_ + slots_.size(); });
    return may && !stop.stop_requested() && claimed_ < total_ ? std::optional{claimed_++}
                                                              : std::nullopt;
  }

  void put(std::size_t position, Continuation continuation) {
    const std::scoped_lock lock{mutex_};
    slots_[position % slots_.size()] = std::move(continuation);
    if (position == taken_) ready_.notify_one();
  }

  Continuation take() {
    std::unique_lock lock{mutex_};
    Continuation& slot = slots_[taken_ % slots_.size()];
    ready_.wait(lock, [&] { return slot != nullptr; });
    ++taken_;
    room_.notify_one();
    return std::exchange(slot, nullptr);
  }

 private:
  std::mutex mutex_;
  std::condition_variable ready_;
  std::condition_variable_any room_;
  std::vector<Continuation> slots_ = std::vector<Continuation>(128);
  std::size_t total_;
  std::size_t claimed_ = 0;
  std::size_t taken_ = 0;
};

}  // namespace

std::vector<std::size_t> select_entries(const ImageState& image, Arch arch, bool exact) {
  std::vector<std::size_t> entries(image.payloads().size());
  std::iota(entries.begin(), entries.end(), 0);
  if (arch.number == 0) return entries;

  std::erase_if(entries, [&](std::size_t i) {
    const Arch own = image.payloads()[i].arch;
    return !exact || own.number != arch.number ||
           (arch.suffix != '\0' && own.suffix != arch.suffix);
  });
  if (entries.empty()) entries = image.best_entries_for(arch);
  if (entries.empty()) {
    throw Error(detail::str_format("{}: it has no code for {}; it holds {}", image.name(),
                                   arch.name(), image.summary()));
  }
  std::ranges::sort(entries);
  return entries;
}

bool matches(const std::string& pattern, std::string_view symbol) {
  if (pattern.empty() || detail::os::matches(pattern, std::string(symbol))) return true;
  const std::string name = detail::source_name(symbol).name;
  return detail::os::matches(pattern, name) ||
         detail::os::matches(pattern, std::string(detail::without_template_arguments(name)));
}

void scan(const ImageState& image, std::span<const std::size_t> entries,
          const std::function<Continuation(std::size_t, ImageState::Unpacked&)>& visit) {
  // Each thread keeps room for the largest entry that it has met.
  constexpr std::size_t most_threads = 8;
  const std::size_t threads =
      std::min({entries.size(), most_threads, std::size_t{std::thread::hardware_concurrency()}});
  Progress progress{image.name(), entries.size()};

  OrderedWorkQueue queue{entries.size()};
  const auto work = [&](const std::stop_token& stop) {
    ImageState::Unpacked space;
    while (const auto position = queue.claim(stop)) {
      try {
        queue.put(*position, visit(entries[*position], space));
      } catch (...) {
        queue.put(*position,
                  [failure = std::current_exception()] { std::rethrow_exception(failure); });
      }
    }
  };
  std::vector<std::jthread> workers;
  try {
    while (threads > 1 && workers.size() < threads) workers.emplace_back(work);
  } catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch): fewer will do, or none
  }

  ImageState::Unpacked space;
  for (std::size_t done = 0; done < entries.size(); progress.reach(++done)) {
    (workers.empty() ? visit(entries[done], space) : queue.take())();
  }
}

}  // namespace gantry::program
