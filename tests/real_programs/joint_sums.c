// Each thread adds to every element once, so only iterations of different threads meet.
#include <stdio.h>

enum { N = 500 };
static long sums[N];

int main(void) {
#pragma omp parallel for num_threads(2)
    for (int i = 0; i < 2 * N; i++)
        __atomic_fetch_add(&sums[i % N], i, __ATOMIC_RELAXED);
    printf("%ld\n", sums[7]);
}
