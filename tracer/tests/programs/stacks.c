/* longjmp, swapcontext, backtrace and deep recursion. */
#include "check.h"
#include <execinfo.h>

static jmp_buf top;
static ucontext_t main_context, coroutine;

static int descend(int depth, int jump) {
    if (depth == 0 && jump) longjmp(top, 1);
    void *frames[16];
    volatile int below = depth ? descend(depth - 1, jump) : backtrace(frames, 16);
    return below + 1;
}

static void count(void) {
    for (int i = 0;; i++) {
        printf("%d\n", i);
        swapcontext(&coroutine, &main_context);
    }
}

int main(void) {
    printf("%d\n", descend(20000, 0));
    if (!setjmp(top)) CHECK(!descend(100, 1));
    getcontext(&coroutine);
    coroutine.uc_stack = (stack_t){.ss_sp = malloc(65536), .ss_size = 65536};
    makecontext(&coroutine, count, 0);
    for (int i = 0; i < 3; i++) swapcontext(&main_context, &coroutine);
}
