/* The address space behind a pconv_symbols. open.c builds it, and the other files here ask it. */
#pragma once

#include "convert/settings.h"
#include "symbolize/code_map.h"

#include <libconvert/symbols.h>

/* What the answers of one slice point to. */
struct kept_answers {
    struct arena names;
    pconv_frame *frames;
};

struct pconv_symbols {
    const pconv_options *options;
    struct symbol_store store;
    struct feedback feedback;
    struct code_map code;
    uint32_t space;
    uint64_t time;
    bool has_time; /* it was set */
    bool marks_ambiguous;
    struct catalogue *catalogue; /* NULL until a name is looked for */

    /* Of the last look-up. */
    VEC(pconv_answer) answers;
    VEC(struct kept_answers) kept;
};

/* look_up.c */
void forget_answers(pconv_symbols *symbols);

/* list.c: lists the symbols of all parts. Their starts are addresses here, not offsets. */
MUST_CHECK pconv_error *enumerate_space(pconv_symbols *symbols, struct enumeration *enumeration);

/* names.c. It accepts NULL. */
void catalogue_destroy(struct catalogue *catalogue);
