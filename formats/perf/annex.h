/* What prec appends to a sample. */
#pragma once

#include "base/cursor.h"
#include "base/error.h"
#include "events/prec_abi.h"

/* The content of the part with this tag. It is empty if there is none. */
struct cursor annex_find(struct cursor annex, const char *tag);

/* A sparse copy of a stack, with each word back in its place. A zeroed one is ready. */
struct spread_stack {
    uint64_t *words;
    struct cursor gaps; /* between the words that are filled in */
};

/* Points *stack at the result. A malformed part gives an empty copy. */
MUST_CHECK pconv_error *spread_stack_fill(struct spread_stack *spread, struct cursor part,
                                          struct cursor *stack);
/* Call it before the next one is filled in, while the part is still there. */
void spread_stack_clear(struct spread_stack *spread);
