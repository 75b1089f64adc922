// steps: parallelize
// flags: -fopenmp
#include "pagerank.h"

void spmv(const struct sparse *matrix, const double *x, double *y) {
#pragma omp parallel for schedule(dynamic, 256)
    for (int row = 0; row < matrix->rows; row++) {
        double sum = 0;
        for (int k = matrix->starts[row]; k < matrix->starts[row + 1]; k++)
            sum += matrix->values[k] * x[matrix->columns[k]];
        y[row] = sum;
    }
}
