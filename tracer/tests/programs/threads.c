/* Many threads with locks, barriers, spin waits and storage of their own. */
#include "check.h"

enum { THREADS = 64 };
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_barrier_t barrier;
static __thread long mine;
static volatile long total, turn, flag;

static void *work(void *number) {
    mine = (long)number;
    pthread_barrier_wait(&barrier);
    for (int i = 0; i < 1000; i++) {
        pthread_mutex_lock(&lock);
        total += mine;
        pthread_mutex_unlock(&lock);
    }
    if (mine >= 4) return NULL;
    while (turn != 3 - mine) __builtin_ia32_pause();
    turn++;
    while (!flag) {}
    return NULL;
}

int main(void) {
    pthread_t threads[THREADS];
    pthread_barrier_init(&barrier, NULL, THREADS);
    for (long i = 0; i < THREADS; i++) CHECK(pthread_create(threads + i, NULL, work, (void *)i) == 0);
    while (turn < 4) {}
    flag = 1;
    for (int i = 0; i < THREADS; i++) pthread_join(threads[i], NULL);
    printf("%ld\n", total);
}
