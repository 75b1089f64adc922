#include "heat.h"

void diffuse(int n, int steps, double *plate, double *scratch) {
    for (int step = 0; step < steps; step++) {
        for (int y = 1; y < n - 1; y++)
            for (int x = 1; x < n - 1; x++)
                scratch[y * n + x] = 0.25 * (plate[(y - 1) * n + x] + plate[(y + 1) * n + x] + plate[y * n + x - 1] +
                                             plate[y * n + x + 1]);
        for (int y = 1; y < n - 1; y++)
            for (int x = 1; x < n - 1; x++)
                plate[y * n + x] = 0.5 * (plate[y * n + x] + scratch[y * n + x]);
    }
}
