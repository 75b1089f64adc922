// Reprices a book of bonds under random interest-rate shocks. The book fits the caches, so arithmetic is the cost.
#include "bonds.h"
#include "support.h"

#define USAGE "BONDS SCENARIOS SEED"

int main(int argc, char **argv) {
    int count = argument(argc, argv, 1, USAGE), scenarios = argument(argc, argv, 2, USAGE);
    uint64_t seed = argument(argc, argv, 3, USAGE);

    float *coupons = allocate(count, sizeof *coupons), *yields = allocate(count, sizeof *yields);
    float *prices = allocate(count, sizeof *prices);
    for (int i = 0; i < count; i++) {
        coupons[i] = 1 + 6 * random_unit(&seed);
        yields[i] = 0.02 + 0.05 * random_unit(&seed);
    }

    double sampled = 0;
    for (int scenario = 0; scenario < scenarios; scenario++) {
        price(count, coupons, yields, 0.03 * (random_unit(&seed) - 0.5), prices);
        sampled += prices[scenario % count];
    }
    double book = 0;
    for (int i = 0; i < count; i++)
        book += prices[i];
    printf("mean price %.7e, last book %.7e\n", sampled / scenarios, book);

    free(coupons);
    free(yields);
    free(prices);
    return 0;
}
