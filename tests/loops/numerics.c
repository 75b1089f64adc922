// Numerical kernels as people write them: static functions that the compiler inlines, and sizes that it can see.
#include <math.h>

#include "support.h"

enum { N = 45, POINTS = 256, BODIES = 70 };

static double a[N][N], b[N][N], product[N][N], rhs[N], solution[N];
static double re[POINTS], im[POINTS];
static struct {
    double x, y, mass, ax, ay;
} body[BODIES];

static void multiply(void) {
    for (int i = 0; i < N; i++) // expect: parallel
        for (int j = 0; j < N; j++) { // expect: parallel
            double sum = 0;
            for (int k = 0; k < N; k++) // expect: reduction
                sum += a[i][k] * b[j][k];
            product[i][j] = sum + (i == j) * 1e5;
        }
}

static void cholesky(void) {
    for (int j = 0; j < N; j++) { // expect: serial
        for (int k = 0; k < j; k++) // expect: reduction
            product[j][j] -= product[j][k] * product[j][k];
        product[j][j] = sqrt(product[j][j]);
        for (int i = j + 1; i < N; i++) { // expect: parallel
            for (int k = 0; k < j; k++) // expect: reduction
                product[i][j] -= product[i][k] * product[j][k];
            product[i][j] /= product[j][j];
        }
    }
}

static void substitute(void) {
    for (int i = 0; i < N; i++) { // expect: serial
        double rest = rhs[i];
        for (int j = 0; j < i; j++) // expect: reduction
            rest -= product[i][j] * solution[j];
        solution[i] = rest / product[i][i];
    }
}

static void transpose_in_place(void) {
    for (int i = 0; i < N; i++) // expect: parallel
        for (int j = 0; j < i; j++) { // expect: parallel
            double kept = a[i][j];
            a[i][j] = a[j][i];
            a[j][i] = kept;
        }
}

static void sweep_down(void) {
    for (int i = 1; i < N; i++) // expect: serial
        for (int j = 0; j < N - 1; j++) // expect: parallel
            b[i][j] += 0.5 * b[i - 1][j + 1];
}

static void fourier(void) {
    for (int half = 1; half < POINTS; half *= 2) // expect: serial
        for (int start = 0; start < POINTS; start += 2 * half) // expect: parallel
            for (int k = 0; k < half; k++) { // expect: parallel
                double c = cos(M_PI * k / half), s = -sin(M_PI * k / half);
                int low = start + k, high = low + half;
                double x = c * re[high] - s * im[high], y = s * re[high] + c * im[high];
                re[high] = re[low] - x;
                im[high] = im[low] - y;
                re[low] += x;
                im[low] += y;
            }
}

static void simulate(int steps) {
    for (int step = 0; step < steps; step++) { // expect: serial
        for (int i = 0; i < BODIES; i++) { // expect: parallel
            double ax = 0, ay = 0;
            for (int j = 0; j < BODIES; j++) { // expect: reduction
                double dx = body[j].x - body[i].x, dy = body[j].y - body[i].y;
                double pull = body[j].mass / (dx * dx + dy * dy + 1);
                ax += pull * dx;
                ay += pull * dy;
            }
            body[i].ax = ax;
            body[i].ay = ay;
        }
        for (int i = 0; i < BODIES; i++) { // expect: parallel
            body[i].x += 0.01 * body[i].ax;
            body[i].y += 0.01 * body[i].ay;
        }
    }
}

int main(void) {
    memcpy(a, random_doubles(N * N, 9), sizeof a);
    memcpy(b, random_doubles(N * N, 9), sizeof b);
    memcpy(rhs, random_doubles(N, 9), sizeof rhs);
    memcpy(re, random_doubles(POINTS, 9), sizeof re);
    memcpy(body, random_doubles(5 * BODIES, 50), sizeof body);
    multiply();
    cholesky();
    substitute();
    transpose_in_place();
    sweep_down();
    fourier();
    simulate(opaque(4));
    PRINT(solution, N);
    PRINT(a, N);
    PRINT(b, N);
    PRINT(im, POINTS);
    PRINT(body, BODIES);
}
