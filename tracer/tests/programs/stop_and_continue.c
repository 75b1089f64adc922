/* A process that stops stays so until it is continued. */
#include "check.h"

static int is_stopped(pid_t process) {
    char path[64], state;
    snprintf(path, sizeof path, "/proc/%d/stat", process);
    FILE *file = fopen(path, "r");
    CHECK(file && fscanf(file, "%*d %*s %c", &state) == 1 && fclose(file) == 0);
    return state == 'T' || state == 't';
}

int main(void) {
    volatile int *stage = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    pid_t parent = getpid();
    if (!fork()) {
        /* A traced process also looks stopped at each system call, so one signal may come too early. */
        for (; *stage < 2; usleep(1000))
            if (is_stopped(parent) && __sync_val_compare_and_swap(stage, 0, 1) < 2) kill(parent, SIGCONT);
        _exit(0);
    }
    raise(SIGSTOP);
    CHECK(*stage == 1);
    *stage = 2;
    CHECK(wait(NULL) > 0);
}
