/* Timer signals arrive anywhere, nest, use their own stack, and show addresses of the program. */
#include "check.h"

extern char __executable_start, etext;
static volatile int ticks, nested, watching;
static char stack[1 << 16];
static sigjmp_buf out;

static void on_user(int signal, siginfo_t *info, void *context) { nested++; }

static void on_tick(int signal, siginfo_t *info, void *context) {
    char *at = (char *)registers(context)[REG_RIP];
    CHECK(!watching || (&__executable_start <= at && at < &etext));
    CHECK(stack <= (char *)&at && (char *)&at < stack + sizeof stack && info->si_code == SI_KERNEL);
    CHECK(!sigismember(&((ucontext_t *)context)->uc_sigmask, SIGALRM));
    raise(SIGUSR1);
    if (++ticks == 40) siglongjmp(out, 1);
}

static __attribute__((noinline)) unsigned long mix(unsigned long *cells) {
    for (int i = 0; i < 64; i++) cells[i] = i;
    unsigned long state = 1;
    for (int i = 0; i < 5000; i++) state = state * 33 + (cells[state % 64] += state >> 7);
    return state;
}

int main(void) {
    unsigned long cells[64], expected = mix(cells);
    sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL);
    handle(SIGUSR1, on_user, 0);
    handle(SIGALRM, on_tick, SA_ONSTACK);
    if (!sigsetjmp(out, 1)) {
        tick_every(2000);
        for (watching = 1; ticks < 20;) CHECK(mix(cells) == expected);
        for (;;) watching = 0;
    }
    tick_every(0);
    CHECK(nested == ticks);
}
