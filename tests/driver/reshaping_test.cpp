// Buffers that are made from host data, resized, viewed as another type, or filled by rows.

#include <numeric>

#include "support/rig.hpp"

using namespace gantry;
using support::contains;
using support::Rig;

namespace {

template <class Ints>
void check_resizing(Ints buffer, const Stream& stream) {
  buffer.upload(stream, {1, 2, 3});
  buffer.resize(stream, 100'000);
  CHECK(buffer.size() == 100'000);
  CHECK(buffer.view(0, 3).to_vector(stream) == std::vector{1, 2, 3});
  const DevicePtr<int> before = buffer.ptr();
  buffer.resize(stream, 100'000);
  CHECK(buffer.ptr() == before);
  buffer.resize(stream, 2);
  CHECK(buffer.to_vector(stream) == std::vector{1, 2});
  buffer.resize(stream, 0);
  CHECK((buffer && buffer.empty()));
}

template <class T>
void check_filled_box(const Rig& rig, const T& background, const T& value) {
  constexpr std::size_t width = 11;
  constexpr std::size_t height = 7;
  PitchedBuffer<T> buffer{rig.context, width, height, 6};
  buffer.fill(rig.stream, background);
  buffer.view({.x = 2, .y = 1, .z = 1, .width = 5, .height = 5, .depth = 3})
      .fill(rig.stream, value);
  buffer.view({.x = 1, .width = 0}).fill(rig.stream, value);

  std::vector<T> expected(width * height * 6, background);
  for (std::size_t z = 1; z < 4; ++z) {
    for (std::size_t y = 1; y < 6; ++y)
      std::fill_n(&expected[(((z * height) + y) * width) + 2], 5, value);
  }
  CHECK(buffer.to_vector(rig.stream) == expected);
}

}  // namespace

TEST_CASE_METHOD(Rig, "A buffer is made from host data") {
  const std::vector values{1.5F, 2.5F};
  CHECK(Buffer<float>::from_host(stream, values).to_vector(stream) == values);
  CHECK(ManagedBuffer<int>::from_host(stream, {5}).to_vector(stream) == std::vector{5});
  CHECK(Buffer<int>::from_host(stream, {}).empty());
}

TEST_CASE_METHOD(Rig, "Resizing keeps the first elements, in every kind of memory") {
  const Stream other{context};
  check_resizing(Buffer<int>{context, 3}, stream);
  check_resizing(PinnedBuffer<int>{context, 3}, stream);
  check_resizing(ManagedBuffer<int>{context, 3}, stream);
  check_resizing(Buffer<int>{stream, 3}, stream);
  Buffer<int> from_another_stream{other, 3};
  other.synchronize();
  check_resizing(std::move(from_another_stream), stream);

  Buffer<int> unassigned;
  unassigned.resize(stream, 3);
  check_resizing(std::move(unassigned), stream);
}

TEST_CASE_METHOD(Rig, "Resizing a pool buffer on its own stream does not wait") {
  Buffer<int> buffer{stream, 3};
  buffer.fill(stream, 9);
  support::Gate gate{*this, stream};
  buffer.resize(stream, 5);
  CHECK(gate.open());
  CHECK(buffer.view(0, 3).to_vector(stream) == std::vector{9, 9, 9});
}

TEST_CASE_METHOD(Rig, "A resize that fails leaves the buffer as it was") {
  auto buffer = Buffer<int>::from_host(stream, {1, 2});
  CHECK_THROWS_AS(buffer.resize(stream, std::size_t{1} << 46U), OutOfMemoryError);
  CHECK_THROWS_AS(buffer.resize(Stream{Context::create(0)}, 3), ArgumentError);
  support::Capture capture{stream};
  CHECK(contains(MESSAGE(ArgumentError, buffer.resize(stream, 3)), "captured"));
  capture.end();
  CHECK(buffer.to_vector(stream) == std::vector{1, 2});
}

TEST_CASE_METHOD(Rig, "Memory is viewed as another element type") {
  auto words = Buffer<std::uint32_t>::from_host(stream, {0x3f800000, 0x40000000, 0x04030201});
  CHECK(words.view(0, 2).as<float>().to_vector(stream) == std::vector{1.0F, 2.0F});
  CHECK(words.view(2, 1).as<char>().to_vector(stream) == std::vector<char>{1, 2, 3, 4});
  words.as<std::uint16_t>().view(5, 1).fill(stream, 0xabcd);
  CHECK(words.to_vector(stream)[2] == 0xabcd0201);
  STATIC_CHECK(std::is_same_v<decltype(std::as_const(words).as<float>()), View<const float>>);

  CHECK(MESSAGE(ArgumentError, words.as<double>()) ==
        "the buffer has 12 bytes, which is no whole number of 8-byte elements");
  CHECK(contains(MESSAGE(ArgumentError, words.view(1, 2).as<double>()), "aligned to 8 bytes"));
}

TEST_CASE_METHOD(Rig, "Rows are filled, and nothing beside them is") {
  check_filled_box<char>(*this, 1, 2);
  check_filled_box<int>(*this, 0, 0x01020304);
  check_filled_box<double>(*this, 0.1, -7.25);
  check_filled_box<std::array<float, 3>>(*this, {1, 2, 3}, {4, 5, 6});
}
