// Handles that start empty, and the buffer and kernel members that release 0.2 adds.

#include <gantry/gantry.hpp>

#include "expect.hpp"

void use_members() {
  gantry::Stream stream;
  gantry::Buffer<int> numbers;
  gantry::Function scale;
  expect(!stream && !numbers && !scale);
  caught<gantry::ArgumentError>([&] { return scale.context(); });

  scale = gantry::compile_function(gantry::Context::primary(0), kernel_source, "scale");
  stream = gantry::Stream{scale.context()};
  numbers = gantry::Buffer<int>::from_host(stream, {1, 2, 3});
  numbers.resize(stream, 2);
  expect(numbers.as<short>().to_vector(stream) == std::vector<short>{1, 0, 2, 0});
  expect(scale.report({numbers.view().as<float>(), 1.0F}).ok());
  expect(!scale.report({numbers, 1.0F}).ok());

  gantry::PitchedBuffer<int> rows{scale.context(), 2, 2};
  rows.fill(stream, 1);
  rows.view({.x = 1, .height = 2}).fill(stream, 2);
  expect(rows.to_vector(stream) == std::vector{1, 2, 1, 2});
}
