#include <stdio.h>
#include <stdlib.h>

int table[64], sums[50], refills[50];

int main(int argc, char **argv) {
    refills[atoi(argv[argc - 1])] = 1;
    for (int step = 0; step < 50; step++) {
        for (int i = 0; i < 64 * refills[step]; i++)
            table[i] = step;
        int sum = 0;
        for (int i = 0; i < 64; i++)
            sum += table[i];
        sums[step] = sum;
    }
    printf("%d\n", sums[48]);
}
