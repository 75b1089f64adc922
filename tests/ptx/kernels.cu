// Each marked line states its verdict for blocks of any shape, and then for blocks of 32 x 4 threads.
#include <cassert>
#include <cstdio>
#include <cuda_fp16.h>

__device__ int squared(int x);

__global__ void branches(int *a, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (blockIdx.x < n)  // uniform uniform
    a[i] = squared(a[i]);
  if (threadIdx.x & 1)  // divergent divergent
    a[i + 1] = squared(a[i]);
  if (threadIdx.y == n)  // divergent uniform
    a[i + 2] = squared(a[i]);
  if (a[i] > 7)  // divergent divergent
    a[i + 3] = squared(a[i]);
  if (squared(n) > 9)  // uniform uniform
    a[i + 4] = squared(a[i]);
}

// What follows is here for the variety of its PTX.
struct Shape {
  __device__ virtual int area(int side) { return side; }
};
struct Square : Shape {
  __device__ int area(int side) override { return side * side; }
};
__device__ int table[4] = {1, 2, 3};
__device__ int *second = &table[1];
__managed__ float scale = 1.5f;

__global__ void __launch_bounds__(256, 2) variety(int *a, __half *h, cudaTextureObject_t texture) {
  Shape line;
  Square square;
  Shape *shape = a[0] ? &line : &square;
  assert(a[1]);
  h[0] = hexp(h[1]);
  printf("%d %f\n", shape->area(*second) + __shfl_sync(~0u, a[2], 1), scale * tex2D<float>(texture, 1, 2));
}

int main() {}
