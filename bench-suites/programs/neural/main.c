// Trains one layer of a neural net by gradient descent. Each row of weights is a block of its own.
#include "neural.h"
#include "support.h"

#define USAGE "INPUTS OUTPUTS EPOCHS SEED"

int main(int argc, char **argv) {
    int inputs = argument(argc, argv, 1, USAGE), outputs = argument(argc, argv, 2, USAGE);
    int epochs = argument(argc, argv, 3, USAGE);
    uint64_t seed = argument(argc, argv, 4, USAGE);

    float *input = allocate(inputs, sizeof *input), **weights = allocate(inputs, sizeof *weights);
    float *output = allocate(outputs, sizeof *output), *target = allocate(outputs, sizeof *target);
    float *blame = allocate(outputs, sizeof *blame);
    for (int k = 0; k < inputs; k++) {
        input[k] = random_unit(&seed);
        weights[k] = allocate(outputs, sizeof **weights);
        for (int j = 0; j < outputs; j++)
            weights[k][j] = (random_unit(&seed) - 0.5) / 50;
    }
    for (int j = 0; j < outputs; j++)
        target[j] = random_unit(&seed);

    double first_error = 0, error = 0;
    for (int epoch = 0; epoch < epochs; epoch++) {
        forward(input, output, weights, inputs, outputs);
        error = 0;
        for (int j = 0; j < outputs; j++) {
            float miss = target[j] - output[j];
            blame[j] = miss * output[j] * (1 - output[j]);
            error += miss * miss;
        }
        if (epoch == 0)
            first_error = error;
        learn(input, blame, weights, inputs, outputs, 4.0f / inputs);
    }
    printf("error from %.6e to %.6e\n", first_error, error);

    for (int k = 0; k < inputs; k++)
        free(weights[k]);
    free(weights);
    free(input);
    free(output);
    free(target);
    free(blame);
    return 0;
}
