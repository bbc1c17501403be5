/* Weights as people read them. */
#pragma once

#include "base/text.h"

/* Appends "1.25 s", "340 KiB" or "12,345", according to the unit. */
void text_add_quantity(struct text *text, int64_t value, unsigned scale, const char *unit);

/* The same for a mean, which is rounded. */
void text_add_amount(struct text *text, double value, unsigned scale, const char *unit);

/* The full name for a unit or its symbol ("us"), or the word itself. */
const char *unit_named(const char *word);
/* 0 for a unit that is not of time. */
double unit_nanoseconds(const char *unit);
/* 0 for a unit that is not of memory. */
double unit_bytes(const char *unit);
/* The name for an event whose input gives only its unit, such as "time" or "space". */
const char *unit_event_name(const char *unit);

/* 0 if the whole is 0. */
static inline double percent_of(double part, double whole)
{
    return whole ? 100 * part / whole : 0;
}
