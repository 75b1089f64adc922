/* A fault without a handler kills the program. */
#include "check.h"
#include <sys/resource.h>

int main(void) {
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    puts("before");
    fflush(stdout);
    *(volatile char *)map_pages(1, PROT_NONE) = 1;
}
