__device__ __noinline__ int squared(int x) { return x * x; }
