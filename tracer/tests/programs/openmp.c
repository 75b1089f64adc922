/* A team of threads that spins at its barriers. */
#include "check.h"

int main(void) {
    long sum = 0;
    for (int round = 0; round < 50; round++) {
#pragma omp parallel for num_threads(4) reduction(+ : sum) schedule(dynamic, 100)
        for (int i = 0; i < 10000; i++) sum += i ^ round;
    }
    printf("%ld\n", sum);
}
