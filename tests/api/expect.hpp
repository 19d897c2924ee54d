#pragma once

// The files of this folder are a program written against release 0.1, with every public name. Add
// to them; a change to a line that is here would be a break for users.

#include <cstdio>
#include <cstdlib>
#include <source_location>

inline void expect(bool holds, std::source_location where = std::source_location::current()) {
  if (holds) return;
  std::printf("%s:%u: this does not hold\n", where.file_name(), where.line());
  std::exit(1);
}

template <class E, class Action>
E caught(Action action, std::source_location where = std::source_location::current()) {
  try {
    static_cast<void>(action());
  } catch (const E& error) {
    return error;
  }
  expect(false, where);
  std::abort();
}

struct Settings {
  int count;
  float gain;
  float taps[2];
};

inline constexpr const char* kernel_source = R"(
struct Settings { int count; float gain; float taps[2]; };
__constant__ Settings settings;
__constant__ float weights[4];
__device__ int counter = 42;
extern "C" __global__ void __launch_bounds__(128) scale(float* data, float factor) { *data *= factor; }
extern "C" __global__ void sample(unsigned long long texture, unsigned long long surface) {}
template <class T, int N> __global__ void pad(T*) {}
)";

void use_host_side();
void use_memory();
void use_launches();
extern "C" int use_legacy(const char* path);
void use_green_contexts();
void use_linking();
void use_concurrent_batches();
void use_triton();
void use_members();
void use_application_features();
