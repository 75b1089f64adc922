// Accumulations that a debug build makes through calls, and near misses.
#include <algorithm>
#include <vector>

#include "support.h"

APART int largest(const std::vector<int> &a) {
    int most = 0;
    for (size_t i = 0; i < a.size(); i++) // expect: reduction
        most = std::max(most, a[i]);
    return most;
}

APART double least_gap(int n, const double *x, const double *y) {
    double least = 1e9;
    for (int i = 0; i < n; i++) // expect: reduction
        least = std::min(x[i] - y[i], least);
    return least;
}

APART void largest_by_class(const std::vector<int> &a, int *most) {
    for (size_t i = 0; i < a.size(); i++) { // expect: reduction
        int &own = most[i * i % 7];
        own = std::max(own, a[i]);
    }
}

APART void largest_so_far(const std::vector<int> &a, std::vector<int> &out) {
    int most = 0;
    for (size_t i = 0; i < a.size(); i++) { // expect: serial
        most = std::max(most, a[i]);
        out[i] = most;
    }
}

APART void largest_so_far_at_once(const std::vector<int> &a, std::vector<int> &out) {
    int most = 0;
    for (size_t i = 0; i < a.size(); i++) // expect: serial
        out[i] = most = std::max(most, a[i]);
}

APART int clamps_in_turn(const std::vector<int> &a) {
    int level = 0;
    for (size_t i = 0; i + 1 < a.size(); i++) { // expect: serial
        level = std::max(level, a[i]);
        level = std::min(level, a[i + 1]);
    }
    return level;
}

APART int longest_stretch(const std::vector<int> &a) {
    int stretch = 0;
    for (size_t i = 0; i < a.size(); i++) // expect: serial
        stretch = std::max(stretch + a[i] - 50, 0);
    return stretch;
}

APART void largest_of_two(std::vector<int> &a, int *most) {
    for (size_t i = 1; i < a.size(); i++) // expect: serial
        most[i] = std::max(most[i], most[i - 1]);
}

APART void histogram(const std::vector<int> &a, std::vector<int> &bins) {
    for (size_t i = 0; i < a.size(); i++) // expect: reduction
        bins[a[i] % 8] += a[i];
}

APART void weighted_histogram(const std::vector<int> &a, const std::vector<double> &w, std::vector<double> &bins) {
    for (size_t i = 0; i < a.size(); i++) // expect: reduction
        bins[a[i] % 8] += w[i] * w[i];
}

APART void counts(const std::vector<int> &a, std::vector<int> &bins) {
    for (size_t i = 0; i < a.size(); i++) // expect: reduction
        bins[a[i] % 8]++;
}

APART void row_sum(const std::vector<double> &w, std::vector<double> &sums) {
    for (size_t i = 0; i < w.size(); i++) // expect: reduction
        sums[2] += w[i];
}

APART void shifted_sum(const std::vector<double> &w, std::vector<double> &sums) {
    for (size_t i = 0; i < w.size(); i++) // expect: serial
        sums[i % 8] += sums[(i + 1) % 8] > w[i];
}

int main() {
    int n = opaque(500), most[7] = {}, *p = random_ints(n, 100);
    double *x = random_doubles(n, 50), *y = random_doubles(n, 50);
    std::vector<int> a(p, p + n), out(n), bins(8);
    std::vector<double> w(x, x + n), sums(8);
    printf("%d %g %d %d\n", largest(a), least_gap(n, x, y), clamps_in_turn(a), longest_stretch(a));
    largest_by_class(a, most);
    largest_so_far(a, out);
    largest_so_far_at_once(a, out);
    largest_of_two(a, p);
    histogram(a, bins);
    weighted_histogram(a, w, sums);
    counts(a, bins);
    row_sum(w, sums);
    shifted_sum(w, sums);
    PRINT(most, 7), PRINT(out.data(), n), PRINT(p, n), PRINT(bins.data(), 8), PRINT(sums.data(), 8);
}
