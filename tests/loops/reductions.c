// Accumulations into scalars, fields and arrays, and near misses.
#include <math.h>

#include "support.h"

struct totals {
    long count;
    double weight;
};

long global_total;

APART double variance(int n, const double *x) {
    double sum = 0, squares = 0;
    for (int i = 0; i < n; i++) { // expect: reduction
        sum += x[i];
        squares += x[i] * x[i];
    }
    return squares / n - sum * sum / n / n;
}

APART int spread(int n, const int *a) {
    int least = a[0], most = a[0];
    for (int i = 1; i < n; i++) { // expect: reduction
        least = a[i] < least ? a[i] : least;
        most = a[i] > most ? a[i] : most;
    }
    return most - least;
}

APART double largest_error(int n, const double *x, const double *y) {
    double worst = 0;
    for (int i = 0; i < n; i++) { // expect: reduction
        double error = fabs(x[i] - y[i]);
        if (error > worst)
            worst = error;
    }
    return worst;
}

APART int count_above(int n, const float *a, float threshold) {
    int count = 0;
    for (int i = 0; i < n; i++) // expect: reduction
        if (a[i] > threshold)
            count++;
    return count;
}

APART uint32_t product_of_odd(int n, const uint32_t *a) {
    uint32_t product = 1;
    for (int i = 0; i < n; i++) // expect: reduction
        product *= a[i] | 1;
    return product;
}

APART uint32_t parity_and_mask(int n, const uint32_t *a) {
    uint32_t parity = 0, used = 0;
    for (int i = 0; i < n; i++) { // expect: reduction
        parity ^= a[i];
        used |= a[i];
    }
    return parity + used;
}

APART long remaining(int n, const int *cost, long budget) {
    for (int i = 0; i < n; i++) // expect: reduction
        budget -= cost[i];
    return budget;
}

APART int absolute_differences(int n, const uint8_t *a, const uint8_t *b) {
    int sum = 0;
    for (int i = 0; i < n; i++) // expect: reduction
        sum += abs(a[i] - b[i]);
    return sum;
}

APART void into_fields(int n, const double *w, struct totals *totals) {
    for (int i = 0; i < n; i++) { // expect: reduction
        totals->count += w[i] > 3;
        totals->weight += w[i];
    }
}

APART void note(int amount) {
    global_total += amount;
}

APART void through_a_callee(int n, const int *a) {
    for (int i = 0; i < n; i++) // expect: reduction
        note(a[i]);
}

APART void weighted_histogram(int n, double *bin, const int *key, const double *weight) {
    for (int i = 0; i < n; i++) // expect: reduction
        bin[key[i]] += weight[i];
}

APART void highest_per_key(int n, int *highest, const int *key, const int *value) {
    for (int i = 0; i < n; i++) // expect: reduction
        if (value[i] > highest[key[i]])
            highest[key[i]] = value[i];
}

APART void column_sums(int rows, int width, float *restrict sum, const float *restrict m) {
    for (int r = 0; r < rows; r++) // expect: reduction
        for (int c = 0; c < width; c++) // expect: parallel
            sum[c] += m[r * width + c];
}

APART long grand_total(int rows, int width, const int *m) {
    long total = 0;
    for (int r = 0; r < rows; r++) // expect: reduction
        for (int c = 0; c < width; c++) // expect: reduction
            total += m[r * width + c];
    return total;
}

// The outer loop looks at the sum after each row.
APART void cumulative_rows(int rows, int width, const int *m, int *so_far) {
    int total = 0;
    for (int r = 0; r < rows; r++) { // expect: serial
        for (int c = 0; c < width; c++) // expect: reduction
            total += m[r * width + c];
        so_far[r] = total;
    }
}

// The old count is used, as in a counting sort.
APART void rank_within_key(int n, int *count, const int *key, int *rank) {
    for (int i = 0; i < n; i++) // expect: serial
        rank[i] = count[key[i]]++;
}

APART void saturating_histogram(int n, int *bin, const int *key, const int *value) {
    for (int i = 0; i < n; i++) // expect: serial
        bin[key[i]] += bin[key[i]] < 500 ? value[i] : 1;
}

// The count of records depends on the order, though the maximum does not.
APART int count_records(int n, const int *a) {
    int best = 0, records = 0;
    for (int i = 0; i < n; i++) // expect: serial
        if (a[i] > best) {
            best = a[i];
            records++;
        }
    return records;
}

// The accumulator is one of the elements that are summed.
APART void sum_into_element(int n, int *sum, const int *a) {
    for (int i = 0; i < n; i++) // expect: serial
        *sum += a[i];
}

int main(void) {
    int n = opaque(2021), rows = opaque(43), width = opaque(47);
    double *x = random_doubles(n, 30), *bins = random_doubles(17, 1);
    int *a = random_ints(n, 100), *key = random_ints(n, 16), *table = random_ints(17, 1), *out = random_ints(n, 1);
    float *f = random_floats(n, 50), *sums = random_floats(width, 1);
    uint32_t *w = random_words(n, 1 << 20);
    struct totals totals = {0, 0};

    printf("%.3f %g\n", variance(n, x), largest_error(n, x, random_doubles(n, 90)));
    printf("%d %d %ld\n", spread(n, a), count_above(n, f, opaque(20)), remaining(n, a, opaque(5)));
    printf("%u %u\n", product_of_odd(n, w), parity_and_mask(n, w));
    printf("%d\n", absolute_differences(n, random_bytes(n, 255), random_bytes(n, 255)));
    into_fields(n, x, &totals);
    through_a_callee(n, a);
    printf("%ld %g %ld %ld\n", totals.count, totals.weight, global_total, grand_total(rows, width, a));
    weighted_histogram(n, bins, key, x);
    PRINT(bins, 17);
    column_sums(rows, width, sums, f);
    PRINT(sums, width);
    highest_per_key(n, table, key, a);
    rank_within_key(n, table, key, out);
    saturating_histogram(n, table, key, a);
    PRINT(table, 17);
    cumulative_rows(rows, width, a, out);
    PRINT(out, n);
    printf("%d\n", count_records(n, random_ints(n, 1000000)));
    sum_into_element(n, a + opaque(n / 2), a);
    PRINT(a, n);
}
