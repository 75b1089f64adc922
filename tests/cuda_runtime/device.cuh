// The device that fold presents.
#include <cstring>
#include <thread>

#include "check.h"

// Their header is a package of its own.
extern "C" cudaError_t cudaProfilerStart();
extern "C" cudaError_t cudaProfilerStop();

namespace device {

long attribute(cudaDeviceAttr which) {
  int value = -7;
  OK(cudaDeviceGetAttribute(&value, which, 0));
  return value;
}

// The compiler's layout of the struct must put each value where its attribute says.
void properties() {
  cudaDeviceProp both[2], &it = both[0];
  memset(both, 0x55, sizeof both);
  OK(cudaGetDeviceProperties(&it, 0));
  CHECK(((char *)&both[1])[-1] == 0 && both[1].name[0] == 0x55);
  CHECK(strstr(it.name, "H100") && it.major == 9 && it.minor == 0 && it.warpSize == 32);
  CHECK(it.sharedMemPerBlock == attribute(cudaDevAttrMaxSharedMemoryPerBlock));
  CHECK(it.regsPerBlock == attribute(cudaDevAttrMaxRegistersPerBlock));
  CHECK(it.warpSize == attribute(cudaDevAttrWarpSize));
  CHECK(it.memPitch == attribute(cudaDevAttrMaxPitch));
  CHECK(it.maxThreadsDim[2] == attribute(cudaDevAttrMaxBlockDimZ));
  CHECK(it.maxGridSize[1] == attribute(cudaDevAttrMaxGridDimY));
  CHECK(it.totalConstMem == attribute(cudaDevAttrTotalConstantMemory));
  CHECK(it.major == attribute(cudaDevAttrComputeCapabilityMajor));
  CHECK(it.texturePitchAlignment == attribute(cudaDevAttrTexturePitchAlignment));
  CHECK(it.multiProcessorCount == attribute(cudaDevAttrMultiProcessorCount));
  CHECK(it.canMapHostMemory == attribute(cudaDevAttrCanMapHostMemory));
  CHECK(it.maxTexture2DLinear[2] == attribute(cudaDevAttrMaxTexture2DLinearPitch));
  CHECK(it.maxTexture3DAlt[2] == attribute(cudaDevAttrMaxTexture3DDepthAlt));
  CHECK(it.maxSurfaceCubemapLayered[1] == attribute(cudaDevAttrMaxSurfaceCubemapLayeredLayers));
  CHECK(it.surfaceAlignment == attribute(cudaDevAttrSurfaceAlignment));
  CHECK(it.asyncEngineCount == attribute(cudaDevAttrAsyncEngineCount));
  CHECK(it.memoryBusWidth == attribute(cudaDevAttrGlobalMemoryBusWidth));
  CHECK(it.persistingL2CacheMaxSize == attribute(cudaDevAttrMaxPersistingL2CacheSize));
  CHECK(it.maxThreadsPerMultiProcessor == attribute(cudaDevAttrMaxThreadsPerMultiProcessor));
  CHECK(it.sharedMemPerMultiprocessor == attribute(cudaDevAttrMaxSharedMemoryPerMultiprocessor));
  CHECK(it.regsPerMultiprocessor == attribute(cudaDevAttrMaxRegistersPerMultiprocessor));
  CHECK(it.managedMemory == attribute(cudaDevAttrManagedMemory));
  CHECK(it.pageableMemoryAccess == attribute(cudaDevAttrPageableMemoryAccess));
  CHECK(it.concurrentManagedAccess == attribute(cudaDevAttrConcurrentManagedAccess));
  CHECK(it.cooperativeLaunch == attribute(cudaDevAttrCooperativeLaunch));
  CHECK(it.sharedMemPerBlockOptin == attribute(cudaDevAttrMaxSharedMemoryPerBlockOptin));
  CHECK(it.maxBlocksPerMultiProcessor == attribute(cudaDevAttrMaxBlocksPerMultiprocessor));
  CHECK(it.reservedSharedMemPerBlock == attribute(cudaDevAttrReservedSharedMemoryPerBlock));
  CHECK(it.memoryPoolsSupported == attribute(cudaDevAttrMemoryPoolsSupported));
  CHECK(it.clusterLaunch == attribute(cudaDevAttrClusterLaunch));
#if CUDART_VERSION < 13000
  CHECK(it.clockRate == attribute(cudaDevAttrClockRate) && it.memoryClockRate == attribute(cudaDevAttrMemoryClockRate));
#else
  CHECK(it.deviceNumaId == -1);
#endif
  size_t free, total;
  OK(cudaMemGetInfo(&free, &total));
  CHECK(total == it.totalGlobalMem && free <= total && free > 0);
  FAILS(cudaErrorInvalidDevice, cudaGetDeviceProperties(&it, 1));
  FAILS(cudaErrorInvalidValue, cudaGetDeviceProperties(nullptr, 0));
  FAILS(cudaErrorInvalidValue, cudaDeviceGetAttribute(&it.major, cudaDeviceAttr(-3), 0));
}

void choice() {
  int value = -1;
  OK(cudaGetDeviceCount(&value));
  CHECK(value == 1);
  OK(cudaSetDevice(0));
  FAILS(cudaErrorInvalidDevice, cudaSetDevice(1));
  FAILS(cudaErrorInvalidDevice, cudaSetDevice(-1));
  char bus[16];
  OK(cudaDeviceGetPCIBusId(bus, sizeof bus, 0));
  OK(cudaDeviceGetByPCIBusId(&value, bus));
  CHECK(value == 0);
  OK(cudaRuntimeGetVersion(&value));
  CHECK(value == CUDART_VERSION);
  OK(cudaDriverGetVersion(&value));
  CHECK(value / 1000 >= CUDART_VERSION / 1000);
  CHECK(!strcmp(cudaGetErrorName(cudaErrorInvalidDevice), "cudaErrorInvalidDevice"));
  CHECK(!strcmp(cudaGetErrorString(cudaSuccess), "no error"));
  OK(cudaProfilerStart());
  OK(cudaProfilerStop());
}

__global__ void take(size_t bytes, bool *is_taken) { *is_taken = malloc(bytes); }

bool heap_holds(size_t bytes) {
  bool *is_taken = zeroed<bool>();
  take<<<1, 1>>>(bytes, is_taken);
  return fetch(is_taken);
}

void settings() {
  size_t heap;
  cudaFuncCache cache;
  OK(cudaDeviceSetLimit(cudaLimitMallocHeapSize, 32 << 20));
  OK(cudaDeviceGetLimit(&heap, cudaLimitMallocHeapSize));
  OK(cudaDeviceSetCacheConfig(cudaFuncCachePreferL1));
  OK(cudaDeviceGetCacheConfig(&cache));
  CHECK(heap == 32 << 20 && cache == cudaFuncCachePreferL1 && heap_holds(20 << 20));
  OK(cudaDeviceReset());
  OK(cudaDeviceGetLimit(&heap, cudaLimitMallocHeapSize));
  CHECK(heap == 8 << 20 && !heap_holds(20 << 20));
  FAILS(cudaErrorMemoryAllocation, cudaDeviceSetLimit(cudaLimitMallocHeapSize, size_t(1) << 50));
}

void last_error() {
  cudaSetDevice(5);
  OK(cudaSetDevice(0));
  std::thread([] { OK(cudaGetLastError()); }).join();
  CHECK(cudaGetLastError() == cudaErrorInvalidDevice);
}

void all() { properties(), choice(), settings(), last_error(); }

} // namespace device
