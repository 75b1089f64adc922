// What the programs share. Each prints the checks that fail, and then their count.
#pragma once
#include <cstdio>
#include <cuda_runtime.h>

inline int wrong = 0;

inline void check(bool holds, const char *text, const char *file, int line) {
  if (!holds) printf("%s:%d: %s\n", file, line, text), wrong++;
}

// An error is also the thread's last error, until that has been fetched once.
inline void check_code(cudaError_t got, cudaError_t wanted, const char *text, const char *file, int line) {
  if (got != wanted) printf("%s:%d: %s gave %d, not %d\n", file, line, text, got, wanted), wrong++;
  if (wanted == cudaSuccess) return;
  bool is_last = cudaPeekAtLastError() == got && cudaGetLastError() == got && cudaGetLastError() == cudaSuccess;
  check(is_last, "the error is the last one, once", file, line);
}

#define CHECK(...) check((__VA_ARGS__), #__VA_ARGS__, __FILE__, __LINE__)
#define FAILS(code, ...) check_code((__VA_ARGS__), code, #__VA_ARGS__, __FILE__, __LINE__)
#define OK(...) FAILS(cudaSuccess, __VA_ARGS__)
#define LAUNCHED(...) (__VA_ARGS__, cudaPeekAtLastError())

template <class T> T fetch(const T *on_device) {
  T value{};
  OK(cudaMemcpy(&value, on_device, sizeof value, cudaMemcpyDeviceToHost));
  return value;
}

template <class T> T *zeroed(size_t count = 1) {
  T *on_device = nullptr;
  OK(cudaMalloc(&on_device, count * sizeof(T)));
  OK(cudaMemset(on_device, 0, count * sizeof(T)));
  return on_device;
}

inline int finish() {
  printf("%d wrong\n", wrong);
  return wrong != 0;
}
