enum { THREADS = 128 };

// A thread for each row, so the lanes of a warp read far apart.
__global__ void multiply(int rows, const int *first, const int *column, const double *value, const double *x,
                         double *y) {
    const int row = blockIdx.x * THREADS + threadIdx.x;
    if (row >= rows)
        return;
    double sum = 0;
    for (int at = first[row]; at < first[row + 1]; at++)
        sum += value[at] * x[column[at]]; // costliest: sectors
    y[row] = sum;
}
