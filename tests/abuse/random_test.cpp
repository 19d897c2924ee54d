// Threads run seeded random programs at once. Each must give what the host computes for it alone.

#include <future>
#include <mutex>
#include <optional>
#include <random>

#include <gantry/dry_run/dry_run.hpp>

#include "support/rig.hpp"

using namespace gantry;

namespace {

constexpr unsigned word_count = 96;
constexpr LaunchConfig stirring{.grid = 2, .block = 32};
using Words = std::vector<unsigned>;
using MixKernel = Kernel<void(const unsigned*, unsigned*, unsigned, unsigned)>;

/// What the kernel `mix` does in the shape `stirring`.
void mix_on_host(const unsigned* in, unsigned* out, unsigned salt) {
  salt += (stirring.grid.x * 31) + (stirring.block.x * 7);
  for (unsigned i = 0; i < word_count; ++i)
    out[i] = (out[i] * 2654435761U) ^ (in[(i + 1) % word_count] + salt);
}

/// Driver calls as well-behaved foreign code makes them while other threads capture.
class ForeignScope {
 public:
  ForeignScope() { CALL(cuThreadExchangeStreamCaptureMode, &mode_); }
  ForeignScope(const ForeignScope&) = delete;
  ForeignScope& operator=(const ForeignScope&) = delete;
  ~ForeignScope() {  // NOLINT(bugprone-exception-escape)
    RAW(cuThreadExchangeStreamCaptureMode)(&mode_);
  }

 private:
  CUstreamCaptureMode mode_ = CU_STREAM_CAPTURE_MODE_RELAXED;
};

struct Commons {
  /// Takes an object, and destroys the one that some thread left before.
  void leave(std::shared_ptr<void> object) {
    const std::scoped_lock lock{mutex};
    left.swap(object);
  }

  Context context = support::start_driver();
  Context green = Context::green(0, 16);
  Image image = support::built("forms.fatbin");
  MixKernel mix =
      Module{context, image}.kernel<void(const unsigned*, unsigned*, unsigned, unsigned)>("mix");
  std::mutex mutex;
  std::shared_ptr<void> left;
};

/// Every step stirs some words into a state, on the device and on the host alike.
class RandomProgram {
 public:
  RandomProgram(Commons& commons, unsigned seed)
      : commons_(commons), random_(seed), captures_(seed % 3 != 0) {
    state_.fill(stream_, 0);
  }

  bool gives_the_hosts_result() {
    for (int step = 0; step < 150; ++step) take_step();
    batch_.submit();
    return state_.to_vector(stream_) == expected_;
  }

 private:
  unsigned below(unsigned limit) { return static_cast<unsigned>(random_()) % limit; }

  QueueRef any_queue() {
    if (below(3) != 0) return batch_;
    batch_.submit();
    return stream_;
  }

  Words new_words() {
    Words words(word_count);
    for (unsigned& word : words) word = below(UINT_MAX);
    return words;
  }

  void stir_in(QueueRef queue, const MixKernel& mix, View<const unsigned> in, const Words& words) {
    const unsigned salt = below(1000);
    mix(queue, stirring, in, state_, word_count, salt);
    mix_on_host(words.data(), expected_.data(), salt);
  }

  void stir_through(QueueRef queue, View<unsigned> between) {
    const Words words = new_words();
    between.upload(queue, words);
    stir_in(queue, commons_.mix, between, words);
  }

  /// It is destroyed with calls pending or queued, on this thread or another.
  template <class Memory>
  void use_temporary(Memory memory) {
    stir_through(any_queue(), memory.view());
    if (below(2) == 0) commons_.leave(std::make_shared<Memory>(std::move(memory)));
  }

  void use_pool_buffer() {
    batch_.submit();
    Buffer<unsigned> pooled{stream_, word_count};
    stir_through(any_queue(), pooled);
    // Freeing it is a call on its stream, which must be alive, and not starting a capture just
    // then.
    if (!raw_ && !captures_) commons_.leave(std::make_shared<Buffer<unsigned>>(std::move(pooled)));
  }

  void use_own_module() {
    const Module module{commons_.context, commons_.image};
    const Words words = new_words();
    const QueueRef queue = any_queue();
    input_.upload(queue, words);
    stir_in(queue, module.kernel<void(const unsigned*, unsigned*, unsigned, unsigned)>("mix"),
            input_, words);
  }

  /// The same calls come often enough for a graph, and the next memory may get the same address.
  void use_foreign_memory() {
    void* host = nullptr;
    {
      const ContextScope scope{commons_.context};
      const ForeignScope foreign;
      CALL(cuMemHostAlloc, &host, word_count * sizeof(unsigned), CU_MEMHOSTALLOC_PORTABLE);
    }
    const Words words = new_words();
    auto* const theirs = static_cast<unsigned*>(host);
    std::ranges::copy(words, theirs);
    for (int round = 0; round < 4; ++round) {
      batch_.submit();
      input_.copy_from(batch_,
                       View<const unsigned>{commons_.context, device_ptr(theirs), word_count});
      stir_in(batch_, commons_.mix, input_, words);
    }
    batch_.submit();
    stream_.synchronize();
    const ContextScope scope{commons_.context};
    const ForeignScope foreign;
    CALL(cuMemFreeHost, host);
  }

  void capture_and_replay() {
    if (!captures_) return;
    batch_.submit();
    std::optional<support::Capture> capture{stream_};
    for (unsigned calls = 1 + below(3); calls != 0; --calls) {
      stir_through(any_queue(), input_);
      const Buffer<int> unrelated{commons_.context, 1};
    }
    batch_.submit();
    const ForeignScope foreign;
    capture->end();
    capture->replay();
    capture.reset();
  }

  void change_stream() {
    batch_.submit();
    Event handover{commons_.context, {.timing = below(2) == 0}};
    handover.record(stream_);
    const Context& context = below(3) == 0 ? commons_.green : commons_.context;
    auto raw = below(2) == 0 ? std::make_unique<support::RawStream>(context) : nullptr;
    stream_ = raw ? Stream::borrow(commons_.context, raw->native) : Stream{context};
    batch_ = Batch{stream_};
    raw_ = std::move(raw);
    stream_.wait(handover);
    static_cast<void>(handover.done());
  }

  void wait_somehow() {
    batch_.submit();
    switch (below(3)) {
      case 0: return commons_.context.synchronize();
      case 1: return static_cast<void>(stream_.done());
      default: return static_cast<void>(milliseconds_on(stream_, [] {}));
    }
  }

  void take_step() {
    switch (below(16)) {
      case 0: return use_temporary(Buffer<unsigned>{commons_.context, word_count});
      case 1: return use_temporary(PinnedBuffer<unsigned>{commons_.green, word_count});
      case 2: return use_pool_buffer();
      case 3: return use_own_module();
      case 4: return use_foreign_memory();
      case 5: return capture_and_replay();
      case 6: return change_stream();
      case 7: return wait_somehow();
      default: return stir_through(any_queue(), input_);
    }
  }

  Commons& commons_;
  std::mt19937 random_;
  bool captures_;
  std::unique_ptr<support::RawStream> raw_;
  Stream stream_{commons_.context};
  Batch batch_{stream_};
  Buffer<unsigned> input_{commons_.context, word_count};
  Buffer<unsigned> state_{commons_.context, word_count};
  Words expected_ = Words(word_count);
};

void run_random_programs(unsigned rounds) {
  Commons commons;
  dry_run::on_launch("mix", [](const dry_run::Launch& launch) {
    mix_on_host(launch.argument<const unsigned*>(0), launch.argument<unsigned*>(1),
                launch.argument<unsigned>(3));
  });
  constexpr unsigned threads = 6;
  for (unsigned first = 0; first < rounds * threads; first += threads) {
    std::vector<std::future<bool>> results;
    for (unsigned seed = first; seed < first + threads; ++seed) {
      results.push_back(std::async(std::launch::async, [&commons, seed] {
        return RandomProgram{commons, seed}.gives_the_hosts_result();
      }));
    }
    for (unsigned i = 0; i < threads; ++i) {
      INFO("seed " << first + i);
      CHECK(results[i].get());
    }
  }
}

}  // namespace

TEST_CASE("Random programs on several threads each give their serial result") {
  run_random_programs(4);
}

TEST_CASE("Many more random programs do too", "[.stress]") { run_random_programs(40); }
