// steps: expand distribute interchange vectorize
// flags: -fopenmp-simd -march=native
#include <math.h>

#include "neural.h"

void forward(float *input, float *output, float **weights, int inputs, int outputs) {
    int j, k;
    float sum[outputs];

    for (j = 0; j < outputs; j++)
        sum[j] = 0;
    for (k = 0; k < inputs; k++)
#pragma omp simd
        for (j = 0; j < outputs; j++)
            sum[j] += weights[k][j] * input[k];
    for (j = 0; j < outputs; j++)
        output[j] = 1 / (1 + expf(-sum[j]));
}
