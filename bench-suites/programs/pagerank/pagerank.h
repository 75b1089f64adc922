#pragma once

// Compressed rows: those of row i are the entries from starts[i] up to starts[i + 1].
struct sparse {
    int rows;
    int *starts, *columns;
    double *values;
};

void spmv(const struct sparse *matrix, const double *x, double *y);
