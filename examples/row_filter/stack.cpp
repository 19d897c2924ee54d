#include "stack.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

Stack generate_stack() {
  Stack stack{.width = 317, .height = 123, .depth = 4};
  for (int z = 0; z < stack.depth; ++z) {
    for (int y = 0; y < stack.height; ++y) {
      for (int x = 0; x < stack.width; ++x) {
        const double rings = std::sin(std::hypot(x - (80 * z) - 40, y - 60) / 3);
        const double bars = (x / (4 + (4 * z))) % 2;
        stack.samples.push_back(static_cast<float>(y % 40 < 10 ? bars : (1 + rings) / 2));
      }
    }
  }
  return stack;
}

Taps leaning_blur(int radius) {
  Taps taps{};
  for (int k = -radius; k <= radius; ++k) {
    const double distance = (k - 0.5) / radius;
    *(taps.begin() + max_radius + k) = static_cast<float>(std::exp(-2 * distance * distance));
  }
  const float sum = std::accumulate(taps.begin(), taps.end(), 0.0F);
  for (float& tap : taps) tap /= sum;
  return taps;
}

Stack filter_on_cpu(const Stack& stack, const Taps& taps, int radius) {
  Stack result = stack;
  const float* centre = &taps[max_radius];
  auto out = result.samples.begin();
  for (auto row = stack.samples.begin(); row != stack.samples.end(); row += stack.width) {
    for (int x = 0; x < stack.width; ++x) {
      double sum = 0;
      for (int k = -radius; k <= radius; ++k) {
        sum += double{centre[k]} * row[std::clamp(x + k, 0, stack.width - 1)];
      }
      *out++ = static_cast<float>(sum);
    }
  }
  return result;
}

float largest_difference(const std::vector<float>& a, const std::vector<float>& b) {
  float largest = 0;
  for (std::size_t i = 0; i < a.size(); ++i) {
    const float difference = std::abs(a[i] - b.at(i));
    if (std::isnan(difference)) return std::numeric_limits<float>::infinity();
    largest = std::max(largest, difference);
  }
  return largest;
}
