/* Queries and their answers, for psym's own command line and for that of addr2line. */
#pragma once

#include "psym/stand_in.h"
#include "psym/words.h"

#include <jansson.h>

#include <stdbool.h>
#include <stdint.h>

/* A place that was asked about. A name makes one query for each symbol that has it. */
struct query {
    uint64_t address;
    char *word;         /* as it was given, unless it was an address; else NULL */
    const char *reason; /* why the word stands for no address; else NULL */
};

/* How queries are read and answered. `print` gets a NULL answer for a query that has a reason. */
struct style {
    const struct command *command;
    void (*print)(const void *context, const struct query *query, const pconv_answer *answer);
    const void *context;
    uint64_t base;      /* added to each address before it is looked up */
    bool word_per_line; /* a line is one query, even if empty or an ambiguous name */
    bool quiet;
};

/* Both return whether every query stood for an address. */
bool answer_words(pconv_symbols *symbols, const struct style *style, char *const *words,
                  size_t count);
/* Answers everything read so far before waiting for more, so a caller can query through a pipe. */
bool answer_standard_input(pconv_symbols *symbols, const struct style *style);

/* Prints the warnings from index `first` on, and returns the total number of warnings. */
size_t print_warnings(const pconv_symbols *symbols, const struct style *style, size_t first);

/* print.c */
json_t *json_from_bytes(const char *bytes);
void print_as_text(const void *context, const struct query *query, const pconv_answer *answer);
void print_as_json(const void *context, const struct query *query, const pconv_answer *answer);
bool list_as_text(void *context, const pconv_symbol *symbol);
bool list_as_json(void *context, const pconv_symbol *symbol);

/* The stand-ins. */
int addr2line_main(struct words words);
int llvm_main(struct words words);
