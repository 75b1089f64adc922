/* Prints addresses that must be among the words of its records. */
#include "check.h"

static __thread volatile long thread_local;
static volatile char global[4096];

/* The low bit is flipped, so that printing a value cannot be what logs it. */
#define EXPECT(value) printf("%lu ", (unsigned long)(value) ^ 1)

static __attribute__((noinline)) void scalar(volatile int *heap, long index) {
    thread_local = 1;
    global[1234] = 1;
    heap[index + 6] = 1;
}

int main(void) {
    int *heap = malloc(4096);
    scalar(heap, 77);
    EXPECT(&thread_local), EXPECT(global + 1234), EXPECT(heap + 83);
}
