#pragma once

// weights[k][j] joins input k to output j.
void forward(float *input, float *output, float **weights, int inputs, int outputs);
void learn(float *input, float *blame, float **weights, int inputs, int outputs, float rate);
