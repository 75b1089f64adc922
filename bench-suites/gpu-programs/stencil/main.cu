// Heats a plate by explicit steps of a five-point stencil, over tiles in shared memory.
#include "support.cuh"

#include "kernels.cuh"

static const char USAGE[] = "SIZE STEPS SEED";

static std::vector<float> diffused(int n, const std::vector<float> &plate, const std::vector<float> &power) {
    std::vector<float> next(plate.size());
    for (int y = 0; y < n; y++)
        for (int x = 0; x < n; x++) {
            const float around = plate[max(y - 1, 0) * n + x] + plate[min(y + 1, n - 1) * n + x] +
                                 plate[y * n + max(x - 1, 0)] + plate[y * n + min(x + 1, n - 1)];
            next[y * n + x] = 0.2f * (plate[y * n + x] + around) + 0.01f * power[y * n + x];
        }
    return next;
}

int main(int argc, char **argv) {
    const int n = argument(argc, argv, 1, USAGE), steps = argument(argc, argv, 2, USAGE);
    uint64_t seed = argument(argc, argv, 3, USAGE);

    std::vector<float> plate = random_reals<float>(&seed, n * n), power = random_reals<float>(&seed, n * n);
    DeviceArray<float> even(plate), odd(plate), device_power(power);
    const dim3 grid(blocks_for(n, TILE), blocks_for(n, TILE)), block(TILE, TILE);
    for (int step = 0; step < steps; step++) {
        LAUNCH(diffuse, grid, block, n, step % 2 ? odd : even, device_power, step % 2 ? even : odd);
        plate = diffused(n, plate, power);
    }
    return verdict("cells", (steps % 2 ? odd : even).read(), plate, 1e-5);
}
