// Each kernel has something that is hard to count. The program prints a digest of all their results.
#include <cooperative_groups.h>
#include <cstdio>
#include <cuda_pipeline.h>
#include <initializer_list>

constexpr int N = 4096;
__managed__ int bias = 7;
__managed__ int *to_bias = nullptr;
__device__ int visits;
__constant__ int weights[4] = {1, 2, 3, 4};

__global__ void branches(int *out, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x, value = i;
    if (i >= n) return;
    for (int step = 0; step < i % 7; step++) {
        if ((i + step) % 3 == 0) {
            if (i % 5 == 0) break;
            value += atomicAdd(&visits, 0) + weights[step % 4];
        } else if (value % 11 == 0) {
            return;
        }
    }
    switch (i % 9) {
    case 0: value += out[N + 1]; break;
    case 1: case 5: value *= out[N + 2] + 3; break;
    case 2: value ^= out[N + 40]; break;
    case 3: value -= out[N + 80] / 3; break;
    case 4: value += out[N + 120] % 7; break;
    case 6: value |= out[N + 160]; break;
    case 7: value &= ~out[N + 200]; break;
    }
    out[i] += value + bias;
}

// nvcc seldom makes these of C.
__device__ __noinline__ void jump_and_return(int *out, unsigned i) {
    asm volatile("{ .reg .pred p; .reg .u32 k;\n"
                 "table: .branchtargets first, second, first, done;\n"
                 "and.b32 k, %1, 3; setp.lt.u32 p, %1, 40; @p brx.idx k, table;\n"
                 "first: setp.lt.u32 p, %1, 20; @!p st.u32 [%0], k; @p ret;\n"
                 "second: red.add.u32 [%0], 1;\n"
                 "done: }" ::"l"(out + i), "r"(i) : "memory");
}

__global__ void predicates(int *out) {
    jump_and_return(out + 3100, threadIdx.x);
    if (threadIdx.x % 3) {
        asm volatile("{ .reg .pred p; setp.gt.u32 p, %0, 25; @p exit; }" ::"r"(threadIdx.x));
        out[3200 + threadIdx.x] = 1;
    }
}

__device__ __noinline__ int fibonacci(int n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2) * n; }
__device__ __noinline__ int twice(int n) { return 2 * n; }
__device__ __noinline__ void add(int *to, int value) { *to += value; }
__device__ int (*table[])(int) = {fibonacci, twice};

__global__ void calls(int *out) {
    __shared__ int shared[64];
    int i = threadIdx.x, local[2] = {i, 1};
    shared[i] = table[i % 3 == 0](i % 6);
    add(i % 3 == 0 ? shared + i : i % 3 == 1 ? out + 9 * i : local + i % 2, i % 4 ? fibonacci(i % 5) : 1);
    __syncthreads();
    out[1000 + i] += shared[63 - i] + local[0] + *to_bias;
    if (i % 40 == 0) printf("thread %d\n", i);
}

template <class T> __global__ void banks(T *out, int stride, int repeat, int every) {
    extern __shared__ int4 room[];
    T *shared = (T *)room;
    int i = threadIdx.y * blockDim.x + threadIdx.x;
    shared[i * stride] = out[i];
    __syncthreads();
    if (i % every == 0) out[300 + i * stride % 500] = shared[i / repeat * stride];
}

__global__ void together(int *out, int n) {
    __shared__ int4 tile[64];
    int i = threadIdx.x;
    __pipeline_memcpy_async(&tile[i], (int4 *)out + 2 * i, 16, i % 2 ? 16 : 0);
    __pipeline_commit();
    __pipeline_wait_prior(0);
    if (i >= n) return;
    __syncthreads();
    int sum = tile[n - 1 - i].x;
    if (i < 32)
        for (int distance = 16; distance > 0; distance /= 2) sum += __shfl_down_sync(~0u, sum, distance);
    atomicAdd(&out[2000 + i / 4 * 16], sum);
}

__global__ void whole_grid(int *out) {
    out[3000 + blockIdx.x] = blockIdx.x;
    cooperative_groups::this_grid().sync();
    atomicAdd(&out[3010], out[3001 - blockIdx.x]);
}

__global__ void stray() { *(volatile int *)8 = 1; }

template <class T> void all_banks(int *out) {
    cudaFuncSetAttribute(banks<T>, cudaFuncAttributeMaxDynamicSharedMemorySize, 60000);
    for (int stride : {1, 2, 3, 8, 33})
        for (int repeat : {1, 2, 4})
            for (int every : {1, 2, 3}) banks<<<1, dim3(10, 5), 60000>>>((T *)out, stride, repeat, every);
}

int main(int argc, char **) {
    if (argc > 1) stray<<<1, 1>>>();
    int *out, *pinned;
    cudaMalloc(&out, 4 * N * sizeof(int));
    cudaMallocHost(&pinned, 4 * N * sizeof(int));
    for (int i = 0; i < 4 * N; i++) pinned[i] = i * i % 101;
    printf("bias %d\n", bias++);
    to_bias = &bias;
    branches<<<5, 70>>>(pinned, 333);
    cudaMemcpy(out, pinned, 4 * N * sizeof(int), cudaMemcpyDefault);
    predicates<<<1, 64>>>(out);
    calls<<<1, 64>>>(out);
    all_banks<char>(out), all_banks<float>(out), all_banks<double>(out), all_banks<int4>(out);
    together<<<1, 64>>>(out, 50);
    void *arguments[] = {&out};
    cudaLaunchCooperativeKernel((void *)whole_grid, 2, 1, arguments);
    cudaMemcpy(pinned, out, 4 * N * sizeof(int), cudaMemcpyDefault);
    unsigned digest = 0;
    for (int i = 0; i < 4 * N; i++) digest = 31 * digest + pinned[i];
    printf("digest %u, error %d\n", digest, cudaFreeHost(pinned) + cudaGetLastError());
}
