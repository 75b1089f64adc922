// Runs a program's main many times in one process, each time with one of two versions of a function.
//
// The linker sends the program's calls of that function to timed_kernel, and the start of the process to __wrap_main.
// RACE_ORDER has a letter for each run: o for the original and a for the advised version. For each, the file
// RACE_RESULTS gets a line with the clock ticks inside the function, and those of the whole run.
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <x86intrin.h>

int __real_main(int argc, char **argv);
void original_kernel(void), advised_kernel(void);

void (*race_chosen)(void);
void *race_return;
uint64_t race_ticks;

// It leaves the registers that hold arguments and results, and the stack, as they are, so it fits any signature.
__asm__(".pushsection .text\n"
        ".macro count_ticks operation\n"
        "    mov %rax, %r10\n"
        "    mov %rdx, %r11\n"
        "    lfence\n"
        "    rdtsc\n"
        "    shl $32, %rdx\n"
        "    or %rdx, %rax\n"
        "    \\operation %rax, race_ticks(%rip)\n"
        "    mov %r10, %rax\n"
        "    mov %r11, %rdx\n"
        ".endm\n"
        ".globl timed_kernel\n"
        ".type timed_kernel, @function\n"
        "timed_kernel:\n"
        "    popq race_return(%rip)\n"
        "    count_ticks sub\n"
        "    call *race_chosen(%rip)\n"
        "    count_ticks add\n"
        "    pushq race_return(%rip)\n"
        "    ret\n"
        ".popsection\n");

int __wrap_main(int argc, char **argv) {
    const char *order = getenv("RACE_ORDER"), *path = getenv("RACE_RESULTS");
    FILE *results = order && path ? fopen(path, "w") : NULL;
    if (!results) {
        fputs("RACE_ORDER must be set, and RACE_RESULTS must name a file to write\n", stderr);
        return 2;
    }
    for (; *order; order++) {
        race_chosen = *order == 'a' ? advised_kernel : original_kernel;
        race_ticks = 0;
        uint64_t start = __rdtsc();
        int status = __real_main(argc, argv);
        uint64_t whole = __rdtsc() - start;
        if (status != 0)
            return status;
        fprintf(results, "%ju %ju\n", (uintmax_t)race_ticks, (uintmax_t)whole);
    }
    return fclose(results) != 0;
}
