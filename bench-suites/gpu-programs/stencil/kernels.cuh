enum { TILE = 16 };

// A block loads its tile with a halo of one cell. The plate's edges are insulated.
__global__ void diffuse(int n, const float *plate, const float *power, float *next) {
    __shared__ float tile[TILE + 2][TILE + 2];
    const int column = threadIdx.x + 1, row = threadIdx.y + 1;
    const int x = blockIdx.x * TILE + threadIdx.x, y = blockIdx.y * TILE + threadIdx.y;
    const int near_x = min(x, n - 1), near_y = min(y, n - 1);

    tile[row][column] = plate[near_y * n + near_x];
    if (column == 1)
        tile[row][0] = plate[near_y * n + max(x - 1, 0)];
    if (column == TILE)
        tile[row][TILE + 1] = plate[near_y * n + min(x + 1, n - 1)];
    if (row == 1)
        tile[0][column] = plate[max(y - 1, 0) * n + near_x];
    if (row == TILE)
        tile[TILE + 1][column] = plate[min(y + 1, n - 1) * n + near_x];
    __syncthreads();

    if (x < n && y < n) {
        const float around = tile[row - 1][column] + tile[row + 1][column] +
                             tile[row][column - 1] + tile[row][column + 1];
        next[y * n + x] = 0.2f * (tile[row][column] + around) + 0.01f * power[y * n + x];
    }
}
