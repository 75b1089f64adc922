// Loops whose verdict is not in their text: it depends on where the pointers and indices lead.
#include "support.h"

struct particle {
    float position, velocity;
    char alive, colour;
};

struct queue {
    int length;
    int *item;
};

APART void blend_apart(int n, float *out, const float *a, const float *b) {
    for (int i = 0; i < n; i++) // expect: parallel
        out[i] = a[i] + 2 * b[i];
}

APART void blend_in_place(int n, float *out, const float *a, const float *b) {
    for (int i = 0; i < n; i++) // expect: parallel
        out[i] = a[i] + 3 * b[i];
}

// One short call among many long ones overlaps.
APART void blend_once_shifted(int n, float *out, const float *a, const float *b) {
    for (int i = 0; i < n; i++) // expect: serial
        out[i] = a[i] + 4 * b[i];
}

// The compiler's own test for overlap lets this one take the vector path.
APART void blend_far_behind(int n, float *out, const float *a, const float *b) {
    for (int i = 0; i < n; i++) // expect: serial
        out[i] = a[i] + 5 * b[i];
}

APART void widen_in_place(int n, uint32_t *wide, const uint8_t *narrow) {
    for (int i = n - 1; i >= 0; i--) // expect: serial
        wide[i] = narrow[i];
}

APART void scatter_distinct(int n, int *out, const int *to, const int *in) {
    for (int i = 0; i < n; i++) // expect: parallel
        out[to[i]] = in[i] + 1;
}

APART void scatter_one_clash(int n, int *out, const int *to, const int *in) {
    for (int i = 0; i < n; i++) // expect: serial
        out[to[i]] = in[i] + 2;
}

APART void gather(int n, int *restrict out, const int *restrict from, const int *restrict in) {
    for (int i = 0; i < n; i++) // expect: parallel
        out[i] = in[from[i]] * 3;
}

APART void gather_in_place(int n, int *a, const int *from) {
    for (int i = 0; i < n; i++) // expect: serial
        a[i] = a[from[i]] + 1;
}

APART void distinct_rows(int rows, int width, double **row) {
    for (int r = 0; r < rows; r++) // expect: parallel
        for (int c = 0; c < width; c++) // expect: parallel
            row[r][c] = row[r][c] * 2 + r;
}

APART void one_row_twice(int rows, int width, double **row) {
    for (int r = 0; r < rows; r++) // expect: serial
        for (int c = 0; c < width; c++) // expect: parallel
            row[r][c] = row[r][c] * 3 + r;
}

// Each row is one element longer than the distance between rows.
APART void rows_spill_over(int rows, int width, int pitch, double *m) {
    for (int r = 0; r < rows; r++) // expect: serial
        for (int c = 0; c < width; c++) // expect: parallel
            m[r * pitch + c] = m[r * pitch + c] / 2 + r;
}

// It reads fields of its neighbour, but none that the loop writes.
APART void follow_neighbour(int n, struct particle *p) {
    for (int i = 1; i < n; i++) { // expect: parallel
        p[i].position += p[i - 1].velocity;
        p[i].colour = p[i - 1].alive + 1;
    }
}

// Eight iterations share each byte.
APART void pack_bits(int n, uint8_t *bits, const int *flag) {
    for (int i = 0; i < n; i++) // expect: reduction or=serial
        bits[i / 8] |= (flag[i] & 1) << i % 8;
}

APART void enqueue_large(int n, struct queue *queue, const int *a) {
    for (int i = 0; i < n; i++) // expect: serial
        if (a[i] > 500)
            queue->item[queue->length++] = a[i];
}

APART void into_ring(int n, int *ring, int size, const int *a) {
    for (int i = 0; i < n; i++) // expect: serial
        ring[i % size] = a[i];
}

int main(void) {
    int n = opaque(1100), rows = opaque(20), width = opaque(37);
    float *a = random_floats(n, 9), *b = random_floats(n, 9), *out = random_floats(n + 200, 9);
    blend_apart(n, out, a, b);
    blend_in_place(n, out, out + opaque(0), b);
    blend_once_shifted(n, a, out, b);
    blend_once_shifted(opaque(3), a + 1, a, b);
    blend_once_shifted(n, out, a, b);
    blend_far_behind(n, out + opaque(200), out, b);
    PRINT(out, n + 200);

    uint32_t *wide = random_words(n, 1 << 30);
    widen_in_place(n, wide, (uint8_t *)wide + opaque(0));
    PRINT(wide, n);

    int *order = random_permutation(n), *in = random_ints(n, 1000), *moved = random_ints(n, 1);
    scatter_distinct(n, moved, order, in);
    gather(n, in, order, moved);
    gather_in_place(n, in, order);
    order[401] = order[400];
    scatter_one_clash(n, moved, order, in);
    PRINT(moved, n);

    double *m = random_doubles(rows * width, 9), **row = calloc(rows, sizeof *row);
    for (int r = 0; r < rows; r++) // expect: parallel
        row[r] = m + (rows - 1 - r) * width;
    distinct_rows(rows, width, row);
    row[17] = row[2];
    one_row_twice(rows, width, row);
    rows_spill_over(rows, width, opaque(width - 1), m);
    PRINT(m, rows * width);

    struct particle *particles = calloc(n, sizeof *particles);
    for (int i = 0; i < n; i++) { // expect: parallel
        particles[i].velocity = a[i];
        particles[i].alive = in[i] & 1;
    }
    follow_neighbour(n, particles);
    PRINT(particles, n);

    uint8_t *bits = calloc(n, 1);
    pack_bits(n, bits, in);
    PRINT(bits, n);
    struct queue queue = {0, moved};
    enqueue_large(n, &queue, in);
    into_ring(n, moved, opaque(64), in);
    PRINT(moved, queue.length);
}
