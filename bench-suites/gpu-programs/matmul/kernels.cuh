enum { WIDTH = 32, HEIGHT = 8 };

// The lanes of a warp take different rows.
__global__ void multiply(int n, const float *left, const float *right, float *product) {
    const int row = blockIdx.x * WIDTH + threadIdx.x, column = blockIdx.y * HEIGHT + threadIdx.y;
    if (row >= n || column >= n)
        return;
    float sum = 0;
    for (int k = 0; k < n; k++)
        sum += left[row * n + k] * right[k * n + column]; // costliest: sectors
    product[row * n + column] = sum;
}
