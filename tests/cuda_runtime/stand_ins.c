// Functions with the names of CUDA's, in a program without CUDA. Its argument picks one.
#include <string.h>

__attribute__((noinline)) int cudaMalloc(void) { return 7; }
__attribute__((noinline)) int cuInit(void) { return 0; }
__attribute__((noinline)) int cublasCreate_v2(void) { return 0; }

int main(int count, char **arguments) {
  if (count < 2) return cudaMalloc();
  return strcmp(arguments[1], "driver") ? cublasCreate_v2() : cuInit();
}
