#include <element.h>

__global__ void scale(Element*, FACTOR) {}
