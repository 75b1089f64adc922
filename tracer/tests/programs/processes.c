/* Every way to start a process, and a new program from a second thread with no descriptor to spare. */
#include "check.h"
#include <spawn.h>

static void expect(pid_t child, int code) {
    int status;
    CHECK(waitpid(child, &status, 0) == child && WIFEXITED(status) && WEXITSTATUS(status) == code);
}

static void *replace(void *program) {
    for (int descriptor = 3; descriptor < 1024; descriptor++) close(descriptor);
    execl(program, program, "again", NULL);
    return NULL;
}

int main(int count, char **words) {
    if (count > 1) return printf("%s %d\n", words[1], dup(0)), 5;
    pid_t child = fork();
    if (!child) exit(puts("forked") < 0 ? 99 : 1);
    expect(child, 1);
    if (!(child = vfork())) _exit(2);
    expect(child, 2);
    CHECK(posix_spawnp(&child, "sh", NULL, NULL, (char *[]){"sh", "-c", "exit 3", NULL}, environ) == 0);
    expect(child, 3);
    CHECK(system("echo from a shell") == 0 && execl("/no/such/program", "none", NULL) == -1);
    pthread_t thread;
    pthread_create(&thread, NULL, replace, words[0]);
    pause();
}
