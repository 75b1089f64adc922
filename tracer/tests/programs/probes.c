/* Prints values that must be among the words of its records: addresses of every form, masks and indices. */
#include "check.h"
#include <immintrin.h>

static __thread volatile long thread_local;
static volatile char global[4096];
static volatile unsigned long seed = 0x1234567;

/* The low bit is flipped, so that printing a value cannot be what logs it. */
#define EXPECT(value) printf("%lu ", (unsigned long)(value) ^ 1)

static __attribute__((noipa)) void scalar(volatile int *heap, long index) {
    thread_local = 1;
    global[1234] = 1;
    heap[index + 6] = 1;
}

__attribute__((noipa, target("avx512bw"))) static void masked(char *to, int *base) {
    _mm512_mask_storeu_epi8(to, seed << 32, _mm512_set1_epi8(1));
    __m512i index = _mm512_set1_epi64(seed * 3);
    _mm512_mask_i64scatter_epi32(base, seed & 0x80, index, _mm256_set1_epi32(1), 4);
}

int main(void) {
    int *heap = malloc(4096);
    scalar(heap, 77);
    EXPECT(&thread_local), EXPECT(global + 1234), EXPECT(heap + 83);
    if (__builtin_cpu_supports("avx512bw")) {
        masked((char *)heap, heap);
        EXPECT(seed << 32), EXPECT(seed * 3);
    }
}
