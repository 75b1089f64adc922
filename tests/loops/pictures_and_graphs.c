// Integer work: image filters, dynamic programming and sparse graphs.
#include "support.h"

typedef struct {
    int width, height;
    uint8_t *pixel;
} Image;

typedef struct {
    int nodes;
    int *first, *target;
} Graph;

static inline int least(int one, int other) {
    return one < other ? one : other;
}

APART void to_grey(int pixels, uint8_t *grey, const uint8_t *rgb) {
    for (int i = 0; i < pixels; i++) // expect: parallel
        grey[i] = (77 * rgb[3 * i] + 150 * rgb[3 * i + 1] + 29 * rgb[3 * i + 2]) >> 8;
}

// A store of a byte may alias anything, so the bounds are loaded again in each iteration.
APART void edges(Image *out, const Image *in) {
    for (int y = 1; y < in->height - 1; y++) // expect: parallel
        for (int x = 1; x < in->width - 1; x++) { // expect: parallel
            const uint8_t *at = in->pixel + y * in->width + x;
            out->pixel[y * out->width + x] = least(255, abs(at[1] - at[-1]) + abs(at[in->width] - at[-in->width]));
        }
}

APART void dither(int width, int height, int *level) {
    for (int y = 0; y < height - 1; y++) // expect: serial
        for (int x = 0; x < width - 1; x++) { // expect: serial
            int *at = level + y * width + x, error = *at - (*at > 127) * 255;
            *at -= error;
            at[1] += error / 2;
            at[width] += error / 2;
        }
}

APART void sum_along_rows(int width, int height, int *level) {
    for (int y = 0; y < height; y++) // expect: parallel
        for (int x = 1; x < width; x++) // expect: serial
            level[y * width + x] += level[y * width + x - 1];
}

APART int edit_distance(int n, const uint8_t *one, const uint8_t *other, int *cost) {
    for (int i = 1; i < n; i++) // expect: serial
        for (int j = 1; j < n; j++) { // expect: serial
            int replace = cost[(i - 1) * n + j - 1] + (one[i] != other[j]);
            cost[i * n + j] = least(replace, 1 + least(cost[(i - 1) * n + j], cost[i * n + j - 1]));
        }
    return cost[n * n - 1];
}

APART void cheapest_seam(int width, int height, int *cost) {
    for (int y = 1; y < height; y++) { // expect: serial
        const int *above = cost + (y - 1) * width;
        for (int x = 1; x < width - 1; x++) // expect: parallel
            cost[y * width + x] += least(above[x], least(above[x - 1], above[x + 1]));
    }
}

APART void count_ways(int coins, const int *coin, int total, uint32_t *ways) {
    for (int c = 0; c < coins; c++) // expect: serial
        for (int sum = coin[c]; sum <= total; sum++) // expect: serial
            ways[sum] += ways[sum - coin[c]];
}

APART void sieve(int limit, uint8_t *composite) {
    for (int p = 2; p * p < limit; p++) // expect: serial
        if (!composite[p])
            for (int multiple = p * p; multiple < limit; multiple += p) // expect: parallel
                composite[multiple] = 1;
}

APART void pull_ranks(const Graph *graph, double *next, const double *rank) {
    for (int node = 0; node < graph->nodes; node++) { // expect: parallel
        double sum = 0;
        for (int edge = graph->first[node]; edge < graph->first[node + 1]; edge++) // expect: reduction
            sum += rank[graph->target[edge]];
        next[node] = 1 + sum / 8;
    }
}

APART void push_ranks(const Graph *graph, double *next, const double *rank) {
    for (int node = 0; node < graph->nodes; node++) // expect: reduction
        for (int edge = graph->first[node]; edge < graph->first[node + 1]; edge++)
            next[graph->target[edge]] += rank[node];
}

APART void spread_labels(const Graph *graph, int *label) {
    for (int node = 0; node < graph->nodes; node++) // expect: serial
        for (int edge = graph->first[node]; edge < graph->first[node + 1]; edge++)
            label[node] = least(label[node], label[graph->target[edge]]);
}

APART int breadth_first(const Graph *graph, int *queue, int *depth) {
    int tail = 1;
    queue[0] = 0;
    depth[0] = 1;
    for (int head = 0; head < tail; head++) // expect: serial
        for (int edge = graph->first[queue[head]]; edge < graph->first[queue[head] + 1]; edge++) // expect: serial
            if (!depth[graph->target[edge]]) {
                depth[graph->target[edge]] = depth[queue[head]] + 1;
                queue[tail++] = graph->target[edge];
            }
    return tail;
}

APART int partitions(int n, int largest) {
    return n == 0 ? 1 : n < 0 || largest == 0 ? 0 : partitions(n - largest, largest) + partitions(n, largest - 1);
}

APART void tabulate_partitions(int n, int *table) {
    for (int i = 0; i < n; i++) // expect: parallel
        table[i] = partitions(i, i);
}

int main(void) {
    int width = opaque(83), height = opaque(31), pixels = width * height;
    Image grey = {width, height, random_bytes(pixels, 1)}, outline = {width, height, random_bytes(pixels, 1)};
    to_grey(pixels, grey.pixel, random_bytes(3 * pixels, 255));
    edges(&outline, &grey);
    PRINT(outline.pixel, pixels);

    int *level = random_ints(pixels, 255);
    dither(width, height, level);
    sum_along_rows(width, height, level);
    cheapest_seam(width, height, level);
    PRINT(level, pixels);
    printf("%d\n", edit_distance(height, random_bytes(height, 3), random_bytes(height, 3), random_ints(pixels, 2)));

    uint32_t *ways = random_words(501, 1);
    count_ways(opaque(6), random_ints(6, 40), opaque(500), ways);
    PRINT(ways, 501);
    uint8_t *composite = calloc(pixels, 1);
    sieve(pixels, composite);
    PRINT(composite, pixels);

    int nodes = opaque(300);
    Graph graph = {nodes, calloc(nodes + 1, sizeof(int)), random_ints(12 * nodes, nodes - 1)};
    for (int node = 0; node < nodes; node++) // expect: serial
        graph.first[node + 1] = graph.first[node] + 2 + draw(10);
    double *rank = random_doubles(nodes, 9), *next = random_doubles(nodes, 1);
    pull_ranks(&graph, next, rank);
    push_ranks(&graph, rank, next);
    PRINT(rank, nodes);
    int *label = random_permutation(nodes), *depth = calloc(nodes, sizeof *depth);
    spread_labels(&graph, label);
    PRINT(label, nodes);
    printf("%d\n", breadth_first(&graph, label, depth));
    tabulate_partitions(opaque(14), depth);
    PRINT(depth, nodes);
}
