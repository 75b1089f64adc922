// Storage that iterations reuse. Whether it can be private depends on what is read, inside the loop and after it.
#include "support.h"

enum { WIDTH = 96 };
static double window[WIDTH];
int line_buffer[WIDTH];
int last_seen;

APART int last_negative(int n, const int *a) {
    int found = -1;
    for (int i = 0; i < n; i++) // expect: serial or=reduction
        if (a[i] - 20 < 0)
            found = i;
    return found;
}

APART float last_loud_sample(int n, float *restrict out, const float *restrict in) {
    float loud = 0;
    for (int i = 0; i < n; i++) { // expect: serial
        out[i] = in[i] / 2;
        if (in[i] > 90)
            loud = in[i];
    }
    return loud;
}

APART void remember_in_global(int n, const int *a) {
    for (int i = 0; i < n; i++) // expect: serial
        if (a[i] % 7 == 0)
            last_seen = a[i];
}

APART void fill_gaps(int n, int *a) {
    int known = 0;
    for (int i = 0; i < n; i++) { // expect: serial
        if (a[i] > 50)
            known = a[i];
        a[i] = known;
    }
}

APART float always_assigned(int n, float *restrict out, const float *restrict in) {
    float square = 0;
    for (int i = 0; i < n; i++) { // expect: parallel
        square = in[i] * in[i];
        out[i] = square + 1;
    }
    return square;
}

APART void assigned_on_both_paths(int n, int *a) {
    int step;
    for (int i = 0; i < n; i++) { // expect: parallel
        if (a[i] & 1)
            step = 3 * a[i] + 1;
        else
            step = a[i] / 2;
        a[i] = step;
    }
}

APART int position_of_least(int n, const double *a) {
    int best = 0;
    for (int i = 1; i < n; i++) // expect: serial or=reduction
        if (a[i] < a[best])
            best = i;
    return best;
}

APART void flag_overflow(int n, int *restrict a, int *restrict overflowed) {
    for (int i = 0; i < n; i++) { // expect: serial or=reduction
        a[i] *= 3;
        if (a[i] > 400)
            *overflowed = 1;
    }
}

APART void latest_per_key(int n, int *latest, const int *key) {
    for (int i = 0; i < n; i++) // expect: serial
        latest[key[i]] = i;
}

APART void taper_rows(int rows, int width, double *m) {
    for (int r = 0; r < rows; r++) { // expect: parallel private=window
        for (int c = 0; c < width; c++) // expect: parallel
            window[c] = m[r * width + c] * (c + 1);
        for (int c = 1; c < width; c++) // expect: parallel
            m[r * width + c] = window[c] - window[c - 1];
    }
}

// Later rows are shorter, so the buffer ends with parts of many rows, and the caller prints it.
APART void shrinking_rows(int rows, int *m) {
    for (int r = 0; r < rows; r++) { // expect: serial
        for (int c = 0; c < rows - r; c++)
            line_buffer[c] = m[r * rows + c] * 3;
        for (int c = 0; c < rows - r; c++)
            m[r * rows + c] = line_buffer[rows - r - 1 - c] + 1;
    }
}

// One element of the buffer is left over from the row before.
APART void stale_element(int rows, int width, int *m) {
    int buffer[WIDTH + 1] = {0};
    for (int r = 0; r < rows; r++) { // expect: serial
        for (int c = 0; c < width; c++)
            buffer[c + r % 2] = m[r * width + c] * 5;
        for (int c = 0; c < width; c++)
            m[r * width + c] = buffer[c] + buffer[c + 1];
    }
}

APART void median_of_rows(int rows, int width, const int *m, int *median) {
    int sorted[WIDTH];
    for (int r = 0; r < rows; r++) { // expect: parallel private=sorted
        for (int c = 0; c < width; c++) { // expect: serial
            int at = c, value = m[r * width + c];
            while (at > 0 && sorted[at - 1] > value) { // expect: serial
                sorted[at] = sorted[at - 1];
                at--;
            }
            sorted[at] = value;
        }
        median[r] = sorted[width / 2];
    }
}

APART void distinct_per_row(int rows, int width, const int *m, int *distinct) {
    char *seen = malloc(opaque(101));
    for (int r = 0; r < rows; r++) { // expect: parallel
        memset(seen, 0, opaque(101));
        int count = 0;
        for (int c = 0; c < width; c++) { // expect: serial
            count += !seen[m[r * width + c]];
            seen[m[r * width + c]] = 1;
        }
        distinct[r] = count;
    }
    free(seen);
}

int main(void) {
    int n = opaque(1511), rows = opaque(41), width = opaque(WIDTH - 7);
    int *a = random_ints(n, 100), overflowed = 0;
    remember_in_global(n, a);
    printf("%d %d\n", last_negative(n, a), last_seen);
    int *latest = random_ints(101, 1);
    latest_per_key(n, latest, a);
    PRINT(latest, 101);
    fill_gaps(n, a);
    assigned_on_both_paths(n, a);
    flag_overflow(n, a, &overflowed);
    PRINT(a, n);

    float *in = random_floats(n, 100), *out = random_floats(n, 1);
    printf("%d %g\n", overflowed, last_loud_sample(n, out, in));
    printf("%g\n", always_assigned(n, in, out));
    PRINT(in, n);

    double *plane = random_doubles(rows * width, 1000);
    printf("%d\n", position_of_least(rows * width, plane));
    taper_rows(rows, width, plane);
    PRINT(plane, rows * width);

    int *m = random_ints(rows * width, 100);
    median_of_rows(rows, width, m, a);
    distinct_per_row(rows, width, m, a + rows);
    PRINT(a, 2 * rows);
    shrinking_rows(rows, m);
    PRINT(line_buffer, WIDTH);
    stale_element(rows, width, m);
    PRINT(m, rows * width);
}
