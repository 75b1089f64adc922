// steps: shift fuse skew tile
#include "heat.h"

enum { STEPS_PER_TILE = 8 };

void diffuse(int n, int steps, double *plate, double *scratch) {
    for (int first = 0; first < steps; first += STEPS_PER_TILE)
        for (int front = 1; front < n + 2 * STEPS_PER_TILE; front++)
            for (int step = first; step < first + STEPS_PER_TILE && step < steps; step++) {
                int y = front - 2 * (step - first);
                if (y >= 1 && y < n - 1)
                    for (int x = 1; x < n - 1; x++)
                        scratch[y * n + x] = 0.25 * (plate[(y - 1) * n + x] + plate[(y + 1) * n + x] +
                                                     plate[y * n + x - 1] + plate[y * n + x + 1]);
                y--;
                if (y >= 1 && y < n - 1)
                    for (int x = 1; x < n - 1; x++)
                        plate[y * n + x] = 0.5 * (plate[y * n + x] + scratch[y * n + x]);
            }
}
