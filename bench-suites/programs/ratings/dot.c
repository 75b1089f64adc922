#include "ratings.h"

double dot(int count, const double *x, int x_step, const double *y, int y_step) {
    double sum = 0;
    for (int k = 0; k < count; k++)
        sum += x[k * x_step] * y[k * y_step];
    return sum;
}
