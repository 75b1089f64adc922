/* Does what its argument names, none of which fold supports. */
#include "check.h"
#include <sys/syscall.h>

int main(int count, char **words) {
    if (!strcmp(words[1], "gs")) syscall(SYS_arch_prctl, 0x1001, words);
    if (!strcmp(words[1], "int80")) __asm__ volatile("int $0x80" : : "a"(20));
}
