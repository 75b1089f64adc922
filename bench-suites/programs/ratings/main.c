// Recommends an item to each user from a factor model: a matrix product through a called dot product.
#include "ratings.h"
#include "support.h"

#define USAGE "USERS ITEMS FACTORS SEED"

static double *random_matrix(int rows, int columns, uint64_t *seed) {
    double *matrix = allocate((size_t)rows * columns, sizeof *matrix);
    for (int at = 0; at < rows * columns; at++)
        matrix[at] = random_unit(seed) - 0.4;
    return matrix;
}

int main(int argc, char **argv) {
    int users = argument(argc, argv, 1, USAGE), items = argument(argc, argv, 2, USAGE);
    int factors = argument(argc, argv, 3, USAGE);
    uint64_t seed = argument(argc, argv, 4, USAGE);

    double *tastes = random_matrix(users, factors, &seed), *traits = random_matrix(factors, items, &seed);
    double *scores = allocate((size_t)users * items, sizeof *scores);
    predict(users, items, factors, tastes, traits, scores);

    long choices = 0;
    for (int user = 0; user < users; user++) {
        int best = 0;
        for (int item = 1; item < items; item++)
            if (scores[user * items + item] > scores[user * items + best])
                best = item;
        choices += best;
    }
    printf("checksum %.9e, choices %ld\n", checksum(scores, (size_t)users * items), choices);

    free(tastes);
    free(traits);
    free(scores);
    return 0;
}
