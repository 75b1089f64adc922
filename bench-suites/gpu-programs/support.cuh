// Device memory, launches and the verdict, for the CUDA programs.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstring>
#include <vector>

#include "support.h"

#ifdef OPENCL_KERNELS
#include "opencl.h"
#else
static inline void require(cudaError_t status) {
    if (status != cudaSuccess) {
        fprintf(stderr, "%s\n", cudaGetErrorString(status));
        exit(1);
    }
}

template <class T> class DeviceArray {
  public:
    explicit DeviceArray(const std::vector<T> &values) : count(values.size()) {
        require(cudaMalloc(&first, count * sizeof(T)));
        write(values);
    }
    DeviceArray(const DeviceArray &) = delete;
    ~DeviceArray() { require(cudaFree(first)); }

    void write(const std::vector<T> &values) {
        require(cudaMemcpy(first, values.data(), count * sizeof(T), cudaMemcpyHostToDevice));
    }

    std::vector<T> read() const {
        std::vector<T> values(count);
        require(cudaMemcpy(values.data(), first, count * sizeof(T), cudaMemcpyDeviceToHost));
        return values;
    }

    operator T *() const { return first; }

  private:
    size_t count;
    T *first;
};

#define LAUNCH(kernel, grid, block, ...) (kernel<<<grid, block>>>(__VA_ARGS__), require(cudaGetLastError()))
#endif

static inline int blocks_for(int count, int per_block) {
    return (count + per_block - 1) / per_block;
}

static inline bool wants_twin(int argc, char **argv) {
    return strcmp(argv[argc - 1], "twin") == 0;
}

// From -1 up to 1.
template <class T> std::vector<T> random_reals(uint64_t *seed, size_t count) {
    std::vector<T> values(count);
    for (T &value : values)
        value = T(2 * random_unit(seed) - 1);
    return values;
}

// Prints how many values are further than `tolerance` from those of the CPU, and gives the exit status.
template <class T>
int verdict(const char *what, const std::vector<T> &found, const std::vector<T> &expected, double tolerance = 0) {
    size_t wrong = 0;
    for (size_t at = 0; at < expected.size(); at++)
        wrong += !(std::fabs(double(found[at]) - double(expected[at])) <= tolerance);
    printf("%zu of %zu %s wrong\n", wrong, expected.size(), what);
    return wrong > 0;
}
