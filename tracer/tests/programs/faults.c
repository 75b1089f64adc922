/* A handler sees the native state of a fault, and may mend it, skip it or leave. */
#include "check.h"

extern char illegal[], after_breakpoint[], store[];
static char *pages;
static int faults;
static sigjmp_buf out;

static void mend(int signal, siginfo_t *info, void *context) {
    faults++;
    CHECK(mprotect((void *)((uintptr_t)info->si_addr & -4096), 4096, PROT_READ | PROT_WRITE) == 0);
}

static void skip(int signal, siginfo_t *info, void *context) {
    greg_t *saved = registers(context);
    CHECK((char *)saved[REG_RIP] == (signal == SIGILL ? illegal : signal == SIGTRAP ? after_breakpoint : store));
    CHECK(signal != SIGILL || info->si_addr == illegal);
    CHECK(saved[REG_R10] == 10 && saved[REG_R11] == 11);
    saved[REG_RIP] += signal == SIGILL ? 2 : signal == SIGTRAP ? 0 : 4;
}

static void leave(int signal, siginfo_t *info, void *context) {
    CHECK(signal == SIGFPE || (info->si_addr == pages && (char *)registers(context)[REG_RIP] == pages));
    siglongjmp(out, 1);
}

int main(void) {
    pages = map_pages(8, PROT_NONE);
    handle(SIGSEGV, mend, 0);
    for (int i = 0; i < 8 * 1024; i++) ((volatile int *)pages)[i] = i;
    CHECK(faults == 8 && ((int *)pages)[5000] == 5000);

    handle(SIGSEGV, skip, 0), handle(SIGILL, skip, 0), handle(SIGTRAP, skip, 0);
    __asm__ volatile("mov $10, %%r10; mov $11, %%r11; jmp store\n"
                     "store: mov %%rax, 8(%%rax); mov %%rax, 8(%0); int3; after_breakpoint: nop; illegal: ud2"
                     : : "b"(pages), "a"(0L) : "r10", "r11", "memory");

    handle(SIGSEGV, leave, 0), handle(SIGFPE, leave, 0);
    if (!sigsetjmp(out, 1)) CHECK(((int (*)(void))pages)() && 0);
    volatile int zero = 0;
    if (!sigsetjmp(out, 1)) CHECK(printf("%d", faults / zero) && 0);
}
