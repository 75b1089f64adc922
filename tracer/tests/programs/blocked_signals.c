/* New code and full buffers leave handlers and masks alone, even those of SIGTRAP and SIGSEGV. */
#include "check.h"

static volatile int seen;

static void count(int signal, siginfo_t *info, void *context) { seen++; }

int main(void) {
    sigset_t all;
    sigfillset(&all);
    handle(SIGTRAP, count, 0), handle(SIGSEGV, count, 0);
    sigprocmask(SIG_BLOCK, &all, NULL);
    raise(SIGTRAP), raise(SIGSEGV);
    unsigned state = 1;
    for (volatile int i = 0; i < 2000000; i += 1 + state % 2) state = state * 5 + i;
    printf("%u %d\n", state, seen);
    sigprocmask(SIG_UNBLOCK, &all, NULL);
    CHECK(seen == 2);
}
