/* Taking apart text files that are read whole, such as symbol lists. */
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

/* Steps over a number of at most 64 bits, with or without "0x". Stays put if there is none. */
bool scan_hex(char **at, uint64_t *number);

struct line_scanner {
    char *next, *end;
    size_t number;  /* of the line last returned */
    bool was_whole; /* that line had its line end */
};

/*
 * Lines are terminated in place. The content may be UTF-8, or UTF-16 with a byte-order mark,
 * which is converted, and its lines may end in LF or CRLF.
 */
MUST_CHECK pconv_error *line_scanner_init(struct line_scanner *scanner, struct text *content);

/* NULL after the last. */
char *line_scanner_next(struct line_scanner *scanner);
