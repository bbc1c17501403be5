/* Nanoseconds, written as the microseconds that viewers add up in floating point. */
#pragma once

#include "base/text.h"

#define MICROSECOND_DECIMALS 3

/* Up to this time, about 12 days, a double still resolves an eighth of a nanosecond. */
#define LATEST_EXACT_TIME (UINT64_C(1000) << 40)

void times_add_moment(struct text *text, uint64_t time);

/*
 * Writes a duration such that, in floating point, start + duration equals the end exactly, or with
 * `ends_early` the double just below it. Otherwise rounding could put an end after the next start,
 * and speedscope would leave the frame open. It still rounds to the true nanoseconds.
 */
void times_add_duration(struct text *text, uint64_t start, uint64_t end, bool ends_early);
