#pragma once

// Adds the product of a and b to c. All are n by n, row after row.
void multiply(int n, const double *a, const double *b, double *c);
