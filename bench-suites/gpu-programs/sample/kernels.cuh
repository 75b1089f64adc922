enum { THREADS = 128, RADIUS = 512 };

// Marsaglia's xorshift generator.
__host__ __device__ unsigned advanced(unsigned state) {
    state ^= state << 13;
    state ^= state >> 17;
    return state ^ state << 5;
}

// Of the point in a cube that 30 random bits give.
__host__ __device__ int squared_length(unsigned bits) {
    const int x = (int)(bits & 1023) - RADIUS, y = (int)(bits >> 10 & 1023) - RADIUS;
    const int z = (int)(bits >> 20 & 1023) - RADIUS;
    return x * x + y * y + z * z;
}

// A warp goes on to the next sample only when its unluckiest lane has found a point in the ball.
__global__ void sample(int count, int samples, const unsigned *seeds, float *means) {
    const int thread = blockIdx.x * THREADS + threadIdx.x;
    if (thread >= count)
        return;
    unsigned state = seeds[thread];
    float sum = 0;
    for (int taken = 0; taken < samples; taken++) {
        int square;
        do {
            state = advanced(state);
            square = squared_length(state);
        } while (square >= RADIUS * RADIUS); // costliest: idle lanes
        sum += rsqrtf(1.0f + square);
    }
    means[thread] = RADIUS * sum / samples;
}
