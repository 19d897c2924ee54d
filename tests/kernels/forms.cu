// Kernels for batches and the modern launch forms.

#include <cooperative_groups.h>

__constant__ unsigned table[4];

struct Salts {
  char tag;
  unsigned values[5];
};

// Each result depends on every argument, on the shape, and on the order of all that came before.
__device__ void stir(const unsigned* in, unsigned* out, unsigned size, unsigned salt) {
  unsigned shared_bytes;
  asm("mov.u32 %0, %%dynamic_smem_size;" : "=r"(shared_bytes));
  salt += gridDim.x * 31 + blockDim.x * 7 + shared_bytes;
  for (unsigned i = blockIdx.x * blockDim.x + threadIdx.x; i < size; i += gridDim.x * blockDim.x) {
    out[i] = (out[i] * 2654435761U) ^ (in[(i + 1) % size] + salt + table[i % 4]);
  }
}

extern "C" __global__ void mix(const unsigned* in, unsigned* out, unsigned size, unsigned salt) {
  stir(in, out, size, salt);
}

extern "C" __global__ void mix_salts(short twist, Salts salts, const unsigned* in, unsigned* out,
                                     unsigned size) {
  stir(in, out, size, twist + salts.tag + salts.values[0] + salts.values[4] * 3);
}

extern "C" __global__ void mix_late(const unsigned* in, unsigned* out, unsigned size,
                                    unsigned salt) {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.launch_dependents;");
  asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
  stir(in, out, size, salt);
}

// Every block reads what all the others wrote.
extern "C" __global__ void sum_across_grid(unsigned* parts, unsigned* sums, unsigned value) {
  if (threadIdx.x == 0) parts[blockIdx.x] = value;
  cooperative_groups::this_grid().sync();
  unsigned sum = 0;
  for (unsigned i = 0; threadIdx.x == 0 && i < gridDim.x; ++i) sum += parts[i];
  if (threadIdx.x == 0) sums[blockIdx.x] = sum;
}

#if __CUDA_ARCH__ >= 900

// Every block reads the shared memory of the others in its cluster.
extern "C" __global__ void sum_across_cluster(unsigned* sums, unsigned value) {
  __shared__ unsigned own;
  const auto cluster = cooperative_groups::this_cluster();
  own = value;
  cluster.sync();
  unsigned sum = 0;
  for (unsigned i = 0; i < cluster.num_blocks(); ++i) sum += *cluster.map_shared_rank(&own, i);
  cluster.sync();
  sums[blockIdx.x] = sum;
}

// Waits a while for the next kernel, which it can see only if the two overlap.
extern "C" __global__ void await_next(volatile unsigned* flags, unsigned round) {
  asm volatile("griddepcontrol.launch_dependents;");
  for (int i = 0; i < 200 && flags[0] != round; ++i) __nanosleep(1000000);
  flags[1] = flags[0] == round;
}

extern "C" __global__ void announce(volatile unsigned* flags, unsigned round) {
  flags[0] = round;
  __threadfence();
  asm volatile("griddepcontrol.wait;" ::: "memory");
}

struct alignas(128) CUtensorMap_st {
  unsigned long long opaque[16];
};

// Fetches an 8 x 4 tile with one bulk tensor copy. It takes one thread.
extern "C" __global__ void fetch_tile(int x, const __grid_constant__ CUtensorMap_st map, int y,
                                      int* out) {
  __shared__ alignas(128) int tile[32];
  __shared__ unsigned long long barrier;
  const unsigned to = __cvta_generic_to_shared(tile);
  const unsigned done = __cvta_generic_to_shared(&barrier);
  asm volatile("mbarrier.init.shared.b64 [%0], 1; fence.proxy.async;" ::"r"(done) : "memory");
  asm volatile("mbarrier.arrive.expect_tx.shared.b64 _, [%0], 128;" ::"r"(done) : "memory");
  asm volatile(
      "cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1, {%2, "
      "%3}], [%4];" ::"r"(to),
      "l"(&map), "r"(x), "r"(y), "r"(done)
      : "memory");
  for (unsigned ready = 0; ready == 0;) {
    asm volatile(
        "{ .reg .pred p; mbarrier.try_wait.parity.shared.b64 p, [%1], 0; selp.u32 %0, 1, 0, p; }"
        : "=r"(ready)
        : "r"(done)
        : "memory");
  }
  for (int i = 0; i < 32; ++i) out[i] = tile[i];
}

#endif
