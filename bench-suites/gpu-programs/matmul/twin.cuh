// The lanes of a warp take neighbouring columns.
__global__ void multiply_swapped(int n, const float *left, const float *right, float *product) {
    const int column = blockIdx.x * WIDTH + threadIdx.x, row = blockIdx.y * HEIGHT + threadIdx.y;
    if (row >= n || column >= n)
        return;
    float sum = 0;
    for (int k = 0; k < n; k++)
        sum += left[row * n + k] * right[k * n + column];
    product[row * n + column] = sum;
}
