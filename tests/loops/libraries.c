// Loops that call the C library or the kernel, where the state, if there is any, is out of sight.
#include <ctype.h>
#include <math.h>
#include <unistd.h>

#include "support.h"

enum { NAME = 24 };

APART void jitter(int n, double *x) {
    for (int i = 0; i < n; i++) // expect: serial
        x[i] += drand48();
}

APART void one_shared_seed(int n, int *a) {
    unsigned seed = 7;
    for (int i = 0; i < n; i++) // expect: serial
        a[i] = rand_r(&seed) % 1000;
}

APART void a_seed_each(int n, int *a) {
    for (int i = 0; i < n; i++) { // expect: parallel
        unsigned seed = i;
        a[i] += rand_r(&seed) % 1000;
    }
}

APART void field_lengths(int n, char *line, int *length) {
    length[0] = strlen(strtok(line, ","));
    for (int i = 1; i < n; i++) // expect: serial
        length[i] = strlen(strtok(NULL, ","));
}

APART void make_names(int n, char (*name)[NAME], const int *id) {
    for (int i = 0; i < n; i++) // expect: parallel
        snprintf(name[i], NAME, "%d", id[i]);
}

APART void parse_names(int n, char (*name)[NAME], int *id) {
    for (int i = 0; i < n; i++) // expect: parallel
        id[i] = strtol(name[i], NULL, 10) + 1;
}

APART size_t total_length(int n, char (*name)[NAME]) {
    size_t total = 0;
    for (int i = 0; i < n; i++) // expect: reduction
        total += strlen(name[i]);
    return total;
}

APART void join_names(int n, char *line, char (*name)[NAME]) {
    for (int i = 0; i < n; i++) // expect: serial
        strcat(strcat(line, name[i]), ",");
}

static int ascending(const void *one, const void *other) {
    return *(const int *)one - *(const int *)other;
}

APART void sort_rows(int rows, int width, int *m) {
    for (int r = 0; r < rows; r++) // expect: parallel
        qsort(m + r * width, width, sizeof *m, ascending);
}

APART void sort_overlapping_windows(int rows, int width, int *m) {
    for (int r = 0; r < rows - 1; r++) // expect: serial
        qsort(m + r * width, width + 3, sizeof *m, ascending);
}

APART void waves(int n, double *x) {
    for (int i = 0; i < n; i++) // expect: parallel
        x[i] = sin(x[i]) * cos(x[i]) + pow(x[i], 1.5) + log(x[i] + 1);
}

APART void lower_case(int n, uint8_t *text) {
    for (int i = 0; i < n; i++) // expect: parallel
        text[i] = tolower(text[i]);
}

APART void paint_rows(int rows, int width, uint8_t *image) {
    for (int r = 0; r < rows; r++) // expect: parallel
        memset(image + r * width, r, width - 1);
}

APART void scroll(int rows, int width, uint8_t *image) {
    for (int r = 0; r < rows - 1; r++) // expect: serial
        memmove(image + r * width, image + (r + 1) * width, width - 1);
}

APART int next_ticket(void) {
    static int issued;
    return ++issued * 7 % 1001;
}

APART void hand_out_tickets(int n, int *ticket) {
    for (int i = 0; i < n; i++) // expect: serial
        ticket[i] = next_ticket();
}

APART void duplicate_names(int n, char **copy, char (*name)[NAME]) {
    for (int i = 0; i < n; i++) // expect: parallel
        copy[i] = strdup(name[i]);
}

// No memory of the program links these iterations: the order is kept by the kernel.
APART void through_a_pipe(int n, const uint8_t *in, uint8_t *out) {
    int ends[2];
    if (pipe(ends))
        abort();
    int moved = 0;
    for (int i = 0; i < n; i++) // expect: serial
        moved += write(ends[1], in + i, 1);
    for (int i = 0; i < n; i++) // expect: serial
        moved += read(ends[0], out + i, 1);
    printf("%d\n", moved);
}

APART void print_letters(int n, const uint8_t *a) {
    for (int i = 0; i < n; i++) // expect: serial
        putchar('a' + a[i] % 26);
}

int main(void) {
    int n = opaque(300), rows = opaque(15), width = opaque(20);
    double *x = random_doubles(n, 20);
    jitter(n, x);
    waves(n, x);
    PRINT(x, n);

    int *a = random_ints(n, 1);
    one_shared_seed(n, a);
    a_seed_each(n, a);
    sort_rows(rows, width, a);
    sort_overlapping_windows(rows, width, a);

    char(*names)[NAME] = calloc(n, NAME), *line = calloc(n, NAME), **copies = calloc(n, sizeof *copies);
    make_names(n, names, a);
    parse_names(n, names, a);
    PRINT(a, n);
    duplicate_names(n, copies, names);
    printf("%zu %s\n", total_length(n, names), copies[9]);
    join_names(n, line, names);
    field_lengths(n, line, a);
    PRINT(a, n);
    hand_out_tickets(n, a);
    PRINT(a, n);

    uint8_t *image = random_bytes(n, 127), *received = random_bytes(n, 1);
    lower_case(n, image);
    through_a_pipe(n, image, received);
    print_letters(n, received);
    paint_rows(rows, width, image);
    scroll(rows, width, image);
    PRINT(image, n);
}
