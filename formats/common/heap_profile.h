/* A heap profile, whose sampled allocations each stand for many. */
#pragma once

#include "formats/common/address_stacks.h"

/* The stack's amounts, in the order of the text: "OBJECTS: BYTES [ALL OBJECTS: ALL BYTES]". */
struct heap_amounts {
    int64_t in_use[2], allocated[2];
};

bool heap_amounts_scan(char **at, struct heap_amounts *amounts);

struct heap_profile {
    uint32_t in_use[2], allocated[2]; /* events; the last two are NO_ID if it has none */
    int64_t rate;                     /* the mean number of bytes between samples, or 0 for all */
    double (*to_integer)(double);
};

/* Adds the events under pprof's names. From then on, stacks lose the allocator's own frames. */
MUST_CHECK pconv_error *heap_profile_start(struct heap_profile *heap, struct address_stacks *stacks,
                                           bool has_allocated);
/* Adds the stack in `frames`, with the amounts that its samples stand for. */
MUST_CHECK pconv_error *heap_profile_add(const struct heap_profile *heap,
                                         struct address_stacks *stacks,
                                         const struct heap_amounts *amounts);
