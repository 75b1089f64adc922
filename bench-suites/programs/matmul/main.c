// Multiplies two dense matrices, and checks that (AB)x equals A(Bx) for a random x.
#include <math.h>

#include "matmul.h"
#include "support.h"

#define USAGE "SIZE SEED"

static double *applied(int n, const double *matrix, const double *x) {
    double *y = allocate(n, sizeof *y);
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++)
            y[i] += matrix[i * n + j] * x[j];
    return y;
}

int main(int argc, char **argv) {
    int n = argument(argc, argv, 1, USAGE);
    uint64_t seed = argument(argc, argv, 2, USAGE);

    size_t cells = (size_t)n * n;
    double *a = allocate(cells, sizeof *a), *b = allocate(cells, sizeof *b), *c = allocate(cells, sizeof *c);
    double *x = allocate(n, sizeof *x);
    for (size_t at = 0; at < cells; at++) {
        a[at] = random_unit(&seed);
        b[at] = random_unit(&seed);
    }
    for (int i = 0; i < n; i++)
        x[i] = random_unit(&seed);

    multiply(n, a, b, c);

    double *cx = applied(n, c, x), *bx = applied(n, b, x), *abx = applied(n, a, bx);
    int wrong = 0;
    for (int i = 0; i < n; i++)
        wrong += fabs(cx[i] - abx[i]) > 1e-9 * abx[i];
    printf("checksum %.9e, %d rows wrong\n", checksum(c, cells), wrong);

    free(a);
    free(b);
    free(c);
    free(x);
    free(cx);
    free(bx);
    free(abx);
    return wrong > 0;
}
