/* The words by which users name a place: ADDRESS, NAME, NAME+OFFSET and NAME+OFFSET/SIZE. */
#pragma once

#include "common/arguments.h"

/* Parses a hexadecimal address, with or without "0x". */
bool parse_address(const char *word, size_t length, uint64_t *address);

/* Whether the word starts as a symbol's name does. */
bool may_be_name(const char *word, size_t length);

/* Free its list. */
struct places {
    uint64_t *addresses; /* one for each symbol of the name */
    size_t count;
    uint64_t offset;
    const char *reason; /* why there is none */
};

struct places find_places(const struct command *command, pconv_symbols *symbols, const char *word,
                          size_t length);

/* Free its name, which is NULL if no function or variable holds the address. */
pconv_symbol find_holder(const struct command *command, pconv_symbols *symbols, uint64_t address);
