enum { LANES = 32 };

// A warp for each row, so its lanes read neighbours.
__global__ void multiply_by_warps(int rows, const int *first, const int *column, const double *value, const double *x,
                                  double *y) {
    const int row = (blockIdx.x * THREADS + threadIdx.x) / LANES, lane = threadIdx.x % LANES;
    if (row >= rows)
        return;
    double sum = 0;
    for (int at = first[row] + lane; at < first[row + 1]; at += LANES)
        sum += value[at] * x[column[at]];
    for (int half = LANES / 2; half > 0; half /= 2)
        sum += __shfl_down_sync(~0u, sum, half);
    if (lane == 0)
        y[row] = sum;
}
