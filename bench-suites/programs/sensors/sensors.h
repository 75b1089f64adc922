#pragma once

#include <vector>

using Series = std::vector<double>;

// Calibrates the raw readings, finds how far they are from the trend, and moves the trend towards them.
void track(const Series &raw, double gain, double bias, Series &calibrated, Series &residual, Series &trend);
