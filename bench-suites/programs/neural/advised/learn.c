// steps: interchange vectorize
// flags: -fopenmp-simd -march=native
#include "neural.h"

void learn(float *input, float *blame, float **weights, int inputs, int outputs, float rate) {
    int j, k;

    for (k = 0; k < inputs; k++)
#pragma omp simd
        for (j = 0; j < outputs; j++)
            weights[k][j] += rate * blame[j] * input[k];
}
