enum { THREADS = 256 };

// Adds neighbours, so the threads with work lie ever further apart.
__global__ void sum_neighbours(int count, const int *values, int *sums) {
    __shared__ int partial[THREADS];
    const int thread = threadIdx.x, at = blockIdx.x * THREADS + thread;
    partial[thread] = at < count ? values[at] : 0;
    __syncthreads();
    for (int stride = 1; stride < blockDim.x; stride *= 2) {
        if (thread % (2 * stride) == 0) // costliest: idle lanes
            partial[thread] += partial[thread + stride];
        __syncthreads();
    }
    if (thread == 0)
        sums[blockIdx.x] = partial[0];
}
