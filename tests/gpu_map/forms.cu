// Model-labelled. `form:` lists the forms of a line's accesses, `when:` the conditions of its branch, `cause:` what
// they depend on, and `advice:` the kind of advice that the line gets. A line without `advice:` gets none.
#include <cstdio>
#include <vector>

#define SIDE 32

struct Particle {
  float x, y, z, mass;
};

__constant__ int limit;

__device__ __noinline__ int slow(int x) {
  for (int k = 0; k < 6; k++) x = x * x + k;
  return x;
}

__device__ __noinline__ float fetch(const float *from, int at) {
  return from[at];  // form: in[128*blockIdx.x + tid.x + 7]; cause: call
}

__global__ void conditions(int *a, const int *flags, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n)  // when: 128*blockIdx.x + tid.x >= 500; cause: position
    return;
  if (threadIdx.x % 2 == 0)  // when: tid.x % 2 == 0; advice: compact
    a[i] = slow(slow(slow(a[i])));  // form: a[128*blockIdx.x + tid.x]
  if (blockIdx.x & 1)        // when: blockIdx.x % 2 == 1
    a[i] = slow(a[i]);
  if (i % 3 == 1)  // when: (128*blockIdx.x + tid.x) % 3 == 1; advice: compact
    a[i] = slow(slow(slow(a[i])));
  if (threadIdx.x >= 32 && threadIdx.x < 96)  // when: tid.x >= 32 && tid.x < 96
    a[i] = slow(a[i]);
  if (flags[i] % 7 < 3)  // when:; cause: data; advice: partition
    a[i] = slow(slow(slow(a[i])));
  if (i < limit)  // when: 128*blockIdx.x + tid.x < 300; cause: data
    a[i] = slow(a[i]);
}

__global__ void odd_rows(int *a) {
  int i = blockIdx.x * 128 + threadIdx.y * 16 + threadIdx.x;
  if (threadIdx.y & 1)  // when: tid.y % 2 == 1; advice: widen_block
    a[i] = slow(a[i]);  // form: a[128*blockIdx.x + 16*tid.y + tid.x]
}

__global__ void sums(int *a) {
  __shared__ int part[128];
  int t = threadIdx.x;
  part[t] = a[blockIdx.x * 128 + t];
  __syncthreads();
  for (int stride = 1; stride < blockDim.x; stride *= 2) {
    if (t % (2 * stride) == 0)      // when: tid.x % (2 << iter) == 0; advice: compact
      part[t] += part[t + stride];  // form: part[tid.x], part[tid.x + (1 << iter)]
    __syncthreads();
  }
  for (int half = blockDim.x / 2; half > 0; half >>= 1) {
    if (t < half)  // when: tid.x < (64 >> iter)
      part[t] += part[t + half];
    __syncthreads();
  }
  a[blockIdx.x * 128 + t] = part[0];
}

// 30 iterations leave a remainder after unrolling.
__global__ void row_sums(float *__restrict__ out, const float *__restrict__ in, int width) {
  int row = blockIdx.x * blockDim.x + threadIdx.x;
  float sum = 0;
  for (int k = 0; k < width; k++)
    sum += in[row * width + k];  // form: in[3840*blockIdx.x + 30*tid.x + k]; advice: transpose
  out[row] = sum;
}

__global__ void grid_stride(float *out, int n) {
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += blockDim.x * gridDim.x)  // when: 512*iter + 128*blockIdx.x + tid.x < 5000
    out[i] = i;  // form: out[512*iter + 128*blockIdx.x + tid.x]
}

__global__ void tiles(float *out) {
  __shared__ float tile[SIDE][SIDE];
  int x = threadIdx.x, y = threadIdx.y;
  tile[y][x] = x - y;  // form: tile[tid.y][tid.x]
  __syncthreads();
  float sum = tile[x][y];  // form: tile[tid.x][tid.y]; advice: pad
  for (int k = 0; k < 8; k++)
    sum += tile[k][x];  // form: tile[k][tid.x]
  out[y * SIDE + x] = sum;
}

__global__ void columns(float *out, int n) {
  int row = blockIdx.x * 16 + threadIdx.x, column = blockIdx.y * 16 + threadIdx.y;
  out[row * n + column] = row;  // form: out[1024*blockIdx.x + 64*tid.x + 16*blockIdx.y + tid.y]; advice: swap_threads
}

__global__ void weigh(float *out, const Particle *particles) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  float mass = particles[i].mass;  // form: ((char *)particles)[2048*blockIdx.x + 16*tid.x + 12]; advice: structure_of_arrays
  out[i] = mass;
}

__global__ void eliminate(float *m, int size, int t) {
  if (threadIdx.x < size - 1 - t)  // when: tid.x < 31 - t
    m[size * t + threadIdx.x] = t;  // form: m[32*t + tid.x]
}

__global__ void indirect(float *out, const float *in, const int *scattered, const int *identity) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  int far = scattered[i], near = identity[i];
  float sum = in[far];  // form:; cause: data; advice: renumber
  sum += in[near];      // form: in[128*blockIdx.x + tid.x]; cause: data
  sum += fetch(in, i + 7);
  atomicAdd(&out[i / 32], sum);  // form: out[(128*blockIdx.x + tid.x) / 32]
}

// The index wraps around, which the data flow does not show.
__global__ void wraps(float *out, unsigned step) {
  out[threadIdx.x * step >> 26] = 1;  // form:; cause: position
}

__global__ void invariant(int *a, int n, int mode) {
  int x = threadIdx.x;
#pragma unroll 1
  for (int k = 0; k < n; k++) {
    if (blockIdx.x == mode)  // when: blockIdx.x == 3; advice: hoist
      x = slow(x);
    asm volatile("bar.sync 0;");
  }
  a[blockIdx.x * 128 + threadIdx.x] = x;
}

__global__ void partial(int *a) {  // advice: round_block
  a[blockIdx.x * 40 + threadIdx.x] = slow(threadIdx.x);
}

#define EACH(i, n) for (int i = threadIdx.x; i < (n); i += blockDim.x)

__global__ void peeled(float *out, const float *in, int n) {
  float sum = 0;
  for (int k = 0; k < n; k++)
    if (k > 1)
      sum += in[32 * k + threadIdx.x];  // form: in[32*iter + tid.x + 64]
  out[threadIdx.x] = sum;
}

__global__ void hidden(int *a) {
  int t = threadIdx.x;
  if (t < 5) a[t] = slow(t); else a[t + 32] = 1;  // kind: choice
#pragma unroll 1
  EACH(i, 100)  // kind: loop
    a[i] = slow(i);
  if (t < 4) {  // kind: if; when: tid.x < 4
  } else {
    a[t] = slow(1);
  }
  for (int k = 0; k < 8; k++) {
    if (k < 2) continue;
    a[32 * k + t] = 1;  // form: a[32*copy + tid.x + 64]
  }
}

template <class T> T *on_device(const std::vector<T> &host) {
  T *device;
  cudaMalloc(&device, host.size() * sizeof(T));
  cudaMemcpy(device, host.data(), host.size() * sizeof(T), cudaMemcpyHostToDevice);
  return device;
}

int main() {
  std::vector<int> random(512), ordered(512);
  for (unsigned i = 0, seed = 1; i < 512; i++) random[i] = (seed = seed * 1664525 + 1013904223) >> 19, ordered[i] = i;
  int *a = on_device(ordered), *scattered = on_device(random), *identity = on_device(ordered), bound = 300;
  float *in = on_device(std::vector<float>(16384)), *out = on_device(std::vector<float>(16384));
  cudaMemcpyToSymbol(limit, &bound, sizeof bound);
  conditions<<<4, 128>>>(a, scattered, 500);
  odd_rows<<<4, dim3(16, 8)>>>(a);
  sums<<<4, 128>>>(a);
  row_sums<<<4, 128>>>(out, in, 30);
  grid_stride<<<4, 128>>>(out, 5000);
  tiles<<<1, dim3(SIDE, SIDE)>>>(out);
  columns<<<dim3(4, 4), dim3(16, 16)>>>(out, 64);
  weigh<<<4, 128>>>(out, on_device(std::vector<Particle>(512)));
  for (int t = 0; t < 600; t++) eliminate<<<1, 32>>>(out, 32, t % 31);
  indirect<<<4, 128>>>(out, in, scattered, identity);
  wraps<<<1, 64>>>(out, 2654435761u);
  invariant<<<4, 128>>>(a, 100, 3);
  partial<<<4, 40>>>(a);
  peeled<<<1, 32>>>(out, in, 13);
  hidden<<<1, 32>>>(a);
  return cudaDeviceSynchronize();
}
