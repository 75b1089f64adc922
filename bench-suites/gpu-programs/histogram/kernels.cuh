enum { BINS = 256, THREADS = 128 };

__host__ __device__ int brightness(int red, int green, int blue, int gain) {
    return min((77 * red + 150 * green + 29 * blue) * gain >> 12, BINS - 1);
}

// A block counts in shared memory, and adds its bins to the total at the end. Black pixels are left out.
__global__ void count_pixels(int count, int gain, const uchar4 *pixels, int *total) {
    __shared__ int bins[BINS];
    for (int bin = threadIdx.x; bin < BINS; bin += THREADS)
        bins[bin] = 0;
    __syncthreads();
    for (int at = blockIdx.x * THREADS + threadIdx.x; at < count; at += gridDim.x * THREADS) {
        const uchar4 pixel = pixels[at];
        const int bin = brightness(pixel.x, pixel.y, pixel.z, gain);
        if (bin > 0)
            atomicAdd(&bins[bin], 1);
    }
    __syncthreads();
    for (int bin = threadIdx.x; bin < BINS; bin += THREADS)
        if (bins[bin] > 0)
            atomicAdd(&total[bin], bins[bin]);
}
