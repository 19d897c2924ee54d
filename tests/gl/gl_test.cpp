#include <vector_types.h>

#include <gantry/driver/texture.hpp>
#include <gantry/gl/gl.hpp>

#include "splat/headless_gl.hpp"
#include "support/rig.hpp"

using namespace gantry;
using support::contains;

namespace {

struct GlRig : support::Rig {
  GlRig() {
    try {
      headless::start();
    } catch (const std::runtime_error& error) {
      SKIP(error.what());
    }
  }

  /// Fills the buffer through CUDA, and returns what GL then has in it.
  std::vector<int> filled(gl::Buffer<int>& buffer, unsigned name, int value) const {
    std::vector<int> values;
    {
      const auto mapped = buffer.map(stream);
      mapped.view().fill(stream, value);
      values.resize(mapped.size());
    }
    headless::read_buffer(name, values.data(), values.size() * sizeof(int));
    return values;
  }
};

}  // namespace

TEST_CASE("Without a GL context, the error says so") {
  const Context context = support::start_driver();
  CHECK(contains(MESSAGE(ArgumentError, gl::Buffer<int>{context, 1}),
                 "no OpenGL context is current"));
}

TEST_CASE("Mistake 35: a GL buffer that is resized, made again or deleted is never mapped stale",
          "[gpu]") {
  const GlRig rig;
  const unsigned name = headless::make_buffer(16);
  gl::Buffer<int> buffer{rig.context, name};
  CHECK(rig.filled(buffer, name, 1) == std::vector(4, 1));

  buffer.resize(1000);
  CHECK(rig.filled(buffer, name, 2) == std::vector(1000, 2));
  headless::set_storage(name, 400000);
  CHECK(rig.filled(buffer, name, 3) == std::vector(100000, 3));

  // New storage of the same size, as a program that streams its data asks for.
  const std::vector fresh(100000, 4);
  headless::set_storage(name, 400000, fresh.data());
  CHECK(buffer.map(rig.stream).view().to_vector(rig.stream) == fresh);
  headless::set_storage(name, 400000);
  CHECK(rig.filled(buffer, name, 5) == std::vector(100000, 5));

  headless::delete_buffer(name);
  CHECK(contains(MESSAGE(ArgumentError, buffer.map(rig.stream)), "does not exist: it was deleted"));
  headless::set_storage(name, 400000);
  CHECK(rig.filled(buffer, name, 6) == std::vector(100000, 6));

  const auto mapped = buffer.map(rig.stream);
  CHECK(contains(MESSAGE(ArgumentError, buffer.resize(1)), "it is mapped"));
  CHECK(contains(MESSAGE(ArgumentError, buffer.map(rig.stream)), "it is mapped"));
  CHECK(headless::call<unsigned>("glGetError") == 0);
}

TEST_CASE("A mapping lasts until a batch that uses it is submitted", "[gpu]") {
  const GlRig rig;
  const unsigned name = headless::make_buffer(sizeof(int));
  gl::Buffer<int> buffer{rig.context, name};
  Batch batch{rig.stream};
  rig.module.kernel<void(int*, int)>("slow_store")(batch, support::one_thread,
                                                   buffer.map(rig.stream), 9);
  batch.submit();
  int value = 0;
  headless::read_buffer(name, &value, sizeof value);
  CHECK(value == 9);
}

TEST_CASE("Mistake 36: a GL texture that CUDA cannot take is refused with GL's cause", "[gpu]") {
  const GlRig rig;
  const auto refusal = [&](unsigned name) {
    return MESSAGE(ArgumentError, gl::Texture<float4>{rig.context, name});
  };
  CHECK(contains(refusal(headless::make_texture(1 << 20, 1)),
                 "has no storage: glTexImage2D was not called, or failed"));
  CHECK(headless::call<unsigned>("glGetError") != 0);
  CHECK(contains(refusal(headless::make_texture(8, 8, 0x8815)), "is RGB"));
  CHECK(contains(refusal(headless::make_texture(8, 8, 0x8058)), "whose texels are not float4"));
  CHECK(contains(refusal(12345), "does not exist"));

  const unsigned name = headless::make_texture(8, 8);
  gl::Texture<float4> texture{rig.context, name};
  texture.resize(3, 2);
  texture.map(rig.stream).upload(rig.stream, std::vector(6, float4{1, 2, 3, 4}));
  std::vector<float4> texels(6);
  headless::read_texture(name, texels.data());
  CHECK(texels[5].z == 3);
  CHECK(headless::call<unsigned>("glGetError") == 0);
}

TEST_CASE("A GL buffer is registered again at once, whatever batch is pending", "[gpu]") {
  const GlRig rig;
  const Stream other{rig.context};
  Batch batch{other};
  Buffer<int> unrelated{rig.context, 1};
  unrelated.fill(batch, 1);
  const unsigned name = headless::make_buffer(sizeof(int));
  for (int value = 1; value <= 3; ++value) {
    gl::Buffer<int> buffer{rig.context, name};
    CHECK(rig.filled(buffer, name, value) == std::vector{value});
    CHECK(rig.filled(buffer, name, -value) == std::vector{-value});
  }
}

TEST_CASE("A mapping ends safely in a capture, and after a batch on another stream", "[gpu]") {
  const GlRig rig;
  const auto slow_store = rig.module.kernel<void(int*, int)>("slow_store");
  const unsigned name = headless::make_buffer(sizeof(int));
  gl::Buffer<int> buffer{rig.context, name};
  const auto stored = [&] {
    int value = 0;
    headless::read_buffer(name, &value, sizeof value);
    return value;
  };
  {
    std::optional mapped{buffer.map(rig.stream)};
    slow_store(rig.stream, support::one_thread, *mapped, 1);
    support::Capture capture{rig.stream};
    mapped.reset();
    CHECK_NOTHROW(capture.end());
    CHECK(stored() == 1);
  }
  Batch batch{rig.stream};
  {
    const support::RawStream theirs{rig.context};
    const Stream borrowed = Stream::borrow(rig.context, theirs.native);
    const auto mapped = buffer.map(borrowed);
    borrowed.synchronize();
    slow_store(batch, support::one_thread, mapped, 2);
  }
  CHECK(
      contains(MESSAGE(ArgumentError, buffer.map(Stream{rig.context})), "submit the batch first"));
  batch.submit();
  CHECK(stored() == 2);
  CHECK(rig.filled(buffer, name, 3) == std::vector{3});
}
