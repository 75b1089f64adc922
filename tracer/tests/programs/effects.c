/* Prints the addresses that its system calls touch, for the test to find among the events. */
#include "check.h"
#include <sys/syscall.h>
#include <sys/uio.h>

static void *nothing(void *unused) { return NULL; }
static void ignore(int signal) {}

int main(void) {
    int ends[2];
    char *page = map_pages(1, PROT_READ | PROT_WRITE);
    char *shared = mmap(NULL, 5000, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    CHECK(pipe(ends) == 0 && write(ends[1], page, 10) == 10);
    CHECK(readv(ends[0], (struct iovec[]){{page + 100, 4}, {page + 200, 50}}, 2) == 10);
    CHECK(syscall(SYS_rseq, page, 32, 0, 0) == -1 && errno == ENOSYS);
    signal(SIGUSR1, ignore);
    raise(SIGUSR1);
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, nothing, NULL) == 0 && pthread_join(thread, NULL) == 0);
    printf("%lu %lu %d", (unsigned long)page, (unsigned long)shared, ends[0]);
}
