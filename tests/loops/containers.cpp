// The standard containers. Without optimisation every iterator step and subscript is a call.
#include <list>
#include <map>
#include <numeric>
#include <string>
#include <unordered_map>
#include <vector>

#include "support.h"

using Row = std::vector<double>;
using Matrix = std::vector<Row>;

APART void scale(Row &values, double factor) {
    for (double &value : values) // expect: parallel
        value *= factor;
}

APART void add_to(Row &y, const Row &x) {
    for (std::size_t i = 0; i < y.size(); ++i) // expect: parallel
        y[i] += x[i];
}

APART void negate(std::vector<int> &values) {
    for (auto it = values.begin(); it != values.end(); ++it) // expect: parallel
        *it = 50 - *it;
}

APART void checked_squares(std::vector<int> &out, const std::vector<int> &in) {
    for (std::size_t i = 0; i < in.size(); ++i) // expect: parallel or=serial
        out.at(i) = in.at(i) * in.at(i);
}

APART long total(const std::vector<int> &values) {
    long sum = 0;
    for (int value : values) // expect: reduction
        sum += value;
    return sum;
}

APART void accumulate_in_place(Row &values) {
    double so_far = 0;
    for (double &value : values) // expect: serial
        value = so_far += value;
}

APART void smear_backwards(Row &values) {
    for (auto it = values.rbegin() + 1; it != values.rend(); ++it) // expect: serial
        *it += *(it - 1) / 2;
}

APART std::vector<int> doubled(const std::vector<int> &values) {
    std::vector<int> result;
    for (int value : values) // expect: serial
        result.push_back(2 * value);
    return result;
}

APART Row times(const Matrix &m, const Row &x) {
    Row y(m.size());
    for (std::size_t i = 0; i < m.size(); ++i) // expect: parallel
        for (std::size_t j = 0; j < x.size(); ++j) // expect: reduction
            y[i] += m[i][j] * x[j];
    return y;
}

APART void mirror_rows(Matrix &m) {
    for (Row &row : m) { // expect: parallel
        const Row copy = row;
        for (std::size_t j = 0; j < row.size(); ++j) // expect: parallel
            row[j] += copy[row.size() - 1 - j];
    }
}

APART void eliminate(Matrix &m) {
    const std::size_t n = m.size();
    for (std::size_t k = 0; k < n; ++k) // expect: serial
        for (std::size_t i = k + 1; i < n; ++i) { // expect: parallel
            const double factor = m[i][k] / (m[k][k] + 1000);
            for (std::size_t j = k; j < n; ++j) // expect: parallel
                m[i][j] -= factor * m[k][j];
        }
}

APART std::vector<int> letter_counts(const std::string &text) {
    std::vector<int> counts(26);
    for (char letter : text) // expect: reduction
        ++counts[letter - 'a'];
    return counts;
}

APART std::string spell(const std::vector<int> &values) {
    std::string text;
    for (int value : values) // expect: serial
        text += static_cast<char>('a' + value % 26);
    return text;
}

APART std::map<int, int> tally(const std::vector<int> &values) {
    std::map<int, int> counts;
    for (int value : values) // expect: serial
        ++counts[value];
    return counts;
}

APART void look_up(std::vector<int> &keys, const std::unordered_map<int, int> &table) {
    for (int &key : keys) // expect: parallel
        key = table.find(key)->second;
}

APART void increment(std::list<int> &values) {
    for (int &value : values) // expect: serial
        ++value;
}

// Neighbouring elements share a word.
APART void mark_even(std::vector<bool> &even, const std::vector<int> &values) {
    for (std::size_t i = 0; i < values.size(); ++i) // expect: serial
        even[i] = values[i] % 2 == 0;
}

template <typename T> static std::vector<T> random_vector(int count, int most) {
    int *values = random_ints(count, most);
    return std::vector<T>(values, values + count);
}

int main() {
    const int n = opaque(517), side = opaque(27);
    Row x = random_vector<double>(n, 9);
    scale(x, opaque(3));
    add_to(x, random_vector<double>(n, 9));
    accumulate_in_place(x);
    smear_backwards(x);
    PRINT(x.data(), n);

    Matrix m(side);
    for (Row &row : m) // expect: serial
        row = random_vector<double>(side, 9);
    mirror_rows(m);
    eliminate(m);
    PRINT(times(m, random_vector<double>(side, 9)).data(), side);

    std::vector<int> values = random_vector<int>(n, 100), squares(n);
    negate(values);
    checked_squares(squares, values);
    PRINT(doubled(squares).data(), n);
    const std::string text = spell(squares);
    PRINT(text.data(), n);
    PRINT(letter_counts(text).data(), 26);
    const std::map<int, int> counts = tally(values);
    look_up(values, {counts.begin(), counts.end()});
    std::list<int> chain(values.begin(), values.end());
    increment(chain);
    std::vector<bool> even(n);
    mark_even(even, values);
    printf("%ld %d %d\n", total(values), chain.back(), std::accumulate(even.begin(), even.end(), 0));
}
