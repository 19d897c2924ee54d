#include <array>
#include <numeric>

#include "kernels/types.hpp"
#include "support/rig.hpp"

using namespace gantry;
using support::one_thread;
using support::Rig;

namespace {

std::vector<int> counting(std::size_t size, int first = 0) {
  std::vector<int> values(size);
  std::iota(values.begin(), values.end(), first);
  return values;
}

}  // namespace

TEST_CASE_METHOD(Rig, "An upload of any size has consumed its source when it returns") {
  Buffer<int> sink{context, 1};
  const auto slow_store = module.kernel<void(int*, int)>("slow_store");
  for (const std::size_t size : {0U, 1U, 1000U, 16384U, 16385U, 1U << 20U}) {
    Buffer<int> buffer{context, size};
    // Pinned, so that the driver would read it late if it were handed over as it is.
    PinnedBuffer<int> source{context, size};
    std::iota(source.host().begin(), source.host().end(), 0);
    slow_store(stream, one_thread, sink, 0);
    buffer.upload(stream, source.host());
    std::ranges::fill(source.host(), -1);
    CHECK(buffer.to_vector(stream) == counting(size));
  }
}

TEST_CASE_METHOD(Rig, "Uploads that outrun the GPU all arrive") {
  constexpr std::size_t piece = 5000;
  Buffer<int> buffer{context, piece * 400};
  Buffer<int> sink{context, 1};
  const auto all_arrive = [&](const auto& with_stream) {
    buffer.fill(stream, 0);
    stream.synchronize();
    for (std::size_t at = 0; at < buffer.size(); at += piece) {
      with_stream([&](StreamRef on) {
        if (at % (200 * piece) == 0)
          module.kernel<void(int*, int)>("slow_store")(on, one_thread, sink, 0);
        buffer.view(at, piece).upload(on, counting(piece, static_cast<int>(at)));
      });
    }
    context.synchronize();
    return buffer.to_vector(stream) == counting(buffer.size());
  };
  CHECK(all_arrive([&](const auto& use) { use(stream); }));
  CHECK(all_arrive([&](const auto& use) { use(stream.native()); }));
  CHECK(all_arrive([&](const auto& use) { use(nullptr); }));
  CHECK(all_arrive([&](const auto& use) { use(Stream{context}); }));
  CHECK(all_arrive([&](const auto& use) { use(Stream{context}.native()); }));
}

TEST_CASE_METHOD(Rig, "A view is a checked part of a buffer") {
  Buffer<int> buffer{context, 6};
  buffer.upload(stream, counting(6));
  const View<int> middle = buffer.view(1, 4);
  middle.view(2, 2).copy_from(stream, std::as_const(buffer).view(0, 2));
  CHECK(middle.ptr() == buffer.ptr() + 1);
  CHECK(middle.size_bytes() == 16);
  CHECK(buffer.to_vector(stream) == std::vector{0, 1, 2, 0, 1, 5});
  CHECK(View<const int>{context, buffer.ptr() + 4, 2}.to_vector(stream) == std::vector{1, 5});
  CHECK(buffer.view(6, 0).empty());

  CHECK(MESSAGE(ArgumentError, buffer.view(5, 2)) ==
        "the buffer holds 6 elements, so it has no 2 from index 5");
  CHECK_THROWS_AS(buffer.view(2, SIZE_MAX), ArgumentError);
  CHECK(MESSAGE(ArgumentError, middle.copy_from(stream, buffer.view(0, 4))) ==
        "the source and the destination of a copy overlap; nothing was copied");
}

TEST_CASE_METHOD(Rig, "A copy of the wrong size is refused") {
  Buffer<int> buffer{context, 4};
  std::array<int, 5> five{};
  CHECK(MESSAGE(ArgumentError, buffer.upload(stream, five)) ==
        "the buffer holds 4 elements (16 bytes), but the source has 5 (20 bytes); nothing was "
        "copied");
  CHECK(MESSAGE(ArgumentError, buffer.download(stream, five)) ==
        "the buffer holds 4 elements (16 bytes), but the destination has 5 (20 bytes); nothing was "
        "copied");
  const Buffer<int> three{context, 3};
  CHECK_THROWS_AS(buffer.copy_from(stream, three), ArgumentError);
}

TEST_CASE_METHOD(Rig, "A fill takes an element of any size") {
  const auto fills = [&]<class T>(T value) {
    Buffer<T> buffer{context, 1003};
    buffer.fill(stream, T{});
    buffer.view(1, 1001).fill(stream, value);
    std::vector<T> expected(1003, value);
    expected.front() = expected.back() = T{};
    return buffer.to_vector(stream) == expected;
  };
  CHECK(fills('x'));
  CHECK(fills(short{0x1234}));
  CHECK(fills(1.5F));
  CHECK(fills(0.1));
  CHECK(fills(std::array<char, 3>{1, 2, 3}));
  CHECK(fills(std::array{7, 7, 7}));
}

TEST_CASE_METHOD(Rig, "Pinned memory takes copies that do not wait") {
  PinnedBuffer<int> in{context, 100};
  PinnedBuffer<int> out{context, 100};
  Buffer<int> buffer{context, 100};
  std::ranges::copy(counting(100), in.host().begin());
  std::ranges::fill(out.host(), -1);
  buffer.upload_async(stream, in);
  module.kernel<void(int*, int)>("slow_store")(stream, one_thread, buffer, 55);
  buffer.view(0, 2).download_async(stream, out.view(98, 2));
  CHECK(out.host()[98] == -1);
  stream.synchronize();
  CHECK(out.host()[98] == 55);
  CHECK(out.host()[99] == 1);
}

TEST_CASE_METHOD(Rig, "Kernels and the host both reach pinned and managed memory") {
  const auto store = module.kernel<void(int*, int)>("store");
  const auto shares = [&](auto buffer) {
    buffer.upload(stream, counting(3));
    store(stream, one_thread, buffer.view(1, 1), 8);
    stream.synchronize();
    buffer.host()[2] += buffer.host()[1];
    return buffer.to_vector(stream);
  };
  CHECK(shares(PinnedBuffer<int>{context, 3}) == std::vector{0, 8, 10});
  CHECK(shares(ManagedBuffer<int>{context, 3}) == std::vector{0, 8, 10});
}

TEST_CASE_METHOD(Rig, "A pitched buffer pads its rows on the device only") {
  for (const std::size_t width : {5U, 3000U}) {
    PitchedBuffer<int> volume{context, width, 3, 2};
    CHECK(volume.pitch() > width);
    CHECK(volume.pitch() * sizeof(int) == volume.pitch_bytes());
    std::vector<int> expected = counting(width * 6);
    volume.upload(stream, expected);
    const auto row_of_second_slice =
        static_cast<std::int64_t>((volume.height() + 1) * volume.pitch());
    module.kernel<void(int*, int)>("store")(stream, one_thread,
                                            volume.ptr() + row_of_second_slice + 2, -1);
    expected[(4 * width) + 2] = -1;
    CHECK(volume.to_vector(stream) == expected);
  }
  CHECK(MESSAGE(ArgumentError, PitchedBuffer<std::array<float, 3>>{context, 1, 2}.pitch())
            .ends_with(" bytes is no whole number of 12-byte elements; step by pitch_bytes()"));
  CHECK(PitchedBuffer<int>{context, 0, 5}.to_vector(stream).empty());
}

TEST_CASE_METHOD(Rig, "A size that cannot be had is an error, and the context lives on") {
  CHECK(MESSAGE(ArgumentError, Buffer<int>{context, SIZE_MAX}) ==
        "18446744073709551615 times 4 overflows a size; was a count negative?");
  CHECK_THROWS_AS((Buffer<int>{context, -1}), ArgumentError);
  CHECK_THROWS_AS((Buffer<char>{context, -1}), Error);
  const auto error = THROWN(DriverError, Buffer<char>{context, std::size_t{1} << 42U});
  CHECK(error.result() == CUDA_ERROR_OUT_OF_MEMORY);
  CHECK_FALSE(error.sticky());
  CHECK(std::string(error.what())
            .starts_with("allocating 4398046511104 bytes: cuMemAlloc failed with "
                         "CUDA_ERROR_OUT_OF_MEMORY (2): "));
  CHECK(Buffer<int>{context, 4}.ptr() != nullptr);
}

TEST_CASE_METHOD(Rig, "Idle streams do not make a small upload wait", "[gpu]") {
  Buffer<int> cell{context, 1};
  std::vector<Stream> idle;
  for (int i = 0; i < 80; ++i) cell.upload(idle.emplace_back(context), {i});
  const auto slow_store = module.kernel<void(int*, int)>("slow_store");
  context.synchronize();
  slow_store(stream, support::one_thread, cell, 1);
  cell.upload(stream, {2});
  CHECK_FALSE(stream.done());
  CHECK(cell.to_vector(stream) == std::vector{2});
}
