// steps: interchange vectorize
// flags: -fopenmp-simd -march=native
#include "matmul.h"

void multiply(int n, const double *a, const double *b, double *c) {
    for (int i = 0; i < n; i++)
        for (int k = 0; k < n; k++)
#pragma omp simd
            for (int j = 0; j < n; j++)
                c[i * n + j] += a[i * n + k] * b[k * n + j];
}
