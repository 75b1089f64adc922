enum { TILE = 32, ROWS = 8 };

// Global accesses run along rows. In the tile, a column lies in one bank.
__global__ void transpose(int n, const float *from, float *to) {
    __shared__ float tile[TILE][TILE];
    const int left = blockIdx.x * TILE, top = blockIdx.y * TILE, lane = threadIdx.x;
    for (int row = threadIdx.y; row < TILE; row += ROWS)
        if (top + row < n && left + lane < n)
            tile[row][lane] = from[(top + row) * n + left + lane];
    __syncthreads();
    for (int row = threadIdx.y; row < TILE; row += ROWS)
        if (left + row < n && top + lane < n)
            to[(left + row) * n + top + lane] = tile[lane][row]; // costliest: wavefronts
}
