/* psym has two command lines, its own and that of addr2line. This is what they share. */
#pragma once

#include "common/arguments.h"

#include <stdbool.h>
#include <stdint.h>

/* One word of the input, which should be an address. */
struct query {
    uint64_t address;
    char *unreadable; /* the word itself if it is not an address; else NULL */
};

/*
 * How queries are read and answered. `print` gets a NULL answer for a word that is not an address.
 */
struct style {
    const struct command *command;
    void (*print)(const void *context, const struct query *query, const pconv_answer *answer);
    const void *context;
    uint64_t base;      /* added to each address before it is looked up */
    bool word_per_line; /* a line is one query, even when it is empty */
    bool quiet;
};

/* Parses a hexadecimal address, with or without "0x". */
bool parse_address(const char *word, size_t length, uint64_t *address);

/* Both return whether every query was an address. */
bool answer_words(pconv_symbols *symbols, const struct style *style, char *const *words,
                  size_t count);
/* Answers everything read so far before waiting for more, so a caller can query through a pipe. */
bool answer_standard_input(pconv_symbols *symbols, const struct style *style);

/* Prints the warnings from index `first` on, and returns the total number of warnings. */
size_t print_warnings(const pconv_symbols *symbols, const struct style *style, size_t first);

/* print.c */
void print_as_text(const void *context, const struct query *query, const pconv_answer *answer);
void print_as_json(const void *context, const struct query *query, const pconv_answer *answer);
bool list_as_text(void *context, const pconv_symbol *symbol);
bool list_as_json(void *context, const pconv_symbol *symbol);

/* addr2line.c */
int addr2line_main(int count, char **words);
