// Values that only the compiler carries from one iteration to the next, and near misses.
#include <float.h>
#include <math.h>

#include "support.h"

static inline int nearest(float point, const float *centres, int count) {
    int best;
    float least = FLT_MAX;
    for (int k = 0; k < count; k++) {
        float gap = (point - centres[k]) * (point - centres[k]);
        if (gap < least) {
            least = gap;
            best = k;
        }
    }
    return best;
}

// The register of a variable without a first value keeps what the iteration before left in it.
APART void classify(int n, const float *points, const float *centres, int count, int *classes) {
    int i, class;
    for (i = 0; i < n; i++) { // expect: parallel
        class = nearest(points[i], centres, count);
        classes[i] = class;
    }
}

APART void last_match(int n, const int *a, const int *keys, int count, int *where) {
    for (int i = 0; i < n; i++) { // expect: parallel
        int found;
        for (int k = 0; k < count; k++)
            if (keys[k] <= a[i])
                found = k;
        where[i] = found;
    }
}

APART void last_match_or_the_one_before(int n, const int *a, const int *keys, int count, int *where) {
    int found;
    for (int i = 0; i < n; i++) { // expect: serial
        for (int k = 0; k < count; k++)
            if (keys[k] == a[i])
                found = k;
        where[i] = found;
    }
}

APART void last_match_through_a_copy(int n, const int *a, const int *keys, int count, int *where) {
    int before;
    for (int i = 0; i < n; i++) { // expect: serial
        int found;
        found = before;
        for (int k = 0; k < count; k++)
            if (keys[k] == a[i])
                found = k;
        where[i] = found;
        before = found;
    }
}

// The rows are rings. gcc gives `left` the value that `here` had one iteration earlier.
APART void smooth(int width, int height, const float *in, float *out) {
    int here, left, right, x, y;
    for (y = 0; y < height; y++) // expect: parallel
        for (x = 0; x < width; x++) { // expect: parallel
            here = x + y * width;
            left = x == 0 ? here + width - 1 : here - 1;
            right = x == width - 1 ? here - x : here + 1;
            out[here] = in[here] * 4 + in[right] + in[left];
        }
}

APART void marks_of_the_last_peak(int n, const int *a, int *out) {
    int peak = 0, shown;
    for (int i = 0; i < n; i++) { // expect: serial
        shown = peak;
        out[i] = shown;
        if (a[i] > 5)
            peak = i;
    }
}

// For a negative number the library is called, after which clang loads its constants again.
APART void roots(int n, const float *in, float *out) {
    for (int i = 0; i < n; i++) // expect: parallel
        out[i] = in[i] * 5 + sqrtf(in[n - 1 - i]);
}

// Unrolled, the call parts an iteration's load from its store.
APART void roots_in_place(int n, float *a) {
    for (int i = 0; i < n; i++) // expect: parallel
        a[i] = sqrtf(a[i]);
}

APART void roots_of_the_next(int n, const float *from, float *to) {
    for (int i = 0; i < n; i++) // expect: serial
        to[i] = sqrtf(from[i]);
}

struct settings {
    int scale, offset, round;
    const double *table;
    long spare[40];
    float gain, bias;
};

__attribute__((noipa, noinline)) double weigh(struct settings settings, int value) {
    return settings.table[value] * settings.gain + settings.scale * value + settings.offset + settings.bias;
}

// gcc keeps some fields in registers, and puts them back before each copy.
APART void passes_a_struct(int n, const int *a, const double *table, double *out) {
    struct settings settings;
    settings.table = table;
    settings.scale = 3;
    settings.offset = settings.scale * n;
    settings.gain = settings.offset * settings.scale;
    settings.bias = settings.gain / settings.offset;
    for (settings.round = 0; settings.round < settings.offset / settings.gain + settings.bias; settings.round++) {
        PRINT(settings.table, settings.round);
        for (int i = 0; i < n; i++) // expect: parallel
            out[i] += weigh(settings, a[i]);
    }
}

int main(void) {
    int n = opaque(500), count = opaque(6);
    float *f = random_floats(n, 9), *g = random_floats(n, 9);
    int *a = random_ints(n, 9), *b = random_ints(n, 9), keys[6] = {a[0], 1, 2, 3, 4, 5};
    double *d = random_doubles(n, 9), *e = random_doubles(n, 9);
    classify(n, f, g, count, b), PRINT(b, n);
    last_match(n, a, keys, count, b), PRINT(b, n);
    last_match_or_the_one_before(n, a, keys, count, b), PRINT(b, n);
    last_match_through_a_copy(n, a, keys, count, b), PRINT(b, n);
    smooth(n / 10, count, f, g), PRINT(g, n);
    marks_of_the_last_peak(n, a, b), PRINT(b, n);
    roots(n, f, g), roots_in_place(n, g), roots_of_the_next(n - 1, g + 1, g), PRINT(g, n);
    passes_a_struct(n, a, d, e), PRINT(e, n);
}
