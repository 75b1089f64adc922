#include "ratings.h"

void predict(int users, int items, int factors, const double *tastes, const double *traits, double *scores) {
    for (int user = 0; user < users; user++)
        for (int item = 0; item < items; item++)
            scores[user * items + item] = dot(factors, &tastes[user * factors], 1, &traits[item], items);
}
