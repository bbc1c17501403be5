/* A chunk's stack traces, as the builder knows them. */
#pragma once

#include "formats/jfr/values.h"
#include "ingest/reader.h"

/* Set the first two members and zero the rest. It serves one chunk. */
struct jfr_stacks {
    pconv_builder *builder;
    const struct jfr_values *values;
    struct string_pool chains; /* each is the bytes of a frame and of those inlined into it */
    frame_list frame_of_chain, frames;
    VEC(uint32_t) known; /* the stacks, by the meaning of their constants */
    size_t truncated;    /* how many of those lack their roots */
    struct string_pool names;
    VEC(struct line_spec) lines;
    struct text kind, class, name;
};

void jfr_stacks_deinit(struct jfr_stacks *stacks);

/* A stack trace that is absent gives a stack without frames. */
MUST_CHECK pconv_error *jfr_add_stack(struct jfr_stacks *stacks, struct jfr_value trace,
                                      uint32_t *stack);
