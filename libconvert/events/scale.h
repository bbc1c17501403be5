#pragma once

#include <stdint.h>

/* What an event would have counted, had it run for all the time that it was enabled. */
static inline uint64_t scale_count(uint64_t value, uint64_t enabled, uint64_t running)
{
    if (running >= enabled)
        return value;
    long double scaled =
        running ? (long double)value * (long double)enabled / (long double)running + 0.5L : 0;
    return scaled >= 0x1p64L ? UINT64_MAX : (uint64_t)scaled;
}
