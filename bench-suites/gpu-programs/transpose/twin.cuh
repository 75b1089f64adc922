// One more word in each row of the tile spreads a column over all banks.
__global__ void transpose_padded(int n, const float *from, float *to) {
    __shared__ float tile[TILE][TILE + 1];
    const int left = blockIdx.x * TILE, top = blockIdx.y * TILE, lane = threadIdx.x;
    for (int row = threadIdx.y; row < TILE; row += ROWS)
        if (top + row < n && left + lane < n)
            tile[row][lane] = from[(top + row) * n + left + lane];
    __syncthreads();
    for (int row = threadIdx.y; row < TILE; row += ROWS)
        if (left + row < n && top + lane < n)
            to[(left + row) * n + top + lane] = tile[lane][row];
}
