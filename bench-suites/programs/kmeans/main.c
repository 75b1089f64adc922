// Clusters points by Lloyd's k-means, whose error may never grow.
#include <math.h>
#include <string.h>

#include "kmeans.h"
#include "support.h"

#define USAGE "POINTS FEATURES CLUSTERS ROUNDS SEED"

int main(int argc, char **argv) {
    int count = argument(argc, argv, 1, USAGE), features = argument(argc, argv, 2, USAGE);
    int clusters = argument(argc, argv, 3, USAGE), rounds = argument(argc, argv, 4, USAGE);
    uint64_t seed = argument(argc, argv, 5, USAGE);

    int cells = clusters * features, *sizes = allocate(clusters, sizeof *sizes);
    double *points = allocate((size_t)count * features, sizeof *points);
    double *centres = allocate(cells, sizeof *centres), *sums = allocate(cells, sizeof *sums);
    for (int at = 0; at < cells; at++)
        centres[at] = random_unit(&seed);
    for (int i = 0; i < count; i++) {
        int home = random_below(&seed, clusters);
        for (int f = 0; f < features; f++)
            points[i * features + f] = 0.3 * centres[home * features + f] + random_unit(&seed);
    }

    double error = INFINITY;
    int has_grown = 0;
    for (int round = 0; round < rounds; round++) {
        memset(sums, 0, cells * sizeof *sums);
        memset(sizes, 0, clusters * sizeof *sizes);
        double next = assign(count, features, clusters, points, centres, sums, sizes);
        has_grown |= next > error * (1 + 1e-9);
        error = next;
        for (int c = 0; c < clusters; c++)
            if (sizes[c] > 0)
                for (int f = 0; f < features; f++)
                    centres[c * features + f] = sums[c * features + f] / sizes[c];
    }
    printf("error %.9e, checksum %.9e\n", error, checksum(centres, cells));

    free(points);
    free(centres);
    free(sums);
    free(sizes);
    return has_grown;
}
