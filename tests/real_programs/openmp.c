// Four threads share a static loop, a dynamic one with a reduction, and a critical section.
#include <stdio.h>

enum { N = 4000 };
static long cells[N];

int main(void) {
    long total = 0, arrivals = 0;
#pragma omp parallel num_threads(4)
    {
#pragma omp for
        for (int i = 0; i < N; i++)
            cells[i] = (long)i * i % 1009;
#pragma omp for schedule(dynamic, 100) reduction(+ : total)
        for (int i = 0; i < N; i++)
            total += cells[N - 1 - i];
#pragma omp critical
        arrivals++;
    }

    // The first thread goes on alone.
    unsigned long hash = 0;
    for (int i = 0; i < N; i++)
        hash = hash * 31 + cells[i];
    printf("%ld %ld %lu\n", total, arrivals, hash);
}
