// steps: parallelize
// flags: -fopenmp
#include <float.h>

#include "kmeans.h"

double assign(int count, int features, int clusters, const double *points, const double *centres, double *sums,
              int *sizes) {
    double error = 0;
#pragma omp parallel for reduction(+ : error, sums[:clusters * features], sizes[:clusters])
    for (int i = 0; i < count; i++) {
        int nearest = 0;
        double least = DBL_MAX;
        for (int c = 0; c < clusters; c++) {
            double distance = 0;
            for (int f = 0; f < features; f++) {
                double gap = points[i * features + f] - centres[c * features + f];
                distance += gap * gap;
            }
            if (distance < least) {
                least = distance;
                nearest = c;
            }
        }
        for (int f = 0; f < features; f++)
            sums[nearest * features + f] += points[i * features + f];
        sizes[nearest]++;
        error += least;
    }
    return error;
}
