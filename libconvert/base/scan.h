/* Taking apart a line of text. */
#pragma once

#include "base/text.h"

static inline bool is_blank(char character)
{
    return character == ' ' || character == '\t';
}

static inline char *scan_blanks(char *at)
{
    while (is_blank(*at))
        at++;
    return at;
}

/* Its value, or -1. */
int hex_digit(char character);

/* Steps over a number of at most 64 bits, with or without "0x". Stays put if there is none. */
bool scan_hex(char **at, uint64_t *number);
