#pragma once

// Adds each point to the sums and the size of the cluster with the nearest centre. Returns the squared error.
double assign(int count, int features, int clusters, const double *points, const double *centres, double *sums,
              int *sizes);
