// The other half of caller.cu. Its private names are the same as those there.
__device__ int total = 100;
__managed__ int calls;
__constant__ int factor = 3;

static __device__ int own = 2;
static __global__ void sum() { total = own; }

__device__ int scaled(int value) {
  atomicAdd(&calls, 1);
  return factor * value;
}

int callee_private() {
  int result = 0;
  sum<<<1, 1>>>();
  cudaMemcpyFromSymbol(&result, total, 4);
  return result;
}
