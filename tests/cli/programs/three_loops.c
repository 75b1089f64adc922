// One loop of each common verdict.
#include <stdio.h>

double values[2000];

__attribute__((noinline)) void fill(int n) {
    for (int i = 0; i < n; i++)
        values[i] = i % 7;
}

__attribute__((noinline)) void smooth(int n, int lag) {
    for (int i = lag; i < n; i++)
        values[i] = values[i - lag] * 0.5 + 1;
}

__attribute__((noinline)) double add_up(int n) {
    double total = 0;
    for (int i = 0; i < n; i++)
        total += values[i] * values[i];
    return total;
}

int main(int argc, char **argv) {
    int n = 1999 + (argc > 0);
    fill(n);
    smooth(n, 2 + argc);
    printf("%.1f\n", add_up(n));
}
