#pragma once

// The plate is n by n with fixed edges, and so is the scratch.
void diffuse(int n, int steps, double *plate, double *scratch);
