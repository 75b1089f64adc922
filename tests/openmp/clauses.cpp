// Labelled as clauses.c is.
#include <cstdio>
#include <vector>

#define KERNEL __attribute__((noinline))

template <typename Number> KERNEL Number dot(const Number *x, const Number *y, int n) {
    Number sum = 0;
    for (int i = 0; i < n; ++i) // threads: reduction(+:sum)
        sum += x[i] * y[i];
    return sum;
}

struct Field {
    std::vector<double> values;

    KERNEL void scale(double factor, double &latest) {
        double *data = values.data();
        int n = values.size();
        for (int i = 0; i < n; i++) { // threads: lastprivate(latest)
            latest = data[i] * factor;
            data[i] = latest + 1;
        }
    }

    KERNEL void reverse_rows(int n) {
        std::vector<double> row(n);
        double *data = values.data(), *copy = row.data();
        for (int i = 0; i < n; i++) { // note: allocate the memory behind `copy`
            for (int j = 0; j < n; j++) copy[j] = data[i * n + j] + 1;
            for (int j = 0; j < n; j++) data[i * n + j] = copy[n - 1 - j] * 2;
        }
    }
};

KERNEL void with_containers(std::vector<double> &values, int n) {
    std::vector<double> row(n);
    for (int i = 0; i < n; i++) { // threads: private(row)
        for (int j = 0; j < n; j++) row[j] = values[i * n + j] + 1;
        for (int j = 0; j < n; j++) values[i * n + j] = row[n - 1 - j] * 2;
    }
    for (double &value : values) // threads: parallel for
        value += 3;
}

int main(int argc, char **) {
    const int n = 39 + argc;
    Field field;
    field.values.resize(n * n);
    auto fill = [](double *data, int count) KERNEL {
        double t;
        for (int i = 0; i < count; i++) { // threads: private(t)
            t = i % 13;
            data[i] = t * t;
        }
    };
    fill(field.values.data(), n * n);
    double last = 0;
    field.scale(2, last);
    field.reverse_rows(n);
    with_containers(field.values, n);
    std::printf("%.1f %.1f\n", last, dot(field.values.data(), field.values.data() + n, n * (n - 1)));
}
