// Accesses that are regular but not affine. Each kernel must fold exactly.
#include <stdio.h>
#include <stdlib.h>

#define KERNEL __attribute__((noinline)) void

enum { N = 70, STEPS = 90 };
double grid[N][N], planes[3][N], line[N * N], other[N * N];

KERNEL buffers_in_turn(int steps, int n) {
    for (int t = 0; t < steps; t++)
        for (int i = 1; i < n - 1; i++)
            planes[(t + 1) % 2][i] = (planes[t % 2][i - 1] + planes[t % 2][i + 1]) / 2;
}

KERNEL swapped_pointers(int steps, int n, double *from, double *to) {
    for (int t = 0; t < steps; t++) {
        for (int i = 1; i < n - 1; i++)
            to[i] = (from[i - 1] + from[i + 1]) / 2;
        double *old = from;
        from = to;
        to = old;
    }
}

KERNEL three_time_levels(int steps, int n) {
    for (int t = 0; t < steps; t++)
        for (int i = 0; i < n; i++)
            planes[(t + 2) % 3][i] = planes[(t + 1) % 3][i] - planes[t % 3][i] / 2;
}

KERNEL red_black_by_guard(int steps, int n) {
    for (int t = 0; t < steps; t++)
        for (int i = 1; i < n - 1; i++)
            for (int j = 1; j < n - 1; j++)
                if ((i + j + t) % 2 == 0)
                    grid[i][j] = (grid[i - 1][j] + grid[i + 1][j] + grid[i][j - 1] + grid[i][j + 1]) / 4;
}

KERNEL red_black_by_twos(int steps, int n) {
    for (int t = 0; t < steps; t++)
        for (int colour = 0; colour < 2; colour++)
            for (int i = 1; i < n - 1; i++)
                for (int j = 1 + (i + colour) % 2; j < n - 1; j += 2)
                    grid[i][j] = (grid[i - 1][j] + grid[i + 1][j] + grid[i][j - 1] + grid[i][j + 1]) / 4;
}

KERNEL every_third(int n) {
    for (int i = 0; i < n; i++)
        if (i % 3 == 0)
            line[i] += 1;
}

KERNEL every_other_row(int n) {
    for (int i = 0; i < n; i++)
        if (i % 2 == 1)
            for (int j = 0; j < n; j++)
                grid[i][j] *= 2;
}

KERNEL half_warps(int n) {
    for (int lane = 0; lane < n; lane++)
        if (lane % 32 < 16)
            other[lane] = line[lane];
}

KERNEL linearised_transpose(int n) {
    for (int k = 0; k < n * n; k++)
        other[k] = grid[k % n][k / n];
}

KERNEL linearised_interior(int n) {
    for (int k = 0; k < n * n; k++) {
        int i = k / n, j = k % n;
        if (i > 0 && i < n - 1 && j > 0 && j < n - 1)
            other[k] = line[k - n] + line[k + 1];
    }
}

KERNEL packed_rows(int n) {
    for (int i = 0; i < n; i++)
        for (int j = 0; j <= i; j++)
            line[i * (i + 1) / 2 + j] = grid[i][j] + 1;
}

KERNEL packed_columns(int n) {
    for (int i = 0; i < n; i++)
        for (int j = i; j < n; j++)
            grid[i][j] = line[j * (j + 1) / 2 + i];
}

KERNEL packed_by_counting(int n) {
    int next = 0;
    for (int i = 0; i < n; i++)
        for (int j = i; j < n; j++)
            other[next++] = grid[i][j] + 1;
}

KERNEL packed_products(int n) {
    for (int i = 0; i < n; i++)
        for (int j = 0; j <= i; j++)
            for (int k = 0; k < j; k++)
                line[i * (i + 1) / 2 + j] -= other[i * (i + 1) / 2 + k] * other[j * (j + 1) / 2 + k];
}

int main(int count, char **arguments) {
    int n = N + 1 - count, steps = STEPS + 1 - count;
    double *from = calloc(n, sizeof *from), *to = calloc(n, sizeof *to);
    from[0] = to[0] = planes[0][1] = grid[1][0] = 1;
    buffers_in_turn(steps, n);
    swapped_pointers(steps, n, from, to);
    three_time_levels(steps, n);
    red_black_by_guard(steps, n);
    red_black_by_twos(steps, n);
    every_third(n * n);
    every_other_row(n);
    half_warps(n * n);
    linearised_transpose(n);
    linearised_interior(n);
    packed_rows(n);
    packed_columns(n);
    packed_by_counting(n);
    packed_products(n);
    printf("%g %g %g %g %g\n", from[3], planes[0][3], grid[3][3], line[9], other[9]);
}
