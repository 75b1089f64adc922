enum { THREADS = 64 };
#define SOFTENING 0.01f

// A body is its position, with its mass in `w`. A block passes all bodies through shared memory, a tile at a time.
__global__ void attract(int count, const float4 *bodies, float *pulls) {
    __shared__ float4 tile[THREADS];
    const int thread = threadIdx.x, body = blockIdx.x * THREADS + thread;
    const float4 own = bodies[min(body, count - 1)];
    float pull_x = 0, pull_y = 0, pull_z = 0;
    for (int start = 0; start < count; start += THREADS) {
        if (start + thread < count)
            tile[thread] = bodies[start + thread];
        __syncthreads();
        for (int at = 0; at < min((int)THREADS, count - start); at++) {
            const float4 other = tile[at];
            const float x = other.x - own.x, y = other.y - own.y, z = other.z - own.z;
            const float nearness = rsqrtf(x * x + y * y + z * z + SOFTENING);
            const float strength = other.w * nearness * nearness * nearness;
            pull_x += strength * x;
            pull_y += strength * y;
            pull_z += strength * z;
        }
        __syncthreads();
    }
    if (body < count) {
        pulls[3 * body] = pull_x;
        pulls[3 * body + 1] = pull_y;
        pulls[3 * body + 2] = pull_z;
    }
}
