// Follows the trend of many sensors, in passes of which each reads what the one before it wrote.
#include "sensors.h"
#include "support.h"

static const char USAGE[] = "SENSORS FRAMES SEED";

int main(int argc, char **argv) {
    const int count = argument(argc, argv, 1, USAGE), frames = argument(argc, argv, 2, USAGE);
    uint64_t seed = argument(argc, argv, 3, USAGE);

    Series raw(count), calibrated(count), residual(count), trend(count);
    for (double &reading : raw)
        reading = random_unit(&seed);

    for (int frame = 0; frame < frames; frame++)
        track(raw, 1 + 0.05 * frame, random_unit(&seed), calibrated, residual, trend);

    printf("trend %.9e, residual %.9e\n", checksum(trend.data(), count), checksum(residual.data(), count));
    return 0;
}
