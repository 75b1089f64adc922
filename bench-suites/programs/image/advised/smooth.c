// steps: interchange vectorize
// flags: -fopenmp-simd -march=native
#include "image.h"

void smooth_columns(int size, float *pixels, float keep) {
    for (int y = 1; y < size; y++)
#pragma omp simd
        for (int x = 0; x < size; x++)
            pixels[y * size + x] = keep * pixels[y * size + x] + (1 - keep) * pixels[(y - 1) * size + x];
}
