/* Writing to standard output from one thread, without printf's cost. */
#pragma once

#include <stdint.h>
#include <stdio.h>

static inline void print(const char *text)
{
    fputs_unlocked(text, stdout);
}

void print_decimal(uint64_t number);
/* With "0x". */
void print_hex(uint64_t number);

/* Text from a file, with control characters as escapes, so that it stays on its line and off the
 * terminal's controls. */
void print_harmless(const char *text);
