// steps: vectorize
// flags: -fopenmp-simd -march=native
#include "bonds.h"

void price(int count, const float *coupons, const float *yields, float shock, float *prices) {
#pragma omp simd
    for (int i = 0; i < count; i++) {
        float discount = 1 / (1 + yields[i] + shock), coupon = coupons[i];
        prices[i] = discount * (coupon + discount * (coupon + discount * (coupon + discount * (coupon + 100))));
    }
}
