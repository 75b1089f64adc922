// Dependences that look like accumulations, that a compiler spreads thin, or that are in no memory at all.
#include <fenv.h>

#include "support.h"

union counters {
    uint64_t whole;
    uint32_t halves[2];
};

// A carry out of the low half gets lost or not, by the order of the additions.
APART void overlapping_widths(int n, const uint32_t *a, union counters *u) {
    for (int i = 0; i < n; i++) // expect: serial or=unknown
        if (a[i] & 1)
            u->whole += a[i] << 20;
        else
            u->halves[0] += a[i] << 20;
}

typedef uint32_t unaligned_word __attribute__((aligned(1), may_alias));

APART void overlapping_words(int n, const uint32_t *a, uint8_t *bytes) {
    for (int i = 0; i < n; i++) // expect: serial or=unknown
        *(unaligned_word *)(bytes + (a[i] & 7)) += a[i] * 77777;
}

APART void aligned_words(int n, const uint32_t *a, uint8_t *bytes) {
    for (int i = 0; i < n; i++) // expect: reduction
        *(unaligned_word *)(bytes + (a[i] & 7) * 4 + 1) += a[i] * 77777;
}

APART void bin_chosen_by_a_bin(int n, const int *a, int *bins) {
    for (int i = 0; i < n; i++) // expect: serial
        bins[bins[0] & 3] += a[i];
}

APART void fill(int *table) {
    for (int k = 0; k < 8; k++)
        table[k] = opaque(k * k);
}

APART void first_iteration_fills(int n, int *table, int *out) {
    for (int i = 0; i < n; i++) { // expect: serial or=unknown
        if (i == 0)
            fill(table);
        out[i] = table[i & 7] + i;
    }
}

APART void first_iteration_stores(int n, int *restrict table, int *restrict out) {
    for (int i = 0; i < n; i++) { // expect: serial or=unknown
        if (i == 0) {
            table[1] = n;
            table[2] = n * n;
        }
        out[i] = table[i & 7] + i;
    }
}

APART void last_iteration_fills(int n, int *table, int *out) {
    for (int i = 0; i < n; i++) { // expect: serial or=unknown
        out[i] = table[i & 7] + i;
        if (i == n - 1)
            fill(table);
    }
}

APART void pairs(int n, const int *a, int *restrict b) {
    int t = 0;
    for (int i = 0; i < n; i++) { // expect: serial or=unknown
        if (i & 1)
            b[i] = t + a[i];
        else
            t = a[i] * 3;
    }
}

APART void fixed_pairs(const int *a, int *restrict b) {
    int t = 0;
    for (int i = 0; i < 1000; i++) { // expect: serial or=unknown
        if (i & 1)
            b[i] = t + a[i];
        else
            t = a[i] * 3;
    }
}

APART int count_words(int n, const uint8_t *text) {
    int words = 0, in_word = 0;
    for (int i = 0; i < n; i++) { // expect: serial or=unknown
        if (text[i] < 3) {
            in_word = 0;
        } else if (!in_word) {
            in_word = 1;
            words++;
        }
    }
    return words;
}

APART int count_word_ends(int n, const uint8_t *text) {
    int words = 0, in_word = 0;
    for (int i = 0; i < n; i++) { // expect: serial or=unknown
        if (text[i] > 2)
            in_word = 1;
        else {
            words += in_word;
            in_word = 0;
        }
    }
    return words;
}

APART void rounding_changes(int n, const double *x, double *y) {
    for (int i = 0; i < n; i++) { // expect: serial or=unknown
        y[i] = 1 / x[i];
        if (x[i] == 7)
            fesetround(i & 1 ? FE_UPWARD : FE_DOWNWARD);
    }
    fesetround(FE_TONEAREST);
}

APART void rounding_changes_once(int n, const double *x, double *y) {
    for (int i = 0; i < n; i++) { // expect: serial or=unknown
        y[i] = 1 / x[i];
        if (x[i] == 0.5)
            fesetround(FE_UPWARD);
    }
    fesetround(FE_TONEAREST);
}

// The library saves and restores the rounding mode around some of its functions.
APART void rounding_stays(int n, const double *x, double *y) {
    for (int i = 0; i < n; i++) // expect: parallel
        y[i] = __builtin_sin(x[i]) + __builtin_tan(x[i]) + __builtin_tgamma(x[i]) + __builtin_nearbyint(x[i] / 3);
}

int main(void) {
    int n = opaque(1000);
    uint32_t *words = random_words(n, 4000);
    int *a = random_ints(n, 100), *b = random_ints(n, 100), bins[4] = {0}, table[8];
    double *x = random_doubles(n, 9), *y = random_doubles(n, 9);
    uint8_t *text = random_bytes(n, 9), bytes[40] = {0};
    union counters u = {0};
    overlapping_widths(n, words, &u);
    overlapping_words(n, words, bytes);
    aligned_words(n, words, bytes);
    bin_chosen_by_a_bin(n, a, bins);
    first_iteration_fills(n, table, b);
    first_iteration_stores(n, table, b);
    last_iteration_fills(n, table, b);
    pairs(n, a, b);
    fixed_pairs(a, b);
    printf("%d %d\n", count_words(n, text), count_word_ends(n, text));
    rounding_changes(n, x, y);
    x[n / 2] = 0.5;
    rounding_changes_once(n, x, y);
    rounding_stays(n, x, y);
    PRINT(&u, 1), PRINT(bytes, 40), PRINT(bins, 4), PRINT(b, n), PRINT(y, n);
}
