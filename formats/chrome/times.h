/* Nanoseconds, written as the microseconds that viewers add up in floating point. */
#pragma once

#include "base/text.h"

#define MICROSECOND_DECIMALS 3

/* Up to here, about 12 days, a double tells an eighth of a nanosecond. */
#define LATEST_EXACT_TIME (UINT64_C(1000) << 40)

void times_add_moment(struct text *text, uint64_t time);

/*
 * The number which, added to the start, gives the very double that the end is read as; with
 * `ends_early`, the double before it. An end that rounding puts past the next start makes
 * speedscope leave its frame open. The result still rounds to the true nanoseconds.
 */
void times_add_duration(struct text *text, uint64_t start, uint64_t end, bool ends_early);
