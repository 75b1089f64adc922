#include "image.h"

void smooth_columns(int size, float *pixels, float keep) {
    for (int x = 0; x < size; x++)
        for (int y = 1; y < size; y++)
            pixels[y * size + x] = keep * pixels[y * size + x] + (1 - keep) * pixels[(y - 1) * size + x];
}
