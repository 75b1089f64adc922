/* The tests answer the functions named hook_*. With -DLIBRARY this is a library that the program opens. */
#include "check.h"
#include <dlfcn.h>

#define HOOKED __attribute__((noipa))
#define UNANSWERED { return -1; }

static HOOKED long hook_sum(long a, long b, long c, long d, long e, long f, long on_stack) UNANSWERED
static long sum(long first) { return hook_sum(first, 2, 3, 4, 5, 6, 7) - 27; }

static long early;
__attribute__((constructor)) static void before(void) { early = sum(11); }

#ifdef LIBRARY
long from_library(void) { return early + sum(1); }
#else
HOOKED long hook_reverse(const char *from, char *to, long bytes) UNANSWERED
HOOKED long hook_share(long bytes) UNANSWERED
HOOKED long hook_increment_shared(void) UNANSWERED
HOOKED long hook_unshare(void) UNANSWERED
HOOKED long hook_call_twice(void (*function)(long, const char *), long depth) UNANSWERED
HOOKED long hook_until_three(void (*function)(void), long *count) UNANSWERED
HOOKED long hook_puts(void) UNANSWERED
HOOKED long hook_fail(void) UNANSWERED
HOOKED long hook_abandon(void) UNANSWERED

/* These run their own code, whose first instruction cannot simply be copied. */
long stored = 42;
long hook_original_load(void), hook_original_jump(void);
__asm__(".text\n"
        ".type hook_original_load, @function\nhook_original_load: mov stored(%rip), %rax; ret\n"
        ".type hook_original_jump, @function\nhook_original_jump: jmp hook_original_load\n");

static char order[64];
static void nested(long depth, const char *text) {
    _Alignas(16) volatile char aligned[16];
    uintptr_t address = (uintptr_t)aligned;
    __asm__("" : "+r"(address));
    CHECK(address % 16 == 0);
    strcat(order, text);
    if (depth > 0) CHECK(hook_call_twice(nested, depth - 1) == depth - 1);
}

static long count;
static void step(void) { count++; }

static jmp_buf outside;
static void leave(long depth, const char *text) { longjmp(outside, 1); }

static void *worker(void *unused) {
    for (long i = 0; i < 300; i++) CHECK(sum(i) == i && hook_original_jump() == 42);
    return NULL;
}

static void threads_under_signals(void) {
    pthread_t threads[3];
    for (int i = 0; i < 3; i++) pthread_create(&threads[i], NULL, worker, NULL);
    for (int i = 0; i < 30; i++) CHECK(hook_share(4096) > 0 && hook_unshare() == 0);
    for (int i = 0; i < 3; i++) pthread_join(threads[i], NULL);
}

static void on_tick(int signal, siginfo_t *info, void *context) { CHECK(sum(signal) == signal); }

static void memory(void) {
    char text[4] = {0};
    CHECK(hook_reverse("abc", text, 3) == 0 && strcmp(text, "cba") == 0);
    CHECK(hook_reverse(NULL, text, 3) == EFAULT && hook_reverse(text, "read-only", 3) == EFAULT);
    int free_descriptor = dup(0);
    close(free_descriptor);
    volatile char *shared = (char *)hook_share(10000);
    CHECK(shared[9999] == 0 && dup(0) == free_descriptor);
    shared[9999] = 5;
    CHECK(hook_increment_shared() == 5 && shared[9999] == 6);
    CHECK(hook_unshare() == 0 && msync((void *)shared, 1, MS_ASYNC) == -1);
    printf("%lu %lu\n", (long)text, (long)shared);
}

static void callbacks(void) {
    CHECK(hook_call_twice(nested, 1) == 1 && strcmp(order, "aabbab") == 0);
    if (!setjmp(outside)) CHECK(hook_call_twice(leave, 0) == 99);
    CHECK(hook_until_three(step, &count) == 3);
    hook_puts();
}

static void libraries(const char *path) {
    for (int round = 0; round < 2; round++) {
        void *library = dlopen(path, RTLD_NOW);
        CHECK(((long (*)(void))dlsym(library, "from_library"))() == 12);
        dlclose(library);
    }
}

static void children(void) {
    int status;
    if (fork() == 0) _exit(hook_puts() == -1 && sum(0) == 100 - 27 ? 7 : 1);
    CHECK(wait(&status) > 0 && WIFEXITED(status) && WEXITSTATUS(status) == 7);
    CHECK(system("exit 0") == 0 && sum(1) == 1);
}

static void after(void) { printf("%ld at exit\n", sum(8)); }

int main(int argc, char **argv) {
    if (strcmp(argv[1], "fail") == 0) return hook_fail();
    if (strcmp(argv[1], "abandon") == 0) return hook_abandon();
    CHECK(early == 11 && hook_original_load() == 42);
    atexit(after);
    memory();
    callbacks();
    libraries(argv[1]);
    children();
    handle(SIGALRM, on_tick, SA_RESTART);
    tick_every(5000);
    threads_under_signals();
    tick_every(0);
    return 6;
}
#endif
