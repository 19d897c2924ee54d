// Specialises a CUB kernel at run time, for a host type and a block size. The first variant reads
// CUB's headers, the second precompiles them, and a second run finds every variant in the cache.

#include <chrono>
#include <cstdio>
#include <numeric>

#include <gantry/gantry.hpp>

namespace {

template <class T>
bool sum_with(const gantry::Stream& stream, const gantry::Source& source, unsigned threads) {
  const std::string name = gantry::instantiation<T>("block_sum", threads);
  const auto start = std::chrono::steady_clock::now();
  const auto block_sum =
      gantry::compile_kernel<void(const T*, unsigned, T*)>(stream.context(), source, name);
  const std::chrono::duration<double, std::milli> wait = std::chrono::steady_clock::now() - start;

  std::vector<T> values(5000);
  std::iota(values.begin(), values.end(), T{1});
  gantry::Buffer<T> in{stream.context(), values.size()};
  gantry::Buffer<T> sums{stream.context(), (values.size() + threads - 1) / threads};
  in.upload(stream, values);
  block_sum(stream, {.grid = sums.size(), .block = threads}, in, in.size(), sums);

  const std::vector<T> parts = sums.to_vector(stream);
  const bool right = std::accumulate(parts.begin(), parts.end(), T{}) == T{12'502'500};
  std::printf("%-32s ready in %6.1f ms, %s\n", name.c_str(), wait.count(),
              right ? "right" : "WRONG");
  return right;
}

}  // namespace

int main() try {
  const gantry::Stream stream{gantry::Context::primary(0)};
  const auto source = gantry::Source::from_file(KERNEL_FILE);
  const bool right = sum_with<int>(stream, source, 128) && sum_with<float>(stream, source, 256) &&
                     sum_with<double>(stream, source, 64) &&
                     sum_with<std::uint64_t>(stream, source, 1024);
  return right ? 0 : 1;
} catch (const std::exception& error) {
  std::puts(error.what());
  return 1;
}
