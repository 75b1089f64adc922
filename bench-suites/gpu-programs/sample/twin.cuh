// One loop over all attempts, so a lane that has found a point starts on its next one at once.
__global__ void sample_flat(int count, int samples, const unsigned *seeds, float *means) {
    const int thread = blockIdx.x * THREADS + threadIdx.x;
    if (thread >= count)
        return;
    unsigned state = seeds[thread];
    float sum = 0;
    for (int taken = 0; taken < samples;) {
        state = advanced(state);
        const int square = squared_length(state), is_inside = square < RADIUS * RADIUS;
        sum += is_inside * rsqrtf(1.0f + square);
        taken += is_inside;
    }
    means[thread] = RADIUS * sum / samples;
}
