// Transposes a matrix through tiles in shared memory, back and forth.
#include "support.cuh"

#include "kernels.cuh"
#include "twin.cuh"

static const char USAGE[] = "SIZE TIMES SEED [twin]";

int main(int argc, char **argv) {
    const int n = argument(argc, argv, 1, USAGE), times = argument(argc, argv, 2, USAGE);
    uint64_t seed = argument(argc, argv, 3, USAGE);

    std::vector<float> matrix = random_reals<float>(&seed, n * n);
    DeviceArray<float> even(matrix), odd{std::vector<float>(n * n)};
    const dim3 grid(blocks_for(n, TILE), blocks_for(n, TILE)), block(TILE, ROWS);
    for (int time = 0; time < times; time++)
        if (wants_twin(argc, argv))
            LAUNCH(transpose_padded, grid, block, n, time % 2 ? odd : even, time % 2 ? even : odd);
        else
            LAUNCH(transpose, grid, block, n, time % 2 ? odd : even, time % 2 ? even : odd);

    for (int y = 0; y < n; y++)
        for (int x = 0; x < y; x++)
            std::swap(matrix[y * n + x], matrix[x * n + y]);
    return verdict("elements", odd.read(), matrix);
}
