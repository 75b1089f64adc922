// Inputs that the compiler cannot foresee, and an output that depends on every byte of a result.
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define APART __attribute__((noinline))
#define HELPER __attribute__((noinline, unused)) static

HELPER int opaque(int value) {
    __asm__ volatile("" : "+r"(value));
    return value;
}

// A number below `limit`.
HELPER uint32_t draw(uint32_t limit) {
    static uint64_t state = 88172645463325252u;
    state ^= state << 13;
    state ^= state >> 7;
    state ^= state << 17;
    return (uint32_t)(state >> 20) % limit;
}

// Whole numbers from 1 to `most`, so that sums are exact in any order.
#define DEFINE_RANDOM(name, type)                                \
    HELPER type *name(int count, int most) {                     \
        type *values = (type *)malloc(count * sizeof(type));     \
        for (int i = 0; i < count; i++)                          \
            values[i] = (type)(1 + draw(most));                  \
        return values;                                           \
    }
DEFINE_RANDOM(random_bytes, uint8_t)
DEFINE_RANDOM(random_shorts, int16_t)
DEFINE_RANDOM(random_ints, int)
DEFINE_RANDOM(random_words, uint32_t)
DEFINE_RANDOM(random_floats, float)
DEFINE_RANDOM(random_doubles, double)

HELPER int *random_permutation(int count) {
    int *order = (int *)calloc(count, sizeof(int));
    for (int i = 0; i < count; i++) {
        int other = draw(i + 1);
        order[i] = order[other];
        order[other] = i;
    }
    return order;
}

HELPER void print_digest(const void *data, size_t bytes) {
    uint64_t digest = 5381;
    for (size_t i = 0; i < bytes; i++)
        digest = digest * 1000003 + ((const uint8_t *)data)[i];
    printf("%llx\n", (unsigned long long)digest);
}
#define PRINT(array, count) print_digest(array, (count) * sizeof *(array))
