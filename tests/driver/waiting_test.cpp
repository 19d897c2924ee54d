// Calls that must not wait for a busy stream. A gate holds it busy, so nothing here is timed.

#include <algorithm>
#include <atomic>
#include <deque>
#include <numeric>
#include <thread>

#include <gantry/dry_run/dry_run.hpp>

#include "support/rig.hpp"

using namespace gantry;
using support::Gate;
using support::Rig;

TEST_CASE_METHOD(Rig, "A stream whose uploads are backed up holds up no other", "[gpu][alone]") {
  const Stream idle{context};
  constexpr std::size_t count = 16384;
  Buffer<int> sink{context, count};
  Buffer<int> out{context, 1};
  Gate gate{*this, stream};
  std::atomic<int> sent{0};
  std::thread uploader{[&] {
    for (; sent < 100; ++sent) sink.upload(stream, std::vector<int>(count, sent));
  }};
  while (sent < 64) std::this_thread::yield();
  for (int i = 0; i < 2000; ++i) {
    out.upload(idle, {i});
    idle.synchronize();
  }
  CHECK(sent == 64);
  CHECK(gate.open());
  uploader.join();
  CHECK(sink.to_vector(stream) == std::vector<int>(count, 99));
}

TEST_CASE_METHOD(Rig, "Small uploads on any number of busy streams do not wait", "[gpu][alone]") {
  constexpr std::size_t count = 200;
  std::deque<support::RawStream> streams;
  for (std::size_t i = 0; i < count; ++i) streams.emplace_back(context);
  Buffer<int> out{context, count};
  Event opened{context};
  Gate gate{*this, stream};
  opened.record(stream);
  std::vector<int> values(count);
  std::iota(values.begin(), values.end(), 1);
  for (std::size_t i = 0; i < count; ++i) {
    Stream::borrow(context, streams[i].native).wait(opened);
    out.view(i, 1).upload(streams[i].native, {values[i]});
  }
  CHECK(gate.open());
  context.synchronize();
  CHECK(out.to_vector(stream) == values);
}

TEST_CASE_METHOD(Rig, "Copies and fills of pinned memory do not wait, on a stream or in a batch") {
  using Wide = std::array<int, 3>;
  constexpr std::size_t count = 3'000'000;  // more than one piece
  PinnedBuffer<Wide> filled{context, count};
  PinnedBuffer<Wide> copied{context, count};
  PinnedBuffer<int> small{context, 8};
  const PitchedView<int> left{context, small.ptr(), 4 * sizeof(int), 1, 2};
  const PitchedView<int> right{context, small.ptr() + 2, 4 * sizeof(int), 1, 2};
  Batch batch{stream};
  for (int round = 0; round < 6; ++round) {
    Gate gate{*this, stream};
    const QueueRef queue = round == 0 ? QueueRef{stream} : QueueRef{batch};
    filled.fill(queue, {round, 1, 2});
    copied.upload_async(queue, filled);
    small.upload(queue, {round, 0, 0, 0, 4, 0, 0, 0});
    batch.submit();
    right.copy_from(stream, left);
    CHECK(gate.open());
    CHECK(std::ranges::count(copied.host(), Wide{round, 1, 2}) == count);
    CHECK(std::ranges::equal(small.host(), std::array{round, 0, round, 0, 4, 0, 4, 0}));
  }
}

TEST_CASE_METHOD(Rig, "A copy that waits for its stream holds up no other thread", "[gpu][alone]") {
  const Stream idle{context};
  Buffer<int> large{context, 1'000'000};
  const Buffer<int> out{context, 1};
  for (const bool uploads : {false, true}) {
    Gate gate{*this, stream};
    std::thread copier{[&] {
      if (uploads) return large.upload(stream, std::vector<int>(large.size()));
      static_cast<void>(large.to_vector(stream));
    }};
    for (int i = 0; i < 2000; ++i) {
      Event{context}.record(idle);
      static_cast<void>(out.to_vector(idle));
    }
    CHECK(gate.open());
    copier.join();
  }
}

TEST_CASE_METHOD(Rig, "Streams that come and go reuse their staging memory", "[dry]") {
  Buffer<int> out{context, 1};
  for (int i = 0; i < 300; ++i) {
    out.upload(Stream{context}, {i});
    out.upload(support::RawStream{context}.native, {i});
  }
  CHECK(dry_run::calls("cuMemHostAlloc") <= 2);
}
