/* The name of a frame that can be in any of several pieces of generated code. */
#pragma once

#include "symbols/answers.h"
#include "symbols/jit/reuse.h"

struct described_code {
    uint32_t code;

    struct source_frame function;
};

/* Zeroed, with its first two members set, it is ready. */
struct ambiguity {
    const struct jit_table *table;
    bool as_written;

    TABLE(struct described_code, code) described;
    struct arena arena;
    struct text name;
};

void ambiguity_deinit(struct ambiguity *ambiguity);

/*
 * Sets *name to "[ambiguous: A | B]", which lasts until the next call, or to NULL if all the codes
 * are one function.
 */
MUST_CHECK pconv_error *ambiguity_name(struct ambiguity *ambiguity,
                                       const struct possible_codes *possible, const char **name);

/* Of codes that are one function: whether the latest one's line may be wrong for the others. */
MUST_CHECK pconv_error *ambiguity_doubts_line(struct ambiguity *ambiguity,
                                              const struct possible_codes *possible, bool *doubts);
