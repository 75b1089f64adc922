// steps: fuse vectorize
// flags: -fopenmp-simd -march=native
#include "sensors.h"

void track(const Series &raw, double gain, double bias, Series &calibrated, Series &residual, Series &trend) {
    const int count = raw.size();
#pragma omp simd
    for (int i = 0; i < count; i++) {
        calibrated[i] = gain * raw[i] + bias;
        residual[i] = calibrated[i] - trend[i];
        trend[i] += 0.125 * residual[i];
    }
}
