// Lets hot spots spread over a plate that is larger than the caches, by damped Jacobi steps.
#include "heat.h"
#include "support.h"

#define USAGE "SIZE STEPS SEED"

int main(int argc, char **argv) {
    int n = argument(argc, argv, 1, USAGE), steps = argument(argc, argv, 2, USAGE);
    uint64_t seed = argument(argc, argv, 3, USAGE);

    int cells = n * n;
    double *plate = allocate(cells, sizeof *plate), *scratch = allocate(cells, sizeof *scratch);
    for (int at = 0; at < cells; at++) {
        plate[at] = 20;
        scratch[at] = 20;
    }
    for (int spot = 0; spot < 8 * n; spot++)
        plate[random_below(&seed, cells)] = 900;

    diffuse(n, steps, plate, scratch);

    double variance = 0;
    for (int at = 0; at < cells; at++)
        variance += (plate[at] - 20) * (plate[at] - 20);
    printf("checksum %.9e, variance %.9e\n", checksum(plate, cells), variance / cells);

    free(plate);
    free(scratch);
    return 0;
}
