/*
 * The answers that a symbol source gives for a list of addresses. Each answer is a chain: the
 * function that holds the address, with the functions that are inlined there.
 */
#pragma once

#include "base/arena.h"
#include "base/table.h"
#include "symbols/names.h"
#include "symbols/options.h"

/* One frame of a chain, before demangling. Its strings must outlive the answers. */
struct source_frame {
    const char *name; /* NULL if unknown */
    const char *file; /* of the line; NULL if unknown */
    const char *home; /* the file that defines the function; NULL if unknown */
    uint32_t start_line;
    uint32_t style; /* enum name_style */

    uint32_t line, column, discriminator;
};

struct answer_name {
    const char *raw;
    size_t style; /* enum name_style */

    const char *shown, *system;
};

struct answer_function {
    struct source_frame origin; /* the key is its fields up to the style */
    const char *name, *system_name;
};

struct answer_line {
    uint32_t function, number, column, discriminator;
};

/* A zeroed struct with its options set is empty. */
struct answers {
    const struct symbol_options *options;
    bool keeps_nameless;           /* also keep a source line that lies in no known function */
    VEC(struct answer_line) lines; /* of each address in turn, innermost first */
    VEC(size_t) ends;              /* where each address's lines end; an unnamed one has none */
    TABLE(struct answer_function, origin.style) functions;
    TABLE(struct answer_name, style) names;
    const char *missing_split; /* the name of a .dwo file that was not found, or NULL */
    struct arena arena;
    struct text scratch;
};

/* Answers the next address. A chain is dropped if its outermost frame has no name. */
MUST_CHECK pconv_error *answers_add(struct answers *answers, const struct source_frame *chain,
                                    size_t depth);

/* Answers the next address with a bare name, which may be NULL. */
MUST_CHECK pconv_error *answers_add_name(struct answers *answers, const char *name,
                                         enum name_style style);

/* Leaves the answers empty and usable. */
void answers_deinit(struct answers *answers);
