// The potential at the centre of a uniform ball, by Monte Carlo with rejection. The exact value is 3/2.
#include <numeric>

#include "support.cuh"

#include "kernels.cuh"
#include "twin.cuh"

static const char USAGE[] = "THREADS SAMPLES SEED [twin]";

static float mean_on_cpu(unsigned state, int samples) {
    double sum = 0;
    for (int taken = 0; taken < samples;) {
        state = advanced(state);
        if (const int square = squared_length(state); square < RADIUS * RADIUS) {
            sum += 1 / std::sqrt(1.0f + square);
            taken++;
        }
    }
    return RADIUS * sum / samples;
}

int main(int argc, char **argv) {
    const int count = argument(argc, argv, 1, USAGE), samples = argument(argc, argv, 2, USAGE);
    uint64_t seed = argument(argc, argv, 3, USAGE);

    std::vector<unsigned> seeds(count);
    std::vector<float> expected(count);
    for (unsigned &state : seeds)
        state = random_bits(&seed) | 1;
    DeviceArray<unsigned> device_seeds(seeds);
    DeviceArray<float> means(expected);
    if (wants_twin(argc, argv))
        LAUNCH(sample_flat, blocks_for(count, THREADS), THREADS, count, samples, device_seeds, means);
    else
        LAUNCH(sample, blocks_for(count, THREADS), THREADS, count, samples, device_seeds, means);

    const std::vector<float> found = means.read();
    printf("potential %.2f\n", std::accumulate(found.begin(), found.end(), 0.0) / count);
    for (int thread = 0; thread < count; thread++)
        expected[thread] = mean_on_cpu(seeds[thread], samples);
    return verdict("means", found, expected, 1e-4);
}
