/* Weights as people read them. */
#pragma once

#include "base/text.h"

/* Appends "1.25 s", "340 KiB" or "12,345", according to the unit. */
void text_add_quantity(struct text *text, int64_t value, const char *unit);

/* 0 when the whole is. */
static inline double percent_of(double part, double whole)
{
    return whole ? 100 * part / whole : 0;
}
