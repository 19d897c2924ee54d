// Change a parameter or a field here, and main.cpp stops compiling at the line that uses it.

struct Particle {
  float2 position;
  float2 velocity;
};

__constant__ float2 gravity;

extern "C" __global__ void advance(Particle* particles, unsigned count, float seconds) {
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= count) return;
  Particle& p = particles[i];
  p.velocity = {p.velocity.x + gravity.x * seconds, p.velocity.y + gravity.y * seconds};
  p.position = {p.position.x + p.velocity.x * seconds, p.position.y + p.velocity.y * seconds};
}
