/* What psym's two command lines, its own and addr2line's, share. */
#pragma once

#include "common/arguments.h"

#include <stdbool.h>
#include <stdint.h>

/* One word of the input, which should be an address. */
struct query {
    uint64_t address;
    char *unreadable; /* the word, if it is none */
};

/* A way of answering. `answer` is NULL for a query that is no address. */
struct style {
    const struct command *command;
    void (*print)(const void *context, const struct query *query, const pconv_answer *answer);
    const void *context;
    uint64_t base;      /* added to each address before it is looked up */
    bool word_per_line; /* a line is one query, even when it is empty */
    bool quiet;
};

/* Hex, with or without "0x". */
bool parse_address(const char *word, size_t length, uint64_t *address);

/* Both return whether every query was an address. */
bool answer_words(pconv_symbols *symbols, const struct style *style, char *const *words,
                  size_t count);
/* Answers all that has arrived before it waits for more. */
bool answer_standard_input(pconv_symbols *symbols, const struct style *style);

/* Prints the warnings from number `first` on, and returns how many there are. */
size_t print_warnings(const pconv_symbols *symbols, const struct style *style, size_t first);

/* print.c */
void print_as_text(const void *context, const struct query *query, const pconv_answer *answer);
void print_as_json(const void *context, const struct query *query, const pconv_answer *answer);
bool list_as_text(void *context, const pconv_symbol *symbol);
bool list_as_json(void *context, const pconv_symbol *symbol);

/* addr2line.c */
int addr2line_main(int count, char **words);
