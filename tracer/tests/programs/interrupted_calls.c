/* A signal makes a system call fail, restart, or return with the old mask. */
#include "check.h"

static int ends[2];
static volatile int ticks;

static void on_tick(int signal, siginfo_t *info, void *context) {
    if (ticks >= 0 && ++ticks == 3) CHECK(write(ends[1], "x", 1) == 1);
}

int main(void) {
    char byte;
    CHECK(pipe(ends) == 0);
    handle(SIGALRM, on_tick, SA_RESTART);
    tick_every(20000);
    CHECK(read(ends[0], &byte, 1) == 1);
    ticks = -1;
    handle(SIGALRM, on_tick, 0);
    CHECK(read(ends[0], &byte, 1) == -1 && errno == EINTR);

    sigset_t alarm, before;
    sigemptyset(&alarm);
    sigaddset(&alarm, SIGALRM);
    sigprocmask(SIG_BLOCK, &alarm, &before);
    CHECK(sigsuspend(&before) == -1 && errno == EINTR);
    sigprocmask(SIG_UNBLOCK, &alarm, &before);
    CHECK(sigismember(&before, SIGALRM));
    signal(SIGALRM, SIG_IGN);
    CHECK(usleep(50000) == 0);
}
