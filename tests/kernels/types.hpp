#pragma once

// Shared by the test kernels and the host.

struct alignas(64) Aligned64 {
  int values[16];
};

struct Large {
  float values[2000];
};

struct Settings {
  int count;
  float gain;
  double offset;
};

struct Slice {
  const float* data;
  int size;
};

enum class Mode : short { slow = 1, fast = 7 };
