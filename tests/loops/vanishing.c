// Dependences that optimisers remove from the machine code, or hide in its shape.
#include "support.h"

APART void alternate(int n, double *out, const double *in) {
    double sign = 1;
    for (int i = 0; i < n; i++) { // expect: serial
        out[i] = sign * in[i];
        sign = -sign;
    }
}

APART void offsets(int n, int *offset, int width) {
    for (int i = 1; i < n; i++) // expect: serial
        offset[i] = offset[i - 1] + width;
}

APART void spread_first(int n, int *a) {
    for (int i = 0; i < n - 1; i++) // expect: serial
        a[i + 1] = a[i];
}

APART void shift_and_scale(int n, int *restrict a, int *restrict b) {
    for (int i = 0; i < n - 1; i++) { // expect: serial or=unknown
        a[i] = a[i + 1];
        b[i] *= 3;
    }
}

APART void triangular_numbers(int n, int *out) {
    int total = 0;
    for (int i = 0; i < n; i++) { // expect: serial
        total += i;
        out[i] = total;
    }
}

APART void pack_triangle(int n, int *packed, const int *in) {
    int next = 0;
    for (int i = 0; i < n; i++) // expect: serial
        for (int j = 0; j <= i; j++) // expect: parallel
            packed[next++] = in[j] + i;
}

APART void merge(int n, int *out, const int *left, const int *right) {
    int from_left = 0, from_right = 0;
    for (int i = 0; i < n; i++) { // expect: serial
        if (left[from_left] < right[from_right])
            out[i] = left[from_left++];
        else
            out[i] = right[from_right++];
    }
}

APART void scale_by_first(int n, int *restrict out, const int *restrict in) {
    int factor = 0;
    for (int i = 0; i < n; i++) { // expect: serial or=unknown
        if (i == 0)
            factor = in[i];
        out[i] = factor * in[i];
    }
}

APART unsigned add_with_carry_lost(int n, const int *in) {
    unsigned sum = 0;
    for (int i = 0; i < n; i++) // expect: serial
        sum = (sum & 255) + in[i];
    return sum;
}

APART void keep_every_other(int n, int *restrict out, const int *restrict in) {
    for (int i = 0; i < n; i++) // expect: serial or=unknown
        out[i / 2] = in[i];
}

// Few enough iterations that only the tails of a vector loop run.
APART int short_checksum(int n, const int *in) {
    int check = 1;
    for (int i = 0; i < n; i++) // expect: reduction
        check ^= 3 * in[i] + 1;
    return check;
}

int main(void) {
    int n = opaque(203), *a = random_ints(n * n, 100), *b = random_ints(n * n, 90), *c = random_ints(n, 80);
    double *signal = random_doubles(n, 9), *samples = random_doubles(n, 7);
    alternate(n, signal, samples);
    PRINT(signal, n);
    offsets(n, a, opaque(3));
    PRINT(a, n);
    shift_and_scale(n, a, b);
    PRINT(a, n);
    spread_first(n, a);
    PRINT(a, n);
    triangular_numbers(n, a);
    PRINT(a, n);
    pack_triangle(opaque(40), a, b);
    PRINT(a, 820);
    merge(n, a, b + 1000, c);
    PRINT(a, n);
    scale_by_first(n, a, c);
    PRINT(a, n);
    keep_every_other(n, a, c);
    PRINT(a, n);
    printf("%u %d\n", add_with_carry_lost(n, c), short_checksum(opaque(6), c));

    // The result is used only as the argument of a function that the loader has yet to bind.
    unsigned long hash = 0;
    for (int i = 0; i < n; i++) // expect: serial
        hash = hash * 31 + (unsigned long)samples[i];
    srand48(hash);
}
