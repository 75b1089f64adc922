// The ways to launch a kernel, and what a program can learn of one.
#include <cuda_occupancy.h>

#include "check.h"

namespace launches {

struct Large {
  char tag;
  double values[40];
};

__global__ void count(int *threads) { atomicAdd(threads, 1); }
__global__ void __launch_bounds__(64) bounded() {}
__global__ void mixed(char small, Large large, short other, double *sum) {
  *sum = small + large.tag + large.values[39] + other;
}
__global__ void architecture(int *result) {
#ifdef __CUDA_ARCH__
  *result = __CUDA_ARCH__;
#endif
}
__global__ void last_of_shared(int *result, int words) {
  __shared__ volatile int fixed[256];
  extern __shared__ int dynamic[];
  fixed[words % 256] = 1, dynamic[words - 1] = words;
  __syncthreads();
  *result = dynamic[words - 1] + fixed[words % 256];
}

int *counted_once(int *threads) {
  count<<<1, 1>>>(threads);
  return threads;
}

void ways() {
  int *threads = zeroed<int>();
  void *arguments[] = {&threads};
  count<<<dim3(2, 3, 2), dim3(5, 2, 3)>>>(counted_once(threads));
  CHECK(fetch(threads) == 361);
  OK(cudaLaunchKernel((void *)count, dim3(1, 1, 2), dim3(1, 1, 3), arguments, 0, cudaStreamPerThread));
  OK(cudaLaunchCooperativeKernel((void *)count, 2, 5, arguments));
  cudaLaunchAttribute priority = {cudaLaunchAttributePriority};
  cudaLaunchConfig_t configuration = {dim3(1, 4), dim3(2, 1, 2), 0, 0, &priority, 1};
  OK(cudaLaunchKernelEx(&configuration, count, threads));
  CHECK(fetch(threads) == 361 + 6 + 10 + 16);

  Large large = {2};
  large.values[39] = 0.5;
  double *sum = zeroed<double>();
  mixed<<<1, 1>>>(1, large, -300, sum);
  CHECK(fetch(sum) == -296.5);
}

void refused() {
  int *threads = zeroed<int>();
  void *arguments[] = {&threads};
  FAILS(cudaErrorInvalidConfiguration, LAUNCHED(count<<<0, 1>>>(threads)));
  FAILS(cudaErrorInvalidConfiguration, LAUNCHED(count<<<dim3(1, 65536), 1>>>(threads)));
  FAILS(cudaErrorInvalidConfiguration, LAUNCHED(count<<<1, dim3(64, 32)>>>(threads)));
  FAILS(cudaErrorInvalidConfiguration, LAUNCHED(count<<<1, dim3(1, 1, 65)>>>(threads)));
  FAILS(cudaErrorInvalidValue, LAUNCHED(count<<<1, 1, size_t(1) << 32>>>(threads)));
  FAILS(cudaErrorInvalidResourceHandle, LAUNCHED(count<<<1, 1, 0, cudaStream_t(64)>>>(threads)));
  FAILS(cudaErrorInvalidValue, LAUNCHED(bounded<<<1, 65>>>()));
  OK(LAUNCHED(bounded<<<1, 64>>>()));
  FAILS(cudaErrorInvalidDeviceFunction, cudaLaunchKernel((void *)refused, 1, 1, arguments));
  FAILS(cudaErrorInvalidValue, cudaLaunchKernel((void *)count, 1, 1, nullptr));
  FAILS(cudaErrorCooperativeLaunchTooLarge, cudaLaunchCooperativeKernel((void *)count, 1000, 1024, arguments));
  CHECK(fetch(threads) == 0);
}

void attributes() {
  int *result = zeroed<int>();
  cudaFuncAttributes it;
  OK(cudaFuncGetAttributes(&it, bounded));
  architecture<<<1, 1>>>(result);
  CHECK(it.maxThreadsPerBlock == 64 && 10 * it.ptxVersion == fetch(result));
  OK(cudaFuncGetAttributes(&it, last_of_shared));
  CHECK(it.sharedSizeBytes == 1024 && it.maxDynamicSharedSizeBytes == 47 << 10);
  OK(LAUNCHED(last_of_shared<<<1, 1, 47 << 10>>>(result, 47 << 8)));
  FAILS(cudaErrorInvalidValue, LAUNCHED(last_of_shared<<<1, 1, 48 << 10>>>(result, 48 << 8)));
  auto dynamic = cudaFuncAttributeMaxDynamicSharedMemorySize;
  FAILS(cudaErrorInvalidValue, cudaFuncSetAttribute(last_of_shared, dynamic, 227 << 10));
  OK(cudaFuncSetAttribute(last_of_shared, dynamic, 226 << 10));
  OK(cudaFuncSetCacheConfig(last_of_shared, cudaFuncCachePreferShared));
  last_of_shared<<<1, 1, 226 << 10>>>(result, 226 << 8);
  CHECK(fetch(result) == (226 << 8) + 1);
  size_t offset, bytes;
  OK(cudaFuncGetParamInfo((void *)mixed, 2, &offset, &bytes));
  CHECK(offset == 8 + sizeof(Large) && bytes == 2);
}

// NVIDIA's own calculator is the reference.
void occupancy() {
  cudaDeviceProp properties;
  cudaFuncAttributes attributes;
  OK(cudaGetDeviceProperties(&properties, 0));
  OK(cudaFuncGetAttributes(&attributes, last_of_shared));
  cudaOccDeviceProp device = properties;
  cudaOccFuncAttributes function = attributes;
  cudaOccDeviceState state;
  for (int threads : {1, 96, 129, 700, 1024})
    for (size_t shared : {0, 5249, 30000, 114688, 114689, 300000}) {
      cudaOccResult wanted;
      int blocks;
      CHECK(!cudaOccMaxActiveBlocksPerMultiprocessor(&wanted, &device, &function, &state, threads, shared));
      OK(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, last_of_shared, threads, shared));
      CHECK(blocks == wanted.activeBlocksPerMultiprocessor);
    }
  int grid, block;
  OK(cudaOccupancyMaxPotentialBlockSize(&grid, &block, bounded));
  CHECK(block == 64 && grid == 32 * properties.multiProcessorCount);
  size_t available;
  OK(cudaOccupancyAvailableDynamicSMemPerBlock(&available, last_of_shared, 2, 32));
  CHECK(available == 114688);
}

void all() { ways(), refused(), attributes(), occupancy(); }

} // namespace launches
