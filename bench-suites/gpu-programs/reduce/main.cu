// Sums an array by a tree in each block, and again over the blocks' sums until one is left.
#include <numeric>

#include "support.cuh"

#include "kernels.cuh"
#include "twin.cuh"

static const char USAGE[] = "VALUES SEED [twin]";

static int sum_on_gpu(int count, const DeviceArray<int> &values, bool is_twin) {
    const int blocks = blocks_for(count, THREADS);
    DeviceArray<int> sums{std::vector<int>(blocks)};
    if (is_twin)
        LAUNCH(sum_halves, blocks, THREADS, count, values, sums);
    else
        LAUNCH(sum_neighbours, blocks, THREADS, count, values, sums);
    return blocks == 1 ? sums.read()[0] : sum_on_gpu(blocks, sums, is_twin);
}

int main(int argc, char **argv) {
    const int count = argument(argc, argv, 1, USAGE);
    uint64_t seed = argument(argc, argv, 2, USAGE);

    std::vector<int> values(count);
    for (int &value : values)
        value = random_below(&seed, 2001) - 1000;
    const int sum = sum_on_gpu(count, DeviceArray<int>(values), wants_twin(argc, argv));
    printf("sum %d\n", sum);
    return verdict<int>("sums", {sum}, {std::accumulate(values.begin(), values.end(), 0)});
}
