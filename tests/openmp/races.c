/* After `race:` stand the variables on which a loop races. Every other loop is sound. The labels are model-labelled. */
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>

#define N 120
#define KERNEL __attribute__((noinline))

double a[N + 16], b[N + 16], grid[N][N], bins[8], buffers[64][N], own_total;
#pragma omp threadprivate(own_total)

KERNEL double remember(double x) {
    static double last;
    double before = last;
    last = x;
    return before;
}

KERNEL void add_to(double *total, double x) { *total += x; }

KERNEL void add_guarded(double *total, double x) {
#pragma omp critical
    *total += x;
}

KERNEL double racy(int n) {
    int i, j;
    double t, sum = 0, stale = 0, row[N];
#pragma omp parallel for
    for (i = 1; i < n; i++) // race: a
        a[i] = a[i - 1] / 2 + b[i];
#pragma omp parallel for
    for (i = 0; i < n; i++) { // race: j sum t
        t = a[i] + 1;
        for (j = 0; j < n; j++)
            grid[i][j] += t;
        sum += t;
    }
#pragma omp parallel for private(j)
    for (i = 0; i < n; i++) { // race: row
        for (j = 0; j < n; j++) row[j] = grid[i][j] + 1;
        for (j = 0; j < n; j++) grid[i][j] = row[n - 1 - j] * 2;
    }
#pragma omp parallel for private(stale)
    for (i = 0; i < n; i++) { // race: stale
        if (b[i] < 2)
            stale = a[i];
        grid[0][i] = stale;
    }
#pragma omp parallel for
    for (i = 0; i < n; i++) // race: bins
        bins[(int)b[i]] += a[i];
#pragma omp parallel for
    for (i = 0; i < n; i++) // race: last
        a[i] = remember(b[i]);
#pragma omp parallel for
    for (i = 0; i < n; i++) // race: total
        add_to(bins, b[i]);
    return sum;
}

KERNEL double covered(int n) {
    int i, j;
    double t, sum = 0, last = 0, row[N];
#pragma omp parallel for private(j, row) lastprivate(last) \
    reduction(+ : sum)
    for (i = 0; i < n; i++) {
        double inner = a[i] + 1;
        for (j = 0; j < n; j++) row[j] = grid[i][j] + inner;
        for (j = 0; j < n; j++) grid[i][j] = row[n - 1 - j] / 2;
        sum += last = inner;
    }
#pragma omp parallel for collapse(2)
    for (int y = 0; y < n; y++)
        for (int x = 0; x < n; x++)
            grid[y][x] = grid[y][x] / 2 + y;
#pragma omp parallel private(t)
    {
        double partial = 0, *block = malloc(n * sizeof *block), *mine = buffers[omp_get_thread_num()];
#pragma omp for collapse(2)
        for (i = 0; i < n; i++)
            for (j = 0; j < n; j++) {
                t = grid[i][j];
                partial += t;
                block[j] = t;
                mine[j] += block[j];
            }
#pragma omp for
        for (i = 0; i < n; i++) {
            add_to(&partial, b[i]);
            own_total += b[i];
            buffers[omp_get_thread_num()][0] += b[i];
        }
#pragma omp atomic
        sum += partial;
        free(block);
    }
    return sum + last;
}

KERNEL double guarded(int n) {
    double sum = 0, most = 0, running = 0;
    int count = 0;
    omp_lock_t lock;
    omp_init_lock(&lock);
#pragma omp parallel for ordered
    for (int i = 0; i < n; i++) {
#pragma omp atomic
        sum += a[i];
        if (b[i] > most) {
#pragma omp critical(most)
            if (b[i] > most) most = b[i];
        }
        omp_set_lock(&lock);
        bins[1] = bins[1] / 2 + b[i];
        omp_unset_lock(&lock);
        __atomic_fetch_add(&count, 1, __ATOMIC_RELAXED);
#pragma omp ordered
        {
            running = running / 2 + a[i];
        }
    }
#pragma omp parallel for
    for (int i = 0; i < n; i++) {
        add_guarded(bins, b[i]);
        fprintf(stderr, "%s", i ? "" : "\n");
    }
    omp_destroy_lock(&lock);
    return sum + most + running + count;
}

KERNEL void lanes(int n) {
#pragma omp simd safelen(8)
    for (int i = 0; i < n; i++)
        a[i + 8] = a[i] / 2 + b[i];
#pragma omp simd
    for (int i = 0; i < n; i++)
        a[i] = a[i + 1] / 2 + b[i];
#pragma omp simd safelen(8)
    for (int i = 0; i < n; i++) // race: a
        a[i + 1] = a[i] / 2 + b[i];
}

int main(int argc, char **argv) {
    int n = N + 1 - argc;
    for (int i = 0; i < n; i++) b[i] = i % 5;
    double sum = racy(n) + covered(n) + guarded(n);
    lanes(n);
    printf("%f\n", sum + a[n] + grid[0][n / 2]);
}
