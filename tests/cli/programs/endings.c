// Runs a loop, then ends as its argument says.
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static int squares[1000];
static volatile sig_atomic_t stop;

static void on_interrupt(int number) {
    stop = number;
}

int main(int argc, char **argv) {
    for (int i = 0; i < 500 * argc; i++)
        squares[i] = i * i;
    if (strcmp(argv[1], "fault") == 0)
        *(volatile int *)(long)squares[0] = 1;
    if (strcmp(argv[1], "abort") == 0)
        abort();
    if (strcmp(argv[1], "kill") == 0)
        raise(SIGKILL);
    if (strcmp(argv[1], "catch") == 0)
        signal(SIGINT, on_interrupt);

    // A test that never sends its signal fails instead of waiting for ever.
    alarm(300);
    puts("ready");
    fflush(stdout);
    while (!stop)
        squares[rand() % 1000]++;
    puts("caught");
    return 3;
}
