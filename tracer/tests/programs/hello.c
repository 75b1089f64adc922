/* The C library, the vdso, thread-local storage, a large BSS and an exit status. */
#include "check.h"
#include <time.h>

static __thread int local = 5;
static char large[1 << 30];

static int compare(const void *a, const void *b) { return *(const int *)a - *(const int *)b; }

int main(void) {
    int numbers[1000];
    for (int i = 0; i < 1000; i++) numbers[i] = i * 7919 % 1000;
    qsort(numbers, 1000, sizeof(int), compare);
    struct timespec now;
    CHECK(clock_gettime(CLOCK_REALTIME, &now) == 0 && now.tv_sec > 0);
    large[numbers[999] << 20] = local++;
    printf("%d %d %d %g\n", numbers[500], local, large[999 << 20], strtod("1.5e3", NULL));
    fputs("to stderr\n", stderr);
    return 3;
}
