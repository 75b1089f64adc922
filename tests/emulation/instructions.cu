// What nvcc makes of the math library, half precision, C++ features and cooperative groups gives the host's results.
#include <cmath>
#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>
#include <cooperative_groups/scan.h>
#include <cstdio>
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_pipeline.h>
#include <initializer_list>

namespace cg = cooperative_groups;

const int threads = 256, slots = 64;
#define BOTH __host__ __device__

template <class T> struct Library {
  BOTH static void run(int t, double *out) {
    T x = T(t - 100.3) * T(t % 7 == 0 ? 1e4 : 0.11), y = T(0.01) + T(t) / threads * T(0.98);
    using namespace std;
    T small = fmod(x, T(20));
    int exponent;
    for (T value : {sin(x), cos(x), tan(y), exp(small), expm1(y), exp2(small), log(y), log1p(y), log10(y), asin(y),
                    acos(y), atan2(x, y), sinh(small), tanh(x), pow(y, small), cbrt(x), hypot(x, y), erf(y), erfc(y),
                    lgamma(y), tgamma(y), small, remainder(x, y), round(x), rint(x), floor(x), frexp(x, &exponent),
                    ldexp(y, t % 9), sqrt(y), x / y, fdim(x, y), nextafter(x, y), T(llrint(x)), copysign(y, x)})
      *out++ = value;
  }
};

struct Halves {
  BOTH static void run(int t, double *out) {
    __half a = __float2half(t * 0.37f - 40), b = __float2half_rd(t / 77.f + 0.1f);
    __nv_bfloat16 c = __float2bfloat16_ru(t * 1.7f), d = __float2bfloat16_rz(t / 3.f + 1);
    __half2 pair = __halves2half2(a, b) * __halves2half2(b, a) - __halves2half2(a, a);
    for (float value : {float(a + b), float(a * b), float(-a), float(__hmax(a, b)), float(a < b), float(c + d),
                        float(c * d), float(c - d), __low2float(pair), __high2float(pair), float(__half2int_rz(a))})
      *out++ = value;
  }
};

struct Shape {
  BOTH virtual int area(int side) const = 0;
};
struct Square : Shape {
  BOTH int area(int side) const override { return side * side; }
};
struct Strip : Shape {
  BOTH int area(int side) const override { return side; }
};
struct Odd {
  char tag[3];
  short part[5];
};
BOTH __noinline__ Odd rotate(Odd odd, int by) {
  odd.part[by % 5] += odd.tag[by % 3];
  return odd;
}
BOTH int fibonacci(int n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }

struct Language {
  BOTH static void run(int t, double *out) {
    Square square;
    Strip strip;
    const Shape *shapes[] = {&square, &strip};
    *out++ = shapes[t % 2]->area(t);
    *out++ = rotate({{1, -2, 3}, {4, 5, 6, 7, 8}}, t).part[t / 2 % 5];
    *out++ = fibonacci(t % 12);
    unsigned __int128 wide = (unsigned __int128)(t * 0x9e3779b97f4a7c15ull) * 0xfedcba9876543211ull;
    *out++ = (unsigned)(wide / (t + 3) >> 70);
    *out++ = (t * -77777777777ll) % 1001 + (signed char)(t * 3) / 7 + (unsigned short)(t * 999) % 13;
    int *cells = new int[t % 5 + 1];
    for (int i = 0; i <= t % 5; i++) cells[i] = i * t;
    *out++ = cells[t % 5];
    delete[] cells;
  }
};

struct Groups {
  BOTH static void run(int t, double *out) {
#ifdef __CUDA_ARCH__
    __shared__ double copies[threads];
    auto tile = cg::tiled_partition<8>(cg::this_thread_block());
    out[0] = cg::reduce(tile, t, cg::plus<int>());
    out[1] = cg::inclusive_scan(tile, 1.0);
    if (t % 4 == 1) out[2] = cg::coalesced_threads().shfl(t, 2);
    __pipeline_memcpy_async(copies + t, out, sizeof(double));
    __pipeline_commit();
    __pipeline_wait_prior(0);
    out[3] = __syncthreads_count(t % 3 == 0);
    out[4] = copies[threads - 1 - t];
#else
    out[0] = t / 8 * 64 + 28;
    out[1] = t % 8 + 1;
    if (t % 4 == 1) out[2] = t / 32 * 32 + 9;
    out[3] = (threads + 2) / 3;
    out[4] = (threads - 1 - t) / 8 * 64 + 28;
#endif
  }
};

template <class Case> __global__ void each(double *out) { Case::run(threadIdx.x, out + slots * threadIdx.x); }

template <class Case> int differences(const char *name, double tolerance) {
  static double got[threads][slots];
  double *out;
  cudaMalloc(&out, sizeof got);
  cudaMemset(out, 0, sizeof got);
  each<Case><<<1, threads>>>(out);
  int wrong = cudaMemcpy(got, out, sizeof got, cudaMemcpyDeviceToHost) != cudaSuccess;
  for (int t = 0; t < threads; t++) {
    double expected[slots] = {};
    Case::run(t, expected);
    for (int slot = 0; slot < slots; slot++)
      if (!(fabs(got[t][slot] - expected[slot]) <= tolerance * fabs(expected[slot])) && wrong++ < 5)
        printf("%s: thread %d, slot %d: %.17g, not %.17g\n", name, t, slot, got[t][slot], expected[slot]);
  }
  return wrong;
}

int main() {
  int wrong = differences<Library<float>>("float", 1e-5) + differences<Library<double>>("double", 1e-13) +
              differences<Halves>("halves", 0) + differences<Language>("language", 0) + differences<Groups>("groups", 0);
  printf("%d wrong\n", wrong);
  return wrong != 0;
}
