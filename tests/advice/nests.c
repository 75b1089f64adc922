// Nests that want a change, and nests that only look as if they did. All values are integers, so no order rounds.
#include <stdio.h>
#include <stdlib.h>

#define KERNEL __attribute__((noinline))

static volatile int side = 1024, times = 3000;

KERNEL static unsigned *numbers(long count, unsigned seed) {
  unsigned *all = malloc(count * sizeof *all);
  for (long at = 0; at < count; at++) all[at] = (seed = seed * 69069u + 1) >> 20;
  return all;
}

KERNEL static void show(const unsigned *all, long count) {
  unsigned hash = 0;
  for (long at = 0; at < count; at += 5) hash = hash * 31 + all[at];
  printf("%08x\n", hash);
}

KERNEL void weigh_columns(int n, unsigned **rows, const unsigned *weights, unsigned *totals) {
  int row, column;
  unsigned total;
  for (column = 0; column < n; column++) {  // advice: expand interchange; advice: parallelize
    total = 0;
    for (row = 0; row < n; row++) total += rows[row][column] * weights[row];
    totals[column] = total >> 3;
  }
}

KERNEL static unsigned column_sum(int n, const unsigned *top) {
  unsigned sum = 0;
  for (int i = 0; i < n; i++) sum += top[i * n] >> 1;
  return sum;
}

KERNEL void through_a_call(int n, const unsigned *grid, unsigned *sums) {
  for (int i = 0; i < n; i++)  // advice: expand interchange
    sums[i] ^= column_sum(n, grid + i);
}

// By the numbers of its iterations the distance is (1, 0). By its counters it is (1, -1).
KERNEL void slanted(int n, unsigned *grid) {
  for (int x = 1; x < n / 2; x++)  // advice: reverse interchange
    for (int y = n / 2 - x; y < n - x; y++) grid[y * n + x] = grid[(y + 1) * n + x - 1] * 5 + 1;
}

// The order of the elements is the order of the calls.
KERNEL void draws(int n, unsigned *grid) {
  for (int x = 0; x < n; x++)  // never: interchange tile parallelize vectorize
    for (int y = 0; y < n / 8; y++) grid[y * n + x] += rand() & 7;
}

KERNEL void threads_a_value(int n, unsigned *grid) {
  unsigned state = 1;
  for (int x = 0; x < n; x++)  // never: interchange tile parallelize vectorize
    for (int y = 0; y < n; y++) grid[y * n + x] ^= state = state * 3 + 1;
}

KERNEL void stops_early(int n, unsigned *grid) {
  for (int x = 0; x < n; x++)  // never: interchange tile vectorize
    for (int y = 0; y < n; y++) {
      if (grid[y * n + x] % 4096 == 7) break;
      grid[y * n + x] += 2;
    }
}

KERNEL void ripple(int n, unsigned *grid) {
  for (int y = 1; y < n; y++)  // advice: tile skew parallelize; never: vectorize
    for (int x = 1; x < n; x++) {
      unsigned mixed = grid[(y - 1) * n + x] * 7 + grid[y * n + x - 1];
      grid[y * n + x] += mixed * mixed % 8191 * mixed % 1021;
    }
}

// The compiler keeps `both` in registers, so the trace shows nothing of it.
KERNEL void small_array(int n, const unsigned *grid, unsigned *sums) {
  unsigned both[2];
  for (int x = 0; x < n; x++) {  // never: interchange
    both[0] = both[1] = 0;
    for (int y = 0; y < n; y++) {
      both[0] += grid[y * n + x];
      both[1] ^= grid[y * n + x];
    }
    sums[x] += both[0] * both[1];
  }
}

KERNEL void far_recurrence(int n, unsigned *line) {
  for (int i = 16; i < n; i++)  // advice: vectorize; never: parallelize
    line[i] = (line[i - 16] * 3 + 1) * (line[i] ^ 5) + (line[i] >> 2);
}

KERNEL void too_short(int n, unsigned *line) {
  for (int i = 0; i < n; i++)  // never: parallelize
    line[i] = (line[i] * 5 + 3) ^ (line[i] >> 3);
}

int main(void) {
  int n = side;
  unsigned *grid = numbers(n * n, 1), *line = numbers(n, 2), *other = numbers(n, 3), **rows = malloc(n * sizeof *rows);
  for (int y = 0; y < n; y++) rows[y] = grid + y * n;
  weigh_columns(n, rows, line, other);
  through_a_call(n, grid, other);
  slanted(n, grid);
  draws(n, grid);
  threads_a_value(n, grid);
  stops_early(n, grid);
  ripple(n, grid);
  small_array(n, grid, other);
  for (int round = 0; round < times; round++) {
    far_recurrence(n, line);
    too_short(n / 2, line);
  }
  show(grid, n * n);
  show(line, n);
  show(other, n);
}
