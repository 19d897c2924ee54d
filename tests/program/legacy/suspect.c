/* Launches that look wrong, and that the driver runs as they are meant. */

#include "rig.h"

static CUfunction with_output(const char* name) {
  CUfunction f;
  cuModuleGetFunction(&f, module, name);
  cuParamSetv(f, 0, &d_out, 8);
  return f;
}

int main(int argc, char** argv) {
  CUfunction f;
  double x = 3;
  start(argv[argc - 1]);

  f = with_output("scale");
  cuParamSeti(f, 8, 5);
  cuParamSetf(f, 12, 1);
  cuParamSetSize(f, 16);
  show("shapeless", cuLaunch(f));

  f = with_output("padded");
  cuParamSetv(f, 8, &x, 8);
  cuParamSeti(f, 16, 5);
  cuParamSetSize(f, 20);
  cuFuncSetBlockShape(f, 2, 1, 1);
  show("padded", cuLaunch(f));

  f = with_output("spare");
  cuParamSeti(f, 8, 5);
  cuParamSetSize(f, 12);
  cuFuncSetBlockShape(f, 2, 1, 1);
  show("spare", cuLaunch(f));
  return 0;
}
