// steps: expand distribute interchange vectorize
// flags: -fopenmp-simd -march=native
#include "ratings.h"

void predict(int users, int items, int factors, const double *tastes, const double *traits, double *scores) {
    double sum[items];
    for (int user = 0; user < users; user++) {
        for (int item = 0; item < items; item++)
            sum[item] = 0;
        for (int k = 0; k < factors; k++)
#pragma omp simd
            for (int item = 0; item < items; item++)
                sum[item] += tastes[user * factors + k] * traits[k * items + item];
        for (int item = 0; item < items; item++)
            scores[user * items + item] = sum[item];
    }
}
