// Dependences that fit inside one vector or one unrolled body, or that only one pair of iterations has.
#include "support.h"

APART void echo_2(int n, double *a) {
    for (int i = 2; i < n; i++) // expect: serial
        a[i] += 0.5 * a[i - 2];
}

APART void echo_4(int n, float *a) {
    for (int i = 4; i < n; i++) // expect: serial
        a[i] += 0.5f * a[i - 4];
}

APART void echo_16(int n, uint32_t *a) {
    for (int i = 16; i < n; i++) // expect: serial
        a[i] += 3 * a[i - 16];
}

APART void echo_bytes(int n, uint8_t *a) {
    for (int i = 64; i < n; i++) // expect: serial
        a[i] ^= a[i - 64];
}

APART void echo_at(int n, uint32_t *a, int lag) {
    for (int i = 0; i < n; i++) // expect: serial
        a[i + lag] += 5 * a[i];
}

// The same text as above, but the halves do not meet.
APART void second_half(int n, uint32_t *a, int lag) {
    for (int i = 0; i < n; i++) // expect: parallel
        a[i + lag] += 7 * a[i];
}

// The halves share one element.
APART void halves_touch(int n, uint32_t *a, int lag) {
    for (int i = 0; i < n; i++) // expect: serial
        a[i + lag] += 9 * a[i];
}

// These three can be vectorised, though not run in any order.
APART void look_ahead(int n, float *a) {
    for (int i = 0; i < n - 3; i++) // expect: serial
        a[i] = a[i] + a[i + 3];
}

APART void produce_then_consume(int n, int *restrict a, int *restrict b, const int *restrict c) {
    for (int i = 1; i < n; i++) { // expect: serial
        a[i] = 2 * c[i];
        b[i] = a[i - 1] + 1;
    }
}

APART void shift_up(int n, uint32_t *a) {
    for (int i = n - 1; i > 0; i--) // expect: serial
        a[i] = a[i - 1] + 1;
}

// With 16 lanes, all that happens is in one machine iteration.
APART void one_vector_long(int n, float *a) {
    for (int i = 0; i < n; i++) // expect: serial
        a[i] = 2 * a[i + 1];
}

APART void overlapping_stores(int n, int *restrict a, const int *restrict b) {
    for (int i = 0; i < n - 2; i++) { // expect: serial or=unknown
        a[i] = b[i] + 1;
        a[i + 2] = b[i] * 3;
    }
}

APART void scale_by_middle(int n, double *a) {
    for (int i = 0; i < n; i++) // expect: serial
        a[i] = a[i] * a[n / 2] + 1;
}

APART void scale_by_last(int n, double *a) {
    for (int i = 0; i < n; i++) // expect: serial
        a[i] = a[i] / a[n - 1];
}

APART void scale_by_first(int n, double *a) {
    for (int i = 1; i < n; i++) // expect: parallel
        a[i] = a[i] / a[0];
}

APART void reverse(int n, uint32_t *a) {
    for (int i = 0; i < n / 2; i++) { // expect: parallel
        uint32_t kept = a[i];
        a[i] = a[n - 1 - i];
        a[n - 1 - i] = kept;
    }
}

APART void add_mirror(int n, uint32_t *a) {
    for (int i = 0; i < n; i++) // expect: serial
        a[i] += 2 * a[n - 1 - i];
}

APART void butterflies(int n, float *a) {
    for (int i = 0; i < n - 1; i += 2) { // expect: parallel
        float sum = a[i] + a[i + 1], difference = a[i] - a[i + 1];
        a[i] = sum;
        a[i + 1] = difference;
    }
}

APART void decimate_in_place(int n, uint32_t *a) {
    for (int i = 0; i < n / 2; i++) // expect: serial
        a[i] = a[2 * i] + a[2 * i + 1];
}

APART void unrolled_by_hand(int n, double *y, const double *x) {
    for (int i = 0; i < n - 3; i += 4) { // expect: parallel
        y[i] += 2 * x[i];
        y[i + 1] += 2 * x[i + 1];
        y[i + 2] += 2 * x[i + 2];
        y[i + 3] += 2 * x[i + 3];
    }
}

// Each store of four bytes covers one byte of the next.
APART void pack_24_bits(int n, uint8_t *out, const uint32_t *in) {
    for (int i = 0; i < n; i++) // expect: serial
        memcpy(out + 3 * i, in + i, 4);
}

APART void clamp_where_high(int n, int *restrict a, const int *restrict limit) {
    for (int i = 0; i < n; i++) // expect: parallel
        if (a[i] > limit[i])
            a[i] = limit[i] - 1;
}

int main(void) {
    int n = opaque(1003);
    double *d = random_doubles(n, 9);
    echo_2(n, d);
    scale_by_middle(n, d);
    scale_by_last(n, d);
    scale_by_first(n, d);
    unrolled_by_hand(n, d, random_doubles(n, 9));
    PRINT(d, n);

    float *f = random_floats(n, 9);
    echo_4(n, f);
    look_ahead(n, f);
    one_vector_long(opaque(16), f);
    butterflies(n, f);
    PRINT(f, n);

    uint32_t *w = random_words(2 * n, 1000);
    echo_16(n, w);
    echo_at(n, w, opaque(37));
    second_half(n, w, opaque(n));
    halves_touch(n, w, opaque(n - 1));
    shift_up(n, w);
    reverse(n, w);
    add_mirror(n, w);
    decimate_in_place(n, w);
    PRINT(w, 2 * n);

    uint8_t *bytes = random_bytes(4 * n, 255);
    pack_24_bits(n, bytes, random_words(n, 1 << 30));
    echo_bytes(n, bytes);
    PRINT(bytes, 4 * n);

    int *a = random_ints(n, 99), *b = random_ints(n, 99);
    produce_then_consume(n, a, b, random_ints(n, 99));
    overlapping_stores(n, a, b);
    clamp_where_high(n, a, b);
    PRINT(a, n);
}
