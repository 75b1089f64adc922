// A product of square matrices, a thread for each element.
#include "support.cuh"

#include "kernels.cuh"
#include "twin.cuh"

static const char USAGE[] = "SIZE SEED [twin]";

int main(int argc, char **argv) {
    const int n = argument(argc, argv, 1, USAGE);
    uint64_t seed = argument(argc, argv, 2, USAGE);

    const std::vector<float> left = random_reals<float>(&seed, n * n), right = random_reals<float>(&seed, n * n);
    std::vector<float> expected(n * n);
    DeviceArray<float> device_left(left), device_right(right), product(expected);
    const dim3 grid(blocks_for(n, WIDTH), blocks_for(n, HEIGHT)), block(WIDTH, HEIGHT);
    if (wants_twin(argc, argv))
        LAUNCH(multiply_swapped, grid, block, n, device_left, device_right, product);
    else
        LAUNCH(multiply, grid, block, n, device_left, device_right, product);

    for (int row = 0; row < n; row++)
        for (int k = 0; k < n; k++)
            for (int column = 0; column < n; column++)
                expected[row * n + column] += left[row * n + k] * right[k * n + column];
    return verdict("elements", product.read(), expected, 1e-6 * n);
}
