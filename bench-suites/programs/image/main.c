// Blurs a noisy image with a recursive filter, which runs down the columns of the image and of its transpose.
#include "image.h"
#include "support.h"

#define USAGE "SIZE PASSES SEED"

int main(int argc, char **argv) {
    int size = argument(argc, argv, 1, USAGE), passes = argument(argc, argv, 2, USAGE);
    uint64_t seed = argument(argc, argv, 3, USAGE);

    int count = size * size;
    float *pixels = allocate(count, sizeof *pixels), *turned = allocate(count, sizeof *turned);
    for (int at = 0; at < count; at++)
        pixels[at] = random_below(&seed, 256);

    for (int pass = 0; pass < passes; pass++) {
        smooth_columns(size, pixels, 0.75f);
        transpose(size, pixels, turned);
        smooth_columns(size, turned, 0.5f);
        transpose(size, turned, pixels);
    }

    long histogram[8] = {0};
    double moment = 0;
    for (int at = 0; at < count; at++) {
        histogram[(int)pixels[at] / 32]++;
        moment += pixels[at] * (at % 13);
    }
    printf("moment %.9e, histogram", moment);
    for (int bin = 0; bin < 8; bin++)
        printf(" %ld", histogram[bin]);
    printf("\n");

    free(pixels);
    free(turned);
    return 0;
}
