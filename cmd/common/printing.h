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

/* Prints text from a file with control characters escaped, so it cannot drive the terminal. */
void print_harmless(const char *text);
