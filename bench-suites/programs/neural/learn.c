#include "neural.h"

void learn(float *input, float *blame, float **weights, int inputs, int outputs, float rate) {
    int j, k;

    for (j = 0; j < outputs; j++)
        for (k = 0; k < inputs; k++)
            weights[k][j] += rate * blame[j] * input[k];
}
