enum { THREADS = 256 };

// One step of the network, between keys that are a block or more apart.
__global__ void exchange_far(int run, int gap, int *keys) {
    const int at = blockIdx.x * THREADS + threadIdx.x, partner = at ^ gap;
    if (partner > at) {
        const int own = keys[at], other = keys[partner];
        if ((own > other) == ((at & run) == 0)) {
            keys[at] = other;
            keys[partner] = own;
        }
    }
}

// The steps from `gap` down, in shared memory. The lower thread of a pair does its work.
__global__ void exchange_near(int run, int gap, int *keys) {
    __shared__ int tile[THREADS];
    const int thread = threadIdx.x, at = blockIdx.x * THREADS + thread;
    tile[thread] = keys[at];
    __syncthreads();
    for (; gap > 0; gap /= 2) {
        const int partner = thread ^ gap;
        if (partner > thread) { // costliest: idle lanes
            const int own = tile[thread], other = tile[partner];
            if ((own > other) == ((at & run) == 0)) {
                tile[thread] = other;
                tile[partner] = own;
            }
        }
        __syncthreads();
    }
    keys[at] = tile[thread];
}
