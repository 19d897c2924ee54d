__constant__ unsigned salt;

// Any launch that is lost, repeated or out of order, or that sees another salt, changes the result.
extern "C" __global__ void fold(unsigned* state, unsigned value) {
  *state = *state * 2654435761U + (value ^ salt);
}
