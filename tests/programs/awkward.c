/* Spends its time where unwinding is hard. The argument says where. */
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define KEPT __attribute__((noinline))

static volatile long sink;

KEPT void spin(int unused)
{
    for (long i = unused; i < 60000000; i++)
        sink += i;
}

KEPT void recurse(int depth)
{
    volatile char large[1024];
    large[0] = 1;
    if (depth)
        recurse(depth - 1);
    else
        spin(0);
    sink += large[0];
}

KEPT void call_stub(void)
{
    for (long i = 0; i < 40000000; i++)
        sink += labs(i);
}

KEPT void read_clock(void)
{
    struct timespec now;
    for (long i = 0; i < 3000000; i++)
        sink += clock_gettime(CLOCK_MONOTONIC, &now);
}

/* The faulting instruction is the first of its function, so one byte back is another function. */
KEPT void trap(void)
{
    __builtin_trap();
}

KEPT void spin_and_leave(int number)
{
    spin(number);
    _Exit(0);
}

int main(int count, char **words)
{
    const char *where = words[count - 1];
    if (strcmp(where, "deep") == 0)
        recurse(50);
    if (strcmp(where, "stub") == 0)
        call_stub();
    if (strcmp(where, "vdso") == 0)
        read_clock();
    void (*volatile indirect)(void) = trap;
    if (strcmp(where, "signal") == 0 && signal(SIGILL, spin_and_leave) != SIG_ERR &&
        signal(SIGTRAP, spin_and_leave) != SIG_ERR)
        indirect();
    return !sink && count < 0;
}
