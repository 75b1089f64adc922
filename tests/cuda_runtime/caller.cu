// With callee.cu, a program whose device code is linked. It also loads plugin.cu, twice.
#include <dlfcn.h>

#include "check.h"

extern __device__ int total;
extern __managed__ int calls;
__device__ int scaled(int value);
int callee_private();

static __device__ int own = 1;
static __global__ void sum() { atomicAdd(&total, scaled(threadIdx.x) + own); }
__global__ void parent() { sum<<<1, 1>>>(); }

int main(int count, char **) {
  if (count > 1) parent<<<1, 1>>>();
  int result;
  sum<<<1, 4>>>();
  OK(cudaMemcpyFromSymbol(&result, total, 4));
  CHECK(result == 100 + 3 * 6 + 4 && calls == 4 && callee_private() == 2);

  // The library has a runtime of its own, and yet the memory is the same.
  int *values = zeroed<int>();
  for (int round = 1; round <= 2; round++) {
    void *library = dlopen("./plugin.so", RTLD_NOW);
    ((void (*)(int *))dlsym(library, "add_next"))(values);
    CHECK(fetch(values) == 10 * round);
    dlclose(library);
  }
  return finish();
}
