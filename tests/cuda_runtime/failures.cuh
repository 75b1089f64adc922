// What kernels print, how they fail, and what fold refuses.
#include <cassert>

#include "check.h"

namespace failures {

__global__ void say(int number) { printf("kernel %d\n", number); }
__global__ void store(int *address) { *address = 1; } // the store
__global__ void insist(int number) { assert(number == 1); }
__global__ void trap() { __trap(); }
__global__ void sample(cudaTextureObject_t texture, int *result) {
  asm("tex.1d.v4.s32.s32 {%0, %0, %0, %0}, [%1, {%0}];" : "+r"(*result) : "l"(texture)); // the instruction
}

void printing() {
  say<<<1, 1>>>(1);
  printf("before the wait\n");
  OK(cudaDeviceSynchronize());
  printf("after the wait\n");
  say<<<1, 1>>>(2);
  fetch(zeroed<int>());
  printf("after the copy\n");
  say<<<1, 1>>>(3);
}

// The launch has succeeded. From the wait until a reset, the fault is the result of everything.
void check_fault(cudaError_t code) {
  int *memory, count;
  OK(cudaGetLastError());
  say<<<1, 1>>>(0);
  CHECK(cudaDeviceSynchronize() == code);
  CHECK(cudaGetLastError() == code);
  CHECK(cudaMalloc(&memory, 4) == code);
  OK(cudaGetDeviceCount(&count));
  OK(cudaDeviceReset());
  OK(cudaMalloc(&memory, 4));
}

void faults() {
  store<<<1, 1>>>(nullptr);
  check_fault(cudaErrorIllegalAddress);
  store<<<1, 1>>>(&wrong);
  check_fault(cudaErrorIllegalAddress);
  store<<<1, 1>>>((int *)(zeroed<char>(8) + 1));
  check_fault(cudaErrorMisalignedAddress);
  insist<<<1, 1>>>(2);
  check_fault(cudaErrorAssert);
  trap<<<1, 1>>>();
  check_fault(cudaErrorLaunchFailure);
}

void texture() {
  cudaTextureObject_t texture;
  cudaResourceDesc resource = {};
  cudaTextureDesc description = {};
  cudaCreateTextureObject(&texture, &resource, &description, nullptr);
}

void cluster() {
  cudaLaunchAttribute pairs = {cudaLaunchAttributeClusterDimension};
  pairs.val.clusterDim = {2, 1, 1};
  cudaLaunchConfig_t configuration = {2, 1, 0, 0, &pairs, 1};
  cudaLaunchKernelEx(&configuration, say, 1);
}

void instruction() { sample<<<1, 1>>>(0, zeroed<int>()); }

} // namespace failures
