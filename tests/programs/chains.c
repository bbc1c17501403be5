/* Nested inlining, a cold path and a function that invites cloning. Looked up, never run. */
#include "chains.h"

volatile unsigned sink;

#ifdef DISCARD_IN_SAME_UNIT
DISCARDED(discarded)
#endif

static CALLED __attribute__((cold, noreturn)) void give_up(unsigned value)
{
    for (;;)
        sink = innermost(value);
}

INLINED unsigned outer(unsigned value)
{
    if (value == 12345)
        give_up(middle(value));
    return middle(value) + middle(sink);
}

static CALLED unsigned scaled(const unsigned *value, unsigned factor)
{
    return middle(*value) * factor;
}

CALLED unsigned holder(unsigned value)
{
    unsigned result = outer(value);
    return scaled(&result, 7) + other_unit(result);
}

int main(void)
{
    return (int)(holder(sink) + outer(sink));
}
