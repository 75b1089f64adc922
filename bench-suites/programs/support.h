// Arguments, memory and seeded random numbers for the C and C++ programs.
#pragma once

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

// The positive number at argv[index]. Without one, the program ends with its usage.
static inline int argument(int argc, char **argv, int index, const char *usage) {
    int value = index < argc ? atoi(argv[index]) : 0;
    if (value <= 0) {
        fprintf(stderr, "usage: %s %s\n", argv[0], usage);
        exit(2);
    }
    return value;
}

// Zeroed memory, or the end of the program.
static inline void *allocate(size_t count, size_t size) {
    void *block = calloc(count, size);
    if (!block) {
        perror("calloc");
        exit(1);
    }
    return block;
}

// Knuth's 64-bit linear congruential generator, so that inputs do not depend on the C library.
static inline uint32_t random_bits(uint64_t *state) {
    *state = *state * 6364136223846793005u + 1442695040888963407u;
    return (uint32_t)(*state >> 32);
}

static inline int random_below(uint64_t *state, int limit) {
    return (int)((uint64_t)random_bits(state) * (uint64_t)limit >> 32);
}

// From 0 up to 1.
static inline double random_unit(uint64_t *state) {
    return random_bits(state) / 4294967296.0;
}

// A sum that changes if values trade places.
static inline double checksum(const double *values, size_t count) {
    double sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += values[i] * (double)(1 + i % 13);
    return sum;
}
