/* The inline chains of a list of addresses, as a symbol source finds them. */
#pragma once

#include "base/arena.h"
#include "base/table.h"
#include "symbols/names.h"
#include "symbols/options.h"

/* One step of a chain, in the source's own words. Its strings must outlive the answers. */
struct source_frame {
    const char *name; /* NULL if unknown */
    const char *file; /* of the line; NULL if unknown */
    const char *home; /* the file that defines the function; NULL if unknown */
    uint32_t start_line;
    uint32_t style; /* enum name_style */

    uint32_t line, discriminator;
};

struct answer_name {
    const char *raw;

    const char *shown, *system;
};

struct answer_function {
    struct source_frame origin; /* the key is its fields up to the style */
    const char *name, *system_name;
};

struct answer_line {
    uint32_t function, number, discriminator;
};

/* A zeroed struct with its options set is empty. */
struct answers {
    const struct symbol_options *options;
    bool keeps_nameless;           /* a line that lies in no function is an answer too */
    VEC(struct answer_line) lines; /* of each address in turn, innermost first */
    VEC(size_t) ends;              /* of each address's lines; it has none if it is unnamed */
    TABLE(struct answer_function, origin.style) functions;
    TABLE(struct answer_name, raw) names;
    const char *missing_split; /* a .dwo that would have said more, or NULL */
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
