// Model-labelled, in the manner of forms.cu. Each argument adds to the width of the rows.
#include <vector>

__constant__ float weights[32];

__device__ __noinline__ float slow(float x) { return x * x + 1; }

__global__ void flat(float *a, int width, int height) {
  int i = blockIdx.x * blockDim.x + threadIdx.x, row = i % height, column = i / height;
  a[row * width + column] += 1;  // advice: swap_threads
}

// Here a swap would only move the stride to `out`.
__global__ void flat_transpose(float *out, const float *in, int width, int height) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  float value = in[i % height * width + i / height];  // advice: stage_in_shared
  out[i] = value;
}

__global__ void reversed_bits(float *a) {
  a[__brev(threadIdx.x) >> 20] = 1;  // advice: gather
}

__global__ void multiply(float *c, const float *a, const float *b, int n) {
  int row = blockIdx.x * 16 + threadIdx.x, column = blockIdx.y * 16 + threadIdx.y;
  float sum = 0;
  for (int k = 0; k < n; k++)
    sum += a[row * n + k] * b[k * n + column];  // advice: swap_threads
  c[row * n + column] = sum;
}

__global__ void sparse(float *out, const float *values, const int *first) {
  float sum = 0;
  for (int at = first[threadIdx.x], end = first[threadIdx.x + 1]; at < end; at++)
    sum += values[at];  // advice: warp_per_row
  out[threadIdx.x] = sum;
}

__global__ void walk(float *a, int width) {
  for (int k = 0; k < width; k++)
    a[threadIdx.x * width + k] += 1;  // advice: transpose
}

// The compiler joins the two stores into a vector.
__global__ void scan(float *a, int n) {
  extern __shared__ float sums[];
  int t = threadIdx.x;
  sums[2 * t] = t, sums[2 * t + 1] = n;
  for (int active = n / 2, step = 1; active > 0; active /= 2, step *= 2) {
    __syncthreads();
    if (t < active)
      sums[step * (2 * t + 2) - 1] += sums[step * (2 * t + 1) - 1];  // advice: pad
  }
  __syncthreads();
  a[t] = sums[t];
}

__global__ void pairs(float *out, const float *in) {
  float sum = in[2 * threadIdx.x] + in[2 * threadIdx.x + 1];  // advice: structure_of_arrays
  out[threadIdx.x] = sum;
}

__global__ void weigh(float *a) {
  float own = weights[threadIdx.x];  // advice: leave_constant
  float common = weights[blockIdx.x];
  a[threadIdx.x] = own * common;
}

// Neither test costs enough alone.
__global__ void modes(float *a, int n, int smooth, int count) {
#pragma unroll 1
  for (int k = 0; k < n; k++) {
    float value = a[k * 32 + threadIdx.x];
    if (smooth)  // advice: hoist
      value = slow(value);
    __syncthreads();
    if (count)  // advice: hoist
      atomicAdd(a + k, value);
    a[k * 32 + threadIdx.x] = value;
  }
}

__global__ void block_per_item(float *a) {  // advice: round_block
  a[blockIdx.x] = sqrtf(a[blockIdx.x]);
}

__global__ void alone(float *a, int n) {  // advice: share
  for (int i = 0; i < n; i++) a[i] += 1;
}

template <unsigned VALUE> __global__ void set_flag(float *a) { *a = VALUE; }

int main(int argc, char **) {
  std::vector<int> starts(65);
  for (int row = 0; row < 64; row++) starts[row + 1] = starts[row] + (row < 32 ? 24 : 40);
  float *a, *b, *c;
  int *first;
  for (float **array : {&a, &b, &c}) cudaMalloc(array, 1 << 16);
  cudaMalloc(&first, sizeof(int) * starts.size());
  cudaMemcpy(first, starts.data(), sizeof(int) * starts.size(), cudaMemcpyHostToDevice);
  flat<<<4, 96>>>(a, 16 * argc, 24);
  flat_transpose<<<6, 64>>>(b, a, 8 * argc, 48);
  reversed_bits<<<1, 64>>>(a);
  multiply<<<dim3(2, 2), dim3(16, 16)>>>(c, a, b, 32 * argc);
  sparse<<<1, 64>>>(b, a, first);
  walk<<<1, 64>>>(a, 8 * argc);
  scan<<<1, 128, 1024>>>(a, 256);
  pairs<<<1, 64>>>(b, a);
  weigh<<<2, 32>>>(a);
  modes<<<1, 32>>>(a, 20, 0, 1);
  block_per_item<<<100, 1>>>(a);
  alone<<<1, 1>>>(a, 4000);
  set_flag<7><<<1, 1>>>(a);
  return cudaDeviceSynchronize();
}
