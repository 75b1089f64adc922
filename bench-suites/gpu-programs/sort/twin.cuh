// Each thread of a pair picks the key that it keeps, so none is idle.
__global__ void pick_near(int run, int gap, int *keys) {
    __shared__ int tile[THREADS];
    const int thread = threadIdx.x, at = blockIdx.x * THREADS + thread;
    int own = keys[at];
    for (; gap > 0; gap /= 2) {
        tile[thread] = own;
        __syncthreads();
        const int other = tile[thread ^ gap];
        own = ((thread & gap) == 0) == ((at & run) == 0) ? min(own, other) : max(own, other);
        __syncthreads();
    }
    keys[at] = own;
}
