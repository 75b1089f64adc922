// Histograms of a picture's brightness at rising exposures, counted with atomics.
#include "support.cuh"

#include "kernels.cuh"

static const char USAGE[] = "PIXELS EXPOSURES SEED";
constexpr int PIXELS_PER_THREAD = 32;

// A random walk with noise, so that neighbours often meet in one bin.
static std::vector<uchar4> random_picture(uint64_t *seed, int count) {
    std::vector<uchar4> pixels(count);
    int grey = 0;
    const auto channel = [&] { return (unsigned char)(grey + random_below(seed, 16)); };
    for (uchar4 &pixel : pixels) {
        grey = std::clamp(grey + random_below(seed, 9) - 4, 0, 240);
        pixel = {channel(), channel(), channel(), 255};
    }
    return pixels;
}

int main(int argc, char **argv) {
    const int count = argument(argc, argv, 1, USAGE), exposures = argument(argc, argv, 2, USAGE);
    uint64_t seed = argument(argc, argv, 3, USAGE);

    const std::vector<uchar4> pixels = random_picture(&seed, count);
    std::vector<int> expected(BINS);
    DeviceArray<uchar4> device_pixels(pixels);
    DeviceArray<int> total(expected);
    const int blocks = blocks_for(count, THREADS * PIXELS_PER_THREAD);
    for (int gain = 1; gain <= exposures; gain++) {
        LAUNCH(count_pixels, blocks, THREADS, count, gain, device_pixels, total);
        for (const uchar4 &pixel : pixels)
            expected[brightness(pixel.x, pixel.y, pixel.z, gain)]++;
    }
    expected[0] = 0;
    return verdict("bins", total.read(), expected);
}
