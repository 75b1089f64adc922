// steps: shift fuse skew tile vectorize
// flags: -fopenmp-simd -march=native
#include "heat.h"

enum { TILE = 16 };

// `front` is the row plus twice the step. The second sweep trails the first by one row.
void diffuse(int n, int steps, double *plate, double *scratch) {
    for (int first = 0; first < steps; first += TILE)
        for (int top = 2 * first; top < n + 2 * (first + TILE); top += TILE)
            for (int step = first; step < first + TILE && step < steps; step++)
                for (int front = top; front < top + TILE; front++) {
                    int y = front - 2 * step;
                    if (y >= 1 && y < n - 1) {
#pragma omp simd
                        for (int x = 1; x < n - 1; x++)
                            scratch[y * n + x] = 0.25 * (plate[(y - 1) * n + x] + plate[(y + 1) * n + x] +
                                                         plate[y * n + x - 1] + plate[y * n + x + 1]);
                    }
                    y--;
                    if (y >= 1 && y < n - 1) {
#pragma omp simd
                        for (int x = 1; x < n - 1; x++)
                            plate[y * n + x] = 0.5 * (plate[y * n + x] + scratch[y * n + x]);
                    }
                }
}
