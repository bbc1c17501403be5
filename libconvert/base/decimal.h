/* Numbers with decimals, kept exact. */
#pragma once

#include "base/text.h"

struct decimal {
    int64_t digits;
    unsigned scale; /* how many of the digits follow the point */
};

/*
 * Reads all of the text as a number such as 12, -0.5 or 1e+06, rounded to `most_decimals`.
 * False if it is none, or needs more than 63 bits.
 */
bool decimal_parse(const char *text, size_t length, unsigned most_decimals, struct decimal *number);

/* Reads a number and multiplies it by ten to the power of `decimals`: 1.5 and 3 give 1500. */
bool decimal_parse_fixed(const char *text, size_t length, unsigned decimals, int64_t *number);

/* Reads bytes, or a size such as 512M or 1.5GiB. The units are powers of 1024. */
bool decimal_parse_size(const char *text, uint64_t *bytes);

/* False if the difference needs more than 63 bits. */
bool decimal_subtract(struct decimal from, struct decimal amount, struct decimal *difference);
double decimal_value(struct decimal number);

/* Writes the number without trailing zeros after the point. */
void text_add_decimal(struct text *text, struct decimal number);
