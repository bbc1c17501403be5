/* Reads past a global array. Without a sanitizer it reads address 0, and prints a backtrace. */
#include <execinfo.h>
#include <signal.h>
#include <unistd.h>

int numbers[10] = {1};

static void on_signal(int number)
{
    void *frames[16];
    backtrace_symbols_fd(frames, backtrace(frames, 16), STDOUT_FILENO); /* in the handler */
    _exit(number != SIGSEGV);
}

static inline __attribute__((always_inline)) int peek(const volatile int *place)
{
    return *place; /* the fault */
}

__attribute__((noinline)) int poke_about(const int *place)
{
    return peek(place) + 1; /* the inlined call */
}

int main(int count, char **words)
{
    (void)words;
    if (count == 1)
        signal(SIGSEGV, on_signal);
    return poke_about(count == 1 ? NULL : numbers + 8 + count) + 1; /* the call */
}
