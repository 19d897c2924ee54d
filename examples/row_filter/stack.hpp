#pragma once

#include <array>
#include <vector>

/// Slices of grey samples from 0 to 1, with no padding.
struct Stack {
  int width = 0;
  int height = 0;
  int depth = 1;
  std::vector<float> samples = {};
};

inline constexpr int max_radius = 7;

/// `taps[max_radius + k]` weighs the sample that is k to the right.
using Taps = std::array<float, (2 * max_radius) + 1>;

/// Rings and bars, in sizes that no block divides.
Stack generate_stack();

/// A blur that leans to one side, so that a filter which runs backwards gives itself away.
Taps leaning_blur(int radius);

/// The reference: the same filter on the CPU, in double precision.
Stack filter_on_cpu(const Stack& stack, const Taps& taps, int radius);

/// Infinite if either has a sample that is no number.
float largest_difference(const std::vector<float>& a, const std::vector<float>& b);
