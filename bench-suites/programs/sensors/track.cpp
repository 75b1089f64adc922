#include "sensors.h"

void track(const Series &raw, double gain, double bias, Series &calibrated, Series &residual, Series &trend) {
    const int count = raw.size();
    for (int i = 0; i < count; i++)
        calibrated[i] = gain * raw[i] + bias;
    for (int i = 0; i < count; i++)
        residual[i] = calibrated[i] - trend[i];
    for (int i = 0; i < count; i++)
        trend[i] += 0.125 * residual[i];
}
