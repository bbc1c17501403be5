/* The entries of bpftrace's maps, whether they came as text or as JSON. */
#pragma once

#include "formats/common/symbol_text.h"

/* What the stacks at one place in a map's keys look like, over all entries. */
struct stack_votes {
    uint32_t map, part;
    int64_t for_kernel; /* less those against */
};

struct entries {
    pconv_builder *builder;
    bool is_surveying; /* the first of two passes, which only votes */
    struct string_pool maps;
    TABLE(struct stack_votes) votes;
    VEC(struct printed_frame) printed;
    frame_list frames;
};

void entries_deinit(struct entries *entries);

/* The key has its parts joined by commas, and each frame on a line of its own. It is changed. */
MUST_CHECK pconv_error *entries_add(struct entries *entries, const char *map, char *key,
                                    struct decimal value);
