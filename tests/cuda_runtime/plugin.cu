// A shared library, whose variable starts anew each time that it is loaded. It is also a program.
__device__ int next = 10;

__global__ void add(int *value) { *value += next++; }

extern "C" void add_next(int *value) { add<<<1, 1>>>(value); }

int main() {
  int *value;
  cudaMallocManaged(&value, 4);
  *value = 0;
  add_next(value);
  cudaDeviceSynchronize();
  return *value != 10;
}
