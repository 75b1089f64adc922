#include "image.h"

void transpose(int size, const float *from, float *to) {
    for (int y = 0; y < size; y++)
        for (int x = 0; x < size; x++)
            to[x * size + y] = from[y * size + x];
}
