// Accesses whose addresses come from memory, and some that only seem to.
#include <stdio.h>
#include <stdlib.h>

#define KERNEL __attribute__((noinline)) void

enum { N = 200, MOST_IN_ROW = 6 };
struct node { struct node *next; double weight; };
struct matrix { double *cells; int width; };
double x[N], y[N], values[N * MOST_IN_ROW], total;
int col[N * MOST_IN_ROW], start[N + 1];
long order[N];

KERNEL sparse(int n) {
    for (int i = 0; i < n; i++)
        for (int k = start[i]; k < start[i + 1]; k++)
            y[i] += values[k] * x[col[k]];
}

KERNEL scatter(int n) {
    for (int i = 0; i < n; i++)
        y[order[col[i]]] = x[i];
}

KERNEL by_rows(int n, double **rows) {
    for (int i = 0; i < n; i++)
        for (int j = 0; j < 8; j++)
            rows[i][j] = x[j] + i;
}

KERNEL list(struct node *at) {
    for (; at; at = at->next)
        total += at->weight;
}

KERNEL by_fields(int n, struct matrix *matrix) {
    for (int i = 0; i < n; i++)
        for (int j = 0; j < matrix->width; j++)
            matrix->cells[i * matrix->width + j] = x[i];
}

int main(int count, char **arguments) {
    int n = N + 1 - count;
    double **rows = malloc(n * sizeof *rows);
    struct node *head = 0;
    for (int i = 0; i < n; i++) {
        start[i + 1] = start[i] + 1 + rand() % MOST_IN_ROW;
        order[i] = rand() % n;
        x[i] = i;
        rows[i] = malloc((8 + rand() % 9) * sizeof **rows);
        struct node *node = malloc(sizeof *node);
        *node = (struct node){head, i};
        head = node;
    }
    for (int k = 0; k < start[n]; k++)
        col[k] = rand() % n, values[k] = k;
    sparse(n);
    scatter(n);
    by_rows(n, rows);
    list(head);
    by_fields(n, &(struct matrix){values, MOST_IN_ROW + 1 - count});
    printf("%g %g %g %g\n", y[3], rows[3][3], total, values[9]);
}
