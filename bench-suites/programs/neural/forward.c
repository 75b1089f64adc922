#include <math.h>

#include "neural.h"

void forward(float *input, float *output, float **weights, int inputs, int outputs) {
    int j, k;
    float sum;

    for (j = 0; j < outputs; j++) {
        sum = 0;
        for (k = 0; k < inputs; k++)
            sum += weights[k][j] * input[k];
        output[j] = 1 / (1 + expf(-sum));
    }
}
