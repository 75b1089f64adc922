// Strided accesses, which a vectoriser loads together with the gaps between them.
#include "support.h"

struct point {
    float x, y, z, mass;
};

APART void derives_a_field(int n, struct point *p) {
    for (int i = 0; i < n; i++) // expect: parallel
        p[i].mass = p[i].x * p[i].y;
}

APART void odd_from_even(int n, float *a) {
    for (int i = 0; i < n; i++) // expect: parallel
        a[2 * i + 1] = a[2 * i] * 3;
}

APART void odd_from_both_evens(int n, double *a) {
    for (int i = 0; i < n - 1; i++) // expect: parallel
        a[2 * i + 1] = a[2 * i] + a[2 * i + 2];
}

APART void every_third(int n, int *a) {
    for (int i = 0; i < n; i++) // expect: parallel
        a[3 * i] += 7;
}

APART void moves_fields(int n, struct point *p) {
    for (int i = 0; i < n; i++) { // expect: parallel
        p[i].x += p[i].z;
        p[i].y -= p[i].z;
    }
}

APART void field_from_the_next(int n, struct point *p) {
    for (int i = 0; i < n - 1; i++) // expect: serial
        p[i].x = p[i + 1].x * p[i].y;
}

APART void even_from_the_next_even(int n, float *a) {
    for (int i = 0; i < n - 1; i++) // expect: serial
        a[2 * i] = a[2 * i + 2] + a[2 * i + 1];
}

APART void field_from_the_next_ones_other(int n, struct point *p) {
    for (int i = 0; i < n - 1; i++) { // expect: serial
        p[i].x = p[i + 1].z + 1;
        p[i].z = p[i].y * 2;
    }
}

APART void field_from_far_ahead(int n, struct point *p) {
    for (int i = 0; i < n - 3; i++) // expect: serial
        p[i].mass = p[i + 3].mass + p[i].x;
}

APART void backwards(int n, double *a) {
    for (int i = n - 1; i > 0; i--) // expect: parallel
        a[2 * i] = a[2 * i - 1] * 3;
}

APART void backwards_from_the_next(int n, double *a) {
    for (int i = n - 1; i > 0; i--) // expect: serial
        a[2 * i] = a[2 * i - 2] * 3;
}

APART void green_from_red(int n, uint8_t *rgb) {
    for (int i = 0; i < n; i++) // expect: parallel
        rgb[3 * i + 1] = rgb[3 * i] ^ rgb[3 * i + 2];
}

APART void green_from_the_next(int n, uint8_t *rgb) {
    for (int i = 0; i < n - 1; i++) // expect: serial
        rgb[3 * i + 1] = rgb[3 * i] ^ rgb[3 * i + 4];
}

// Through two pointers, the text shows nothing.
APART void copies_a_field(int n, const struct point *from, struct point *to) {
    for (int i = 0; i < n; i++) // expect: serial
        to[i].y = from[i].y * from[i].z;
}

APART void copies_another_field(int n, const struct point *from, struct point *to) {
    for (int i = 0; i < n; i++) // expect: parallel
        to[i].y = from[i].x * from[i].z;
}

int main(void) {
    int n = opaque(500), *a = random_ints(3 * n, 9);
    float *f = random_floats(4 * n, 9);
    double *d = random_doubles(2 * n, 9);
    uint8_t *rgb = random_bytes(3 * n, 200);
    struct point *p = (struct point *)f;
    derives_a_field(n, p);
    odd_from_even(n, f);
    odd_from_both_evens(n, d);
    every_third(n, a);
    moves_fields(n, p);
    field_from_the_next(n, p);
    even_from_the_next_even(n, f);
    field_from_the_next_ones_other(n, p);
    field_from_far_ahead(n, p);
    backwards(n, d);
    backwards_from_the_next(n, d);
    green_from_red(n, rgb);
    green_from_the_next(n, rgb);
    copies_a_field(n - 40, p + 40, p);
    copies_another_field(n - 40, p + 40, p);
    PRINT(rgb, 3 * n), PRINT(f, 4 * n), PRINT(d, 2 * n), PRINT(a, 3 * n);
}
