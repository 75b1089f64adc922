// Each kind of memory, and the copies between them.
#include <cstdint>
#include <numeric>
#include <vector>

#include "check.h"

namespace memory {

__device__ int counter = 5;
__constant__ int table[4] = {1, 2, 3, 4};
__managed__ int both = 7;

__global__ void add(int *values, int amount) { values[threadIdx.x] += amount; }
__global__ void add_through(int **pointer) { **pointer += 1; }
__global__ void use_variables() { both += counter += table[2]; }

cudaMemoryType type_of(const void *pointer) {
  cudaPointerAttributes attributes;
  OK(cudaPointerGetAttributes(&attributes, pointer));
  CHECK(attributes.type == cudaMemoryTypeDevice ? !attributes.hostPointer : attributes.hostPointer == pointer);
  return attributes.type;
}

void plain() {
  std::vector<int> source(300001), result(source.size());
  std::iota(source.begin(), source.end(), 1);
  size_t bytes = source.size() * sizeof(int), before, after, total;
  OK(cudaMemGetInfo(&before, &total));
  int *first = zeroed<int>(source.size()), *second = zeroed<int>(source.size());
  OK(cudaMemGetInfo(&after, &total));
  CHECK(before - after >= 2 * bytes && uintptr_t(first) % 256 == 0);
  CHECK(type_of(first + 9) == cudaMemoryTypeDevice && type_of(&bytes) == cudaMemoryTypeUnregistered);
  OK(cudaMemcpy(first, source.data(), bytes, cudaMemcpyHostToDevice));
  OK(cudaMemcpy(second, first, bytes, cudaMemcpyDeviceToDevice));
  OK(cudaMemset(second + 1, 0x101, 4));
  OK(cudaMemcpy(result.data(), second, bytes, cudaMemcpyDefault));
  source[1] = 0x01010101;
  CHECK(result == source);

  FAILS(cudaErrorInvalidValue, cudaMemcpy(first + 1, source.data(), bytes, cudaMemcpyHostToDevice));
  FAILS(cudaErrorInvalidValue, cudaMemcpy(result.data(), first, 4, cudaMemcpyHostToDevice));
  FAILS(cudaErrorInvalidMemcpyDirection, cudaMemcpy(first, second, 4, cudaMemcpyKind(7)));
  FAILS(cudaErrorInvalidValue, cudaMemset(result.data(), 0, 4));
  FAILS(cudaErrorInvalidValue, cudaFree(first + 1));
  FAILS(cudaErrorInvalidValue, cudaFreeHost(first));
  OK(cudaMemcpy(nullptr, nullptr, 0, cudaMemcpyHostToDevice));
  OK(cudaFree(first));
  OK(cudaFree(nullptr));
  FAILS(cudaErrorInvalidValue, cudaFree(first));
  FAILS(cudaErrorInvalidValue, cudaMemcpy(second, first, 4, cudaMemcpyDeviceToDevice));
}

void absurd() {
  int *small = zeroed<int>(), *result, local;
  size_t pitch;
  for (size_t huge : {SIZE_MAX, SIZE_MAX / 2 + 1, size_t(1) << 44}) {
    FAILS(cudaErrorMemoryAllocation, cudaMalloc(&result, huge));
    FAILS(cudaErrorMemoryAllocation, cudaMallocManaged(&result, huge));
    FAILS(cudaErrorMemoryAllocation, cudaMallocHost(&result, huge));
    FAILS(cudaErrorMemoryAllocation, cudaMallocPitch(&result, &pitch, huge, huge));
    FAILS(cudaErrorInvalidValue, cudaMemcpy(&local, small, huge, cudaMemcpyDefault));
    FAILS(cudaErrorInvalidValue, cudaMemset2D(small, huge, 0, 1, huge));
    FAILS(cudaErrorInvalidValue, cudaMemcpyToSymbol(counter, &local, 4, huge));
    FAILS(cudaErrorInvalidValue, cudaMemcpy(small, (void *)huge, 4, cudaMemcpyHostToDevice));
    FAILS(cudaErrorInvalidValue, cudaHostRegister(&local, huge, 0));
  }
  FAILS(cudaErrorInvalidValue, cudaMalloc((void **)nullptr, 4));
  FAILS(cudaErrorInvalidValue, cudaMemcpy((void *)"read-only", small, 4, cudaMemcpyDeviceToHost));
}

void pitched() {
  char source[4][3][5], result[4][3][5] = {}, *rows;
  std::iota((char *)&source, (char *)(&source + 1), 1);
  size_t pitch;
  OK(cudaMallocPitch(&rows, &pitch, 5, 3));
  OK(cudaMemcpy2D(rows, pitch, source, 5, 5, 3, cudaMemcpyHostToDevice));
  OK(cudaMemset2D(rows + 1, pitch, 99, 2, 2));
  OK(cudaMemcpy2DAsync(result, 5, rows, pitch, 5, 3, cudaMemcpyDeviceToHost));
  OK(cudaDeviceSynchronize());
  CHECK(pitch % 512 == 0 && result[0][1][2] == 99 && result[0][1][3] == 9 && result[0][2][1] == 12);
  FAILS(cudaErrorInvalidPitchValue, cudaMemcpy2D(rows, pitch, source, 4, 5, 3, cudaMemcpyHostToDevice));

  cudaMemcpy3DParms in = {}, out = {};
  OK(cudaMalloc3D(&in.dstPtr, make_cudaExtent(5, 3, 4)));
  OK(cudaMemset3D(in.dstPtr, 77, make_cudaExtent(5, 3, 4)));
  in.srcPtr = make_cudaPitchedPtr(source, 5, 5, 3), in.srcPos = make_cudaPos(1, 1, 2);
  in.dstPos = make_cudaPos(2, 0, 1), in.extent = make_cudaExtent(3, 2, 2), in.kind = cudaMemcpyHostToDevice;
  out.srcPtr = in.dstPtr, out.dstPtr = make_cudaPitchedPtr(result, 5, 5, 3);
  out.extent = make_cudaExtent(5, 3, 4), out.kind = cudaMemcpyDeviceToHost;
  OK(cudaMemcpy3DAsync(&in));
  OK(cudaMemcpy3D(&out));
  CHECK(result[1][0][2] == source[2][1][1] && result[2][1][4] == source[3][2][3]);
  CHECK(result[1][0][1] == 77 && result[2][2][4] == 77 && result[3][2][4] == 77);
  out.srcPos.z = 1;
  FAILS(cudaErrorInvalidValue, cudaMemcpy3D(&out));
}

void shared_with_host() {
  int *managed, *pinned, *mapped;
  OK(cudaMallocManaged(&managed, 8));
  OK(cudaHostAlloc(&pinned, 8, cudaHostAllocMapped));
  OK(cudaHostGetDevicePointer(&mapped, pinned, 0));
  CHECK(type_of(managed) == cudaMemoryTypeManaged && type_of(pinned) == cudaMemoryTypeHost);
  managed[1] = 10, pinned[1] = 20;
#if CUDART_VERSION < 13000
  int gpu = 0, cpu = cudaCpuDeviceId, other = 1;
  OK(cudaMemPrefetchAsync(managed, 8, cpu));
  FAILS(cudaErrorInvalidDevice, cudaMemPrefetchAsync(managed, 8, other));
#else
  cudaMemLocation gpu{cudaMemLocationTypeDevice, 0}, cpu{cudaMemLocationTypeHost}, other{cudaMemLocationTypeDevice, 1};
  OK(cudaMemPrefetchAsync(managed, 8, cpu, 0));
  FAILS(cudaErrorInvalidDevice, cudaMemPrefetchAsync(managed, 8, other, 0));
#endif
  OK(cudaMemAdvise(managed, 8, cudaMemAdviseSetPreferredLocation, gpu));
  FAILS(cudaErrorInvalidValue, cudaMemAdvise(pinned, 8, cudaMemAdviseSetReadMostly, gpu));
  add<<<1, 2>>>(managed, 1);
  add<<<1, 2>>>(mapped, 2);
  OK(cudaDeviceSynchronize());
  CHECK(managed[1] == 11 && pinned[1] == 22);
  OK(cudaFree(managed));
  OK(cudaFreeHost(pinned));
}

void registered() {
  std::vector<int> first(3000, 1), second(1, 5);
  OK(cudaHostRegister(first.data(), 12000, cudaHostRegisterDefault));
  OK(cudaHostRegister(second.data(), 4, cudaHostRegisterMapped));
  FAILS(cudaErrorHostMemoryAlreadyRegistered, cudaHostRegister(&first[9], 4, 0));
  int *mapped, **stored = zeroed<int *>();
  OK(cudaHostGetDevicePointer(&mapped, second.data(), 0));
  OK(cudaMemcpy(stored, &mapped, sizeof mapped, cudaMemcpyHostToDevice));
  for (int round = 0; round < 2; round++) {
    add<<<1, 2>>>(&first[2998], 3);
    add_through<<<1, 1>>>(stored);
    OK(cudaDeviceSynchronize());
    first[2999] *= 10;
  }
  CHECK(first[2997] == 1 && first[2999] == 430 && second[0] == 7);
  OK(cudaHostUnregister(first.data()));
  FAILS(cudaErrorHostMemoryNotRegistered, cudaHostUnregister(first.data()));
  OK(cudaHostUnregister(second.data()));
}

void variables() {
  int value = 30, *address;
  size_t bytes;
  CHECK(both == 7);
  both = 100;
  OK(cudaMemcpyToSymbol(table, &value, 4, 8));
  use_variables<<<1, 1>>>();
  OK(cudaGetSymbolAddress((void **)&address, counter));
  OK(cudaGetSymbolSize(&bytes, table));
  OK(cudaMemcpyFromSymbol(&value, both, 4));
  CHECK(fetch(address) == 35 && bytes == 16 && value == 135 && both == 135);
  FAILS(cudaErrorInvalidValue, cudaMemcpyToSymbol(table, &value, 4, 13));
  FAILS(cudaErrorInvalidSymbol, cudaMemcpyToSymbol("table", &value, 4));
  FAILS(cudaErrorInvalidValue, cudaFree(address));

  int *lost = zeroed<int>();
  OK(cudaDeviceReset());
  FAILS(cudaErrorInvalidValue, cudaFree(lost));
  use_variables<<<1, 1>>>();
  OK(cudaDeviceSynchronize());
  CHECK(both == 15);
}

void pools() {
  cudaMemPool_t pool;
  uint64_t threshold = UINT64_MAX, used, most;
  int *values;
  OK(cudaDeviceGetDefaultMemPool(&pool, 0));
  OK(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &threshold));
  OK(cudaMallocAsync(&values, 4096, 0));
  OK(cudaMemsetAsync(values, 0, 4096));
  add<<<1, 4>>>(values, 6);
  CHECK(fetch(values + 3) == 6);
  OK(cudaFreeAsync(values, 0));
  OK(cudaMemPoolGetAttribute(pool, cudaMemPoolAttrUsedMemCurrent, &used));
  OK(cudaMemPoolGetAttribute(pool, cudaMemPoolAttrUsedMemHigh, &most));
  CHECK(used == 0 && most == 4096);
  FAILS(cudaErrorInvalidValue, cudaMemPoolDestroy(pool));
}

void all() { plain(), absurd(), pitched(), shared_with_host(), registered(), variables(), pools(); }

} // namespace memory
