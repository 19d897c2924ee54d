/* A launch in each idiom that gantry port must rewrite. It is C89, and C++ too. */

#include "rig.h"

#define ALIGN_UP(offset, alignment) (offset) = ((offset) + (alignment) - 1) & ~((alignment) - 1)
#define THREADS 64
#define COUNTED(call) do { ++calls_made; CHECK(call) } while (0)

struct Pair { int count; float gain; };

static int calls_made;
static CUfunction shared_kernel;

static void check(CUresult result, const char* what) {
  if (result != CUDA_SUCCESS) {
    puts(what);
    exit(3);
  }
}

static int literal_offsets_with_ifs(int n)
{
	CUresult res;
	CUfunction function;

	res = cuModuleGetFunction(&function, module, "scale");
	if (res != CUDA_SUCCESS) return -1;
	res = cuFuncSetBlockShape(function, n, 2, 1);
	if (res != CUDA_SUCCESS) {
		puts("no shape");
		return -1;
	}
	n *= 3; /* after the shape was taken */

	/* a pointer in two halves */
	res = cuParamSeti(function, 0, d_out);
	if (res != CUDA_SUCCESS) {
		return -1;
	}
	res = cuParamSeti(function, 4, d_out >> 32);
	if (res != CUDA_SUCCESS) {
		return -1;
	}
	if ((res = cuParamSeti(function, 8, n)) != CUDA_SUCCESS) /* the count */
		return -1;
	if (cuParamSetf(function, 12, 2)) return -1;
	res = cuParamSetSize(function, 16);
	if (res != CUDA_SUCCESS) return -1;
	res = cuLaunchGrid(function, 3, n);
	if (res != CUDA_SUCCESS) {
		puts("no launch");
		return -1;
	}
	return 0;
}

static int aligned_offsets_and_one_temporary(int n) {
  CUfunction gather;
  void* ptr;
  double x = 1.5;
  int i, offset = 0;
  check(cuModuleGetFunction(&gather, module, "gather"), "gather");
  CHECK(cuParamSeti(gather, offset, n)) offset += sizeof(n);
  ptr = (void*)(size_t)d_out;
  ALIGN_UP(offset, __alignof(ptr));
  CHECK(cuParamSetv(gather, offset, &ptr, sizeof(ptr)));
  offset += sizeof(ptr);
  ptr = (void*)(size_t)d_in;
  ALIGN_UP(offset, __alignof(ptr));
  check(cuParamSetv(gather, offset, (void*)&ptr, sizeof(ptr)), "in");
  offset += sizeof(ptr);
  cuParamSetv(gather, offset, &x, sizeof x);
  offset += sizeof x;
  x = n = 0;
  cuParamSetSize(gather, offset);
  cuFuncSetBlockShape(gather, THREADS, 1, 1);
  for (i = 0; i < 2; ++i) CHECK(cuLaunch(gather))
  return n;
}

static int size_first_and_set_again_in_a_loop(CUstream stream) {
  CUfunction kernels[2];
  int offset = 0;
  int count_at, step;
  CUresult status = CUDA_ERROR_UNKNOWN;
  cuModuleGetFunction(&kernels[1], module, "rescale");
  cuParamSetSize(kernels[1], sizeof(void*) + sizeof(int) + sizeof(float));
  cuFuncSetBlockShape(kernels[1], 4, 3, 2);
  cuParamSetv(kernels[1], offset, &d_out, sizeof d_out);
  offset += sizeof d_out;
  count_at = offset;
  offset += sizeof(int);
  cuParamSetf(kernels[1], offset, 0.5f);
  for (step = 0; step < 4; step++) {
    if (step == 2) cuParamSetf(kernels[1], offset, 4.0f);
    status = cuParamSeti(kernels[1], count_at, step * 7);
    if (cuLaunchGridAsync(kernels[1], step + 1, 1, stream) != CUDA_SUCCESS) break;
  }
  return status;
}

static int a_struct_and_a_macro_that_does_more(int n) {
  CUfunction f;
  struct Pair pair;
  pair.count = 5;
  pair.gain = 0.25f;
  cuModuleGetFunction(&f, module, "paired");
  COUNTED(cuParamSetv(f, 0, &d_out, 8));
  COUNTED(cuParamSetv(f, 8, &pair, sizeof pair));
  COUNTED(cuParamSeti(f, 16, n));
  COUNTED(cuParamSetSize(f, 20));
  COUNTED(cuFuncSetBlockShape(f, 1, 1, 1));
  COUNTED(cuFuncSetSharedSize(f, n * 4));
  COUNTED(cuLaunchGrid(f, 1, 1));
  return calls_made;
}

static void prepare(int n) {
  cuModuleGetFunction(&shared_kernel, module, "_Z7mangledPjj");
  cuParamSeti(shared_kernel, 4, (unsigned)(d_out >> 32));
  cuParamSeti(shared_kernel, 0, (unsigned)(d_out & 0xffffffff));
  cuParamSeti(shared_kernel, 8, n);
  cuParamSetSize(shared_kernel, 12);
  cuFuncSetBlockShape(shared_kernel, 8, 1, 1);
}

static int launched_in_another_function(void) { return cuLaunchGrid(shared_kernel, 2, 2); }

int main(int argc, char** argv) {
  start(argv[argc - 1]);
  show("literal", literal_offsets_with_ifs(5));
  show("aligned", aligned_offsets_and_one_temporary(6));
  show("loop", size_first_and_set_again_in_a_loop(0));
  show("struct", a_struct_and_a_macro_that_does_more(7));
  prepare(8);
  show("apart", launched_in_another_function());
  return 0;
}
