// Heat spreading through a plate with a hot left edge, and a few statistics of the result.
// Usage: heat [SIZE [STEPS]]
#include <stdio.h>
#include <stdlib.h>

enum { BINS = 16 };

// Moves each inner cell towards the mean of its four neighbours.
static void diffuse(int n, const double *from, double *to) {
    for (int y = 1; y < n - 1; y++)
        for (int x = 1; x < n - 1; x++) {
            int at = y * n + x;
            to[at] = 0.2 * (from[at] + from[at - 1] + from[at + 1] + from[at - n] + from[at + n]);
        }
}

// Relaxes in place, which converges sooner.
static void relax(int n, double *plate) {
    for (int y = 1; y < n - 1; y++)
        for (int x = 1; x < n - 1; x++) {
            int at = y * n + x;
            plate[at] = 0.25 * (plate[at - 1] + plate[at + 1] + plate[at - n] + plate[at + n]);
        }
}

static double energy(int cells, const double *plate) {
    double total = 0;
    for (int at = 0; at < cells; at++)
        total += plate[at] * plate[at];
    return total;
}

static void count_temperatures(int cells, const double *plate, long *histogram) {
    for (int at = 0; at < cells; at++)
        histogram[(int)(plate[at] * (BINS - 1))]++;
}

int main(int argc, char **argv) {
    int n = argc > 1 ? atoi(argv[1]) : 400;
    int steps = argc > 2 ? atoi(argv[2]) : 60;
    if (n < 3 || n > 20000 || steps < 1) {
        fputs("usage: heat [SIZE [STEPS]], with SIZE from 3 to 20000\n", stderr);
        return 2;
    }
    double *plate = calloc(n * n, sizeof *plate);
    double *next = calloc(n * n, sizeof *next);
    if (!plate || !next) {
        perror("heat");
        return 1;
    }
    for (int y = 0; y < n; y++)
        plate[y * n] = next[y * n] = 1;

    long histogram[BINS] = {0};
    double last_energy = 0;
    for (int step = 0; step < steps; step++) {
        diffuse(n, plate, next);
        double *old = plate;
        plate = next;
        next = old;
        relax(n, plate);
        last_energy = energy(n * n, plate);
        count_temperatures(n * n, plate, histogram);
        if (last_energy > 0.9 * n * n)
            break;
    }
    printf("energy %.3f, cold readings %ld\n", last_energy, histogram[0]);
    free(plate);
    free(next);
    return 0;
}
