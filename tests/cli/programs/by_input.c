// Loops whose dependences follow the arguments: by_input COUNT LAG MODE.
#include <stdio.h>
#include <stdlib.h>

int values[2000], results[1000], cell[4];

__attribute__((noinline)) void shift(int n, int lag) {
    for (int i = 0; i < n; i++)
        values[i + lag] = values[i] * 3 % 101 + 1;
}

__attribute__((noinline)) void gather(volatile int *scratch, int *into, int n, int mode) {
    for (int i = 0; i < n; i++) {
        if (mode == 0) {
            scratch[0] = values[i];
            results[i] = scratch[0] + i;
        } else if (mode == 1)
            into[i & 3] += values[i];
        else if (mode == 2)
            into[i & 3] ^= values[i];
        else
            results[i] = i;
    }
}

__attribute__((noinline)) void clear(int n) {
    for (int i = 0; i < n; i++)
        results[i] = results[i] % 5;
}

int main(int argc, char **argv) {
    if (argc != 4)
        abort();
    int n = atoi(argv[1]), mode = atoi(argv[3]);
    if (mode == 3)
        clear(n);
    shift(n, atoi(argv[2]));
    gather(cell, cell, n, mode);
    printf("%d\n", results[0] + values[n]);
    if (mode > 3)
        abort();
}
