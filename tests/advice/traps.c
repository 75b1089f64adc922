// Column-wise nests whose text a careless rewriting would break. Whatever is advised must keep the results.
#include <stddef.h>
#include <stdio.h>

#define KERNEL __attribute__((noinline))
#define SIDE 512
#define LAST SIDE - 1
#define AT(dy, dx) grid[y + dy][x + dx]

static unsigned grid[SIDE][SIDE], sums[SIDE], tickets, bias = 3;
static volatile int side = SIDE;
static int row, column;

// Skewed bounds go below zero, and the macro needs the old counters.
KERNEL void unsigned_sweep(size_t n) {
  for (size_t y = 1; y < n - 1; y++)  // advice: skew
    for (size_t x = 1; x < LAST; x++) {
      unsigned mixed = AT(-1, 1) * 7 + AT(0, -1);
      AT(0, 0) += mixed * mixed % 8191 * mixed % 1021 * mixed % 509;
    }
}

KERNEL void wraps(unsigned n) {
  for (unsigned x = 0; x < n; x++)  // advice: interchange
    for (unsigned y = 0; y < n; y++) grid[y][x] += (x - y) % 7;
}

KERNEL void two_at_once(int n, int is_wanted) {
  if (is_wanted)
    for (int x = 0; x < n; x++) {  // advice: expand interchange
      unsigned sum = 0, squares = 0;
      for (int y = 0; y < n; y++) {
        sum += grid[y][x];
        squares += grid[y][x] * grid[y][x];
      }
      sums[x] += sum ^ squares;
    }
}

KERNEL static void fade(int n, int x, double weight) {
  for (int y = 0; y < n; y++) grid[y][x] += 1000 / weight;
}

KERNEL void converts(int n) {
  for (int x = 0; x < n; x++)  // advice: interchange
    fade(n, x, x + 1);
}

KERNEL static void lift(int n, int x, unsigned by) {
  for (int y = 0; y < n; y++) grid[y][x] += by + bias;
}

KERNEL void passes_an_element(int n) {
  for (int x = 0; x < n; x++)  // never: interchange
    lift(n, x, grid[0][x]);
}

KERNEL void hides_a_global(int n, unsigned bias) {
  for (int x = 0; x < n; x++)  // never: interchange
    lift(n, x, bias);
}

static unsigned ticket(void) { return tickets++; }

KERNEL void draws_tickets(int n) {
  for (int x = 0; x < n; x++)  // never: interchange
    for (int y = 0; y < n; y++) grid[y][x] ^= ticket();
}

struct list {
  unsigned *items;
  int length;
};

KERNEL void appends(int n, struct list *list) {
  for (int x = 0; x < n; x++)  // never: interchange
    for (int y = 0; y < n; y++) list->items[list->length++] = grid[y][x] % 1021;
}

static unsigned here(void) { return row * 3 + column; }

KERNEL void global_counters(int n) {
  for (column = 0; column < n; column++)  // never: interchange
    for (row = 0; row < n; row++) grid[row][column] += here();
}

KERNEL void chooses(int n) {
  for (int x = 0; x < n; x++)  // never: interchange
    for (int y = 0; y < n; y++) {
#ifdef TWICE
      grid[y][x] *= 2;
#else
      grid[y][x] *= 3;
#endif
    }
}

int main(void) {
  int n = side;
  wraps(n);
  unsigned_sweep(n);
  two_at_once(n, n > 0);
  converts(n);
  passes_an_element(n);
  hides_a_global(n, n);
  draws_tickets(n);
  global_counters(n);
  chooses(n);
  static unsigned items[SIDE * SIDE];
  appends(n, &(struct list){items, 0});
  unsigned hash = 0;
  for (int at = 0; at < n * n; at++) hash = hash * 31 + grid[at / n][at % n] + sums[at % n] + items[at];
  printf("%08x\n", hash);
}
