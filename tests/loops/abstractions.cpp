// Templates, lambdas, operators, algorithms, virtual calls and exceptions between a loop and its memory.
#include <algorithm>
#include <complex>
#include <functional>
#include <memory>
#include <numeric>
#include <random>
#include <sstream>
#include <stdexcept>
#include <vector>

#include "support.h"

template <typename T> class Grid {
  public:
    Grid(int rows, int columns) : rows(rows), columns(columns), cells(rows * columns) {}
    T &operator()(int r, int c) { return cells[r * columns + c]; }
    const T &operator()(int r, int c) const { return cells[r * columns + c]; }
    const int rows, columns;
    std::vector<T> cells;
};

struct Vec3 {
    double x, y, z;
    Vec3 &operator+=(const Vec3 &other) { return x += other.x, y += other.y, z += other.z, *this; }
    Vec3 operator*(double factor) const { return {x * factor, y * factor, z * factor}; }
};

struct Shape {
    virtual ~Shape() = default;
    virtual double area() const = 0;
};

struct Square : Shape {
    explicit Square(double side) : side(side) {}
    double area() const override { return side * side; }
    double side;
};

struct Strip : Shape {
    explicit Strip(double length) : length(length) {}
    double area() const override { return 2 * length; }
    double length;
};

template <typename T> APART void blur(Grid<T> &out, const Grid<T> &in) {
    for (int r = 1; r < in.rows - 1; ++r) // expect: parallel
        for (int c = 1; c < in.columns - 1; ++c) // expect: parallel
            out(r, c) = in(r - 1, c) + in(r + 1, c) + in(r, c - 1) + in(r, c + 1);
}

template <typename T> APART void relax(Grid<T> &grid) {
    for (int r = 1; r < grid.rows; ++r) // expect: serial
        for (int c = 1; c < grid.columns; ++c) // expect: serial
            grid(r, c) = (grid(r - 1, c) + grid(r, c - 1)) / 2;
}

template <typename Body> APART void each_index(int n, Body body) {
    for (int i = 0; i < n; ++i) // expect: parallel
        body(i);
}

template <typename Generator> APART void fill_from(std::vector<int> &values, Generator next) {
    for (int &value : values) // expect: serial
        value = next();
}

APART void apply_to_each(std::vector<int> &values, const std::function<int(int)> &change) {
    for (int &value : values) // expect: parallel
        value = change(value);
}

APART void apply_with_memory(std::vector<int> &values, const std::function<int(int)> &change) {
    for (int &value : values) // expect: serial
        value = change(value);
}

APART int largest(const std::vector<int> &values) {
    int best = 0;
    for (int value : values) // expect: reduction
        best = std::max(best, value);
    return best;
}

APART void advance(std::vector<Vec3> &position, const std::vector<Vec3> &velocity) {
    for (std::size_t i = 0; i < position.size(); ++i) // expect: parallel
        position[i] += velocity[i] * 0.5;
}

APART Vec3 centre(const std::vector<Vec3> &position) {
    Vec3 sum{0, 0, 0};
    for (const Vec3 &point : position) // expect: reduction
        sum += point;
    return sum * (1.0 / position.size());
}

APART void rotate_more_and_more(std::vector<std::complex<double>> &samples) {
    std::complex<double> phase = 1, step(0.6, 0.8);
    for (auto &sample : samples) { // expect: serial
        sample *= phase;
        phase *= step;
    }
}

APART double total_area(const std::vector<std::unique_ptr<Shape>> &shapes) {
    double total = 0;
    for (const auto &shape : shapes) // expect: reduction
        total += shape->area();
    return total;
}

APART void sort_and_sum_rows(Grid<int> &grid, std::vector<int> &sums) {
    for (int r = 0; r < grid.rows; ++r) { // expect: parallel
        int *row = &grid(r, 0);
        std::sort(row, row + grid.columns, [](int one, int other) { return one > other; });
        sums[r] = std::accumulate(row, row + grid.columns / 2, 0);
    }
}

APART void add_row_above(Grid<int> &grid) {
    for (int r = 1; r < grid.rows; ++r) // expect: serial
        std::transform(&grid(r, 0), &grid(r, 0) + grid.columns, &grid(r - 1, 0), &grid(r, 0), std::plus<>());
}

APART void sample(std::vector<int> &values, std::mt19937 &engine) {
    for (int &value : values) // expect: serial
        value = engine() % 1000;
}

APART std::string listed(const std::vector<int> &values) {
    std::ostringstream text;
    for (int value : values) // expect: serial
        text << value << ' ';
    return text.str();
}

APART int validated(int value) {
    if (value < 0)
        throw std::domain_error("negative");
    return value + 1;
}

APART void validate_all(std::vector<int> &values) {
    for (int &value : values) // expect: serial or=unknown
        value = validated(value);
}

int main() {
    const int n = opaque(403), rows = opaque(19), columns = opaque(41);
    std::mt19937 engine(1);
    Grid<int> levels(rows, columns);
    Grid<float> field(rows, columns), blurred(rows, columns);
    sample(levels.cells, engine);
    each_index(rows * columns, [&](int i) { field.cells[i] = levels.cells[i] * 0.5f; });
    blur(blurred, field);
    relax(blurred);
    PRINT(blurred.cells.data(), rows * columns);
    PRINT(field.cells.data(), rows * columns);

    std::vector<int> values(n);
    fill_from(values, [state = 1u]() mutable { return (state = state * 75 % 65537) % 1000; });
    apply_to_each(values, [n](int value) { return value + n; });
    apply_with_memory(values, [last = 0](int value) mutable { return last = (last + value) % 999; });
    add_row_above(levels);
    sort_and_sum_rows(levels, values);
    values[300] = -1;
    try {
        validate_all(values);
    } catch (const std::domain_error &error) {
        printf("%s %d %s\n", error.what(), largest(values), listed(values).c_str());
    }

    std::vector<Vec3> position(n, Vec3{1, 2, 3}), velocity(n, Vec3{2, 4, 8});
    advance(position, velocity);
    const Vec3 middle = centre(position);
    std::vector<std::complex<double>> samples(values.begin(), values.end());
    rotate_more_and_more(samples);
    PRINT(samples.data(), n);

    std::vector<std::unique_ptr<Shape>> shapes(n);
    for (int i = 0; i < n; ++i) // expect: parallel
        shapes[i].reset(i % 3 ? static_cast<Shape *>(new Square(i)) : new Strip(i));
    printf("%g %g\n", middle.x + middle.y + middle.z, total_area(shapes));
}
