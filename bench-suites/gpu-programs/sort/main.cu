// Sorts integers by a bitonic network, after padding them to a power of two.
#include <climits>

#include "support.cuh"

#include "kernels.cuh"
#include "twin.cuh"

static const char USAGE[] = "KEYS SEED [twin]";

int main(int argc, char **argv) {
    const int count = argument(argc, argv, 1, USAGE);
    uint64_t seed = argument(argc, argv, 2, USAGE);

    int padded = THREADS;
    while (padded < count)
        padded *= 2;
    std::vector<int> keys(padded, INT_MAX);
    std::generate_n(keys.begin(), count, [&] { return random_below(&seed, INT_MAX); });

    DeviceArray<int> device_keys(keys);
    for (int run = 2; run <= padded; run *= 2) {
        int gap = run / 2;
        for (; gap >= THREADS; gap /= 2)
            LAUNCH(exchange_far, padded / THREADS, THREADS, run, gap, device_keys);
        if (wants_twin(argc, argv))
            LAUNCH(pick_near, padded / THREADS, THREADS, run, gap, device_keys);
        else
            LAUNCH(exchange_near, padded / THREADS, THREADS, run, gap, device_keys);
    }
    std::sort(keys.begin(), keys.end());
    return verdict("keys", device_keys.read(), keys);
}
