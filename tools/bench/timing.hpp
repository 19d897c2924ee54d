#pragma once

#include <algorithm>
#include <chrono>
#include <vector>

template <class Work>
double seconds(const Work& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

inline double median(std::vector<double> samples) {
  std::ranges::sort(samples);
  return samples[samples.size() / 2];
}

/// Of samples that were taken in pairs, which a drift in the machine's speed moves alike.
inline double median_ratio(std::vector<double> samples, const std::vector<double>& baseline) {
  for (std::size_t i = 0; i < samples.size(); ++i) samples[i] /= baseline[i];
  return median(samples);
}
