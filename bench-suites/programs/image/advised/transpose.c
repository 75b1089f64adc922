// steps: interchange tile
#include "image.h"

enum { TILE = 128 };

void transpose(int size, const float *from, float *to) {
    for (int left = 0; left < size; left += TILE)
        for (int top = 0; top < size; top += TILE)
            for (int x = left; x < left + TILE && x < size; x++)
                for (int y = top; y < top + TILE && y < size; y++)
                    to[x * size + y] = from[y * size + x];
}
