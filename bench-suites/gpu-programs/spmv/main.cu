// Multiplies a vector again and again by a banded sparse matrix of doubles, whose rows differ in length.
#include "support.cuh"

#include "kernels.cuh"
#include "twin.cuh"

static const char USAGE[] = "ROWS STEPS SEED [twin]";

struct Matrix {
    std::vector<int> first{0}, column;
    std::vector<double> value;
};

// Each row sums to about 1, so the vector keeps its size.
static Matrix random_matrix(uint64_t *seed, int rows) {
    Matrix matrix;
    for (int row = 0; row < rows; row++) {
        const int length = 8 + random_below(seed, 72);
        for (int entry = 0, column = row; entry < length; entry++, column += 1 + random_below(seed, 3)) {
            matrix.column.push_back(column % rows);
            matrix.value.push_back(2 * random_unit(seed) / length);
        }
        matrix.first.push_back(matrix.column.size());
    }
    return matrix;
}

static std::vector<double> product(const Matrix &matrix, const std::vector<double> &x) {
    std::vector<double> y(x.size());
    for (size_t row = 0; row < x.size(); row++)
        for (int at = matrix.first[row]; at < matrix.first[row + 1]; at++)
            y[row] += matrix.value[at] * x[matrix.column[at]];
    return y;
}

int main(int argc, char **argv) {
    const int rows = argument(argc, argv, 1, USAGE), steps = argument(argc, argv, 2, USAGE);
    uint64_t seed = argument(argc, argv, 3, USAGE);

    const Matrix matrix = random_matrix(&seed, rows);
    std::vector<double> vector = random_reals<double>(&seed, rows);
    DeviceArray<int> first(matrix.first), column(matrix.column);
    DeviceArray<double> value(matrix.value), even(vector), odd(vector);
    for (int step = 0; step < steps; step++) {
        const DeviceArray<double> &x = step % 2 ? odd : even, &y = step % 2 ? even : odd;
        if (wants_twin(argc, argv))
            LAUNCH(multiply_by_warps, blocks_for(rows * LANES, THREADS), THREADS, rows, first, column, value, x, y);
        else
            LAUNCH(multiply, blocks_for(rows, THREADS), THREADS, rows, first, column, value, x, y);
        vector = product(matrix, vector);
    }
    return verdict("elements", (steps % 2 ? odd : even).read(), vector, 1e-12);
}
