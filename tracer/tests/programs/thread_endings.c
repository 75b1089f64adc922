/* Threads are cancelled, outlive the first one, and are cut short by exit. */
#include "check.h"

static volatile int started;
static pthread_t first;

static void *wait_forever(void *spin) {
    pthread_cleanup_push((void (*)(void *))puts, "cleaned up");
    if (spin) pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS, NULL);
    for (started = 1;;)
        if (!spin) pause();
    pthread_cleanup_pop(0);
}

static pthread_t start(void *spin) {
    pthread_t thread;
    started = 0;
    pthread_create(&thread, NULL, wait_forever, spin);
    while (!started) sched_yield();
    return thread;
}

static void *finish(void *unused) {
    pthread_join(first, NULL);
    start(NULL), start("spin");
    printf("%.1f\n", strtod("2.5", NULL));
    exit(4);
}

int main(void) {
    for (int spin = 0; spin < 2; spin++) {
        pthread_t thread = start(spin ? "spin" : NULL);
        void *result;
        CHECK(pthread_cancel(thread) == 0 && pthread_join(thread, &result) == 0 && result == PTHREAD_CANCELED);
    }
    pthread_t last;
    first = pthread_self();
    pthread_create(&last, NULL, finish, NULL);
    pthread_exit(NULL);
}
