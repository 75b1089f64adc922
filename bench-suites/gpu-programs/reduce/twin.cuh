// Adds one half to the other, so the threads with work fill whole warps. The last warp uses shuffles.
__global__ void sum_halves(int count, const int *values, int *sums) {
    __shared__ int partial[THREADS];
    const int thread = threadIdx.x, at = blockIdx.x * THREADS + thread;
    partial[thread] = at < count ? values[at] : 0;
    __syncthreads();
    for (int half = blockDim.x / 2; half >= warpSize; half /= 2) {
        if (thread < half)
            partial[thread] += partial[thread + half];
        __syncthreads();
    }
    if (thread < warpSize) {
        int sum = partial[thread];
        for (int half = warpSize / 2; half > 0; half /= 2)
            sum += __shfl_down_sync(~0u, sum, half);
        if (thread == 0)
            sums[blockIdx.x] = sum;
    }
}
