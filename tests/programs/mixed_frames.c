/*
 * Recurses with frame pointers for longer than a copy of the stack lasts, and then calls code that
 * has none. Build it with frame pointers, and with -fno-optimize-sibling-calls.
 */
#include <stdlib.h>
#include <time.h>

/* NOLINTBEGIN(clang-diagnostic-unknown-attributes,misc-no-recursion): this is built with GCC */
#define APART __attribute__((noinline, noclone))
#define WITHOUT_FRAME APART __attribute__((optimize("omit-frame-pointer")))

volatile unsigned long sink;

WITHOUT_FRAME static void leaf(void)
{
    for (int i = 0; i < 1000000; i++)
        sink++;
}

WITHOUT_FRAME static void inner(void)
{
    leaf();
    sink++;
}

WITHOUT_FRAME static void outer(void)
{
    inner();
    sink++;
}

/* It fills its frame with a text that must not turn up in a recording. */
APART static void descend(int depth)
{
    char filling[2048];
    for (size_t at = 0; at < sizeof filling; at++)
        filling[at] = "secret password!"[at % 16];
    __asm__ volatile("" : : "r"(filling) : "memory");
    if (depth > 1)
        descend(depth - 1);
    else
        while (clock() < CLOCKS_PER_SEC / 2)
            outer();
    sink++;
}
/* NOLINTEND(clang-diagnostic-unknown-attributes,misc-no-recursion) */

int main(int count, char **words)
{
    descend(count > 1 ? (int)strtol(words[1], NULL, 10) : 1);
    return 0;
}
