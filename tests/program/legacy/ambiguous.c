/* Setters that are not the kernel's parameters one for one. A list of them would be wrong. */

#include "rig.h"

struct Blob { CUdeviceptr out; unsigned n; };
struct Pair { int count; float gain; };

static int one_blob_with_padding(void) {
  CUfunction f;
  struct Blob blob;
  blob.out = d_out;
  blob.n = 9;
  cuModuleGetFunction(&f, module, "_Z7mangledPjj");
  cuParamSetv(f, 0, &blob, sizeof blob);
  cuParamSetSize(f, 12);
  cuFuncSetBlockShape(f, 1, 1, 1);
  return cuLaunch(f);
}

static int halves_in_variables(void) {
  CUfunction f;
  unsigned first = (unsigned)d_out, second = (unsigned)(d_out >> 32);
  cuModuleGetFunction(&f, module, "scale");
  cuParamSeti(f, 0, first);
  cuParamSeti(f, 4, second);
  cuParamSeti(f, 8, 3);
  cuParamSetf(f, 12, 1.0f);
  cuParamSetSize(f, 16);
  cuFuncSetBlockShape(f, 1, 1, 1);
  return cuLaunch(f);
}

static int a_struct_field_by_field(struct Pair pair) {
  CUfunction f;
  cuModuleGetFunction(&f, module, "paired");
  cuParamSetv(f, 0, &d_out, 8);
  cuParamSeti(f, 8, pair.count);
  cuParamSetf(f, 12, pair.gain);
  cuParamSeti(f, 16, 4);
  cuParamSetSize(f, 20);
  cuFuncSetBlockShape(f, 1, 1, 1);
  return cuLaunch(f);
}

int main(int argc, char** argv) {
  struct Pair pair = {2, 3};
  start(argv[argc - 1]);
  show("blob", one_blob_with_padding());
  show("halves", halves_in_variables());
  show("fields", a_struct_field_by_field(pair));
  return 0;
}
