/*
 * What gperftools and jemalloc have in common: stacks of bare addresses, and after them a copy of
 * the process's /proc/self/maps.
 */
#pragma once

#include "ingest/reader.h"
#include "io/lines.h"

/* Set the first two members and zero the rest. */
struct address_stacks {
    pconv_builder *builder;
    const pconv_input *input;
    uint64_t end;                 /* of the stacks, in the input */
    VEC(struct extent) allocator; /* the code of its library */
    frame_list frames;
};

void address_stacks_deinit(struct address_stacks *stacks);

/* Reads the mappings from this offset to the end of the input. */
MUST_CHECK pconv_error *address_stacks_load_maps(struct address_stacks *stacks, uint64_t offset);
/* The same for text, where a heading comes before them. Without one, `end` is the input's size. */
MUST_CHECK pconv_error *address_stacks_find_maps(struct address_stacks *stacks);

/* Sets `frames` from return addresses in hex, leaf first. *is_whole says that nothing else follows.
 */
MUST_CHECK pconv_error *address_stacks_scan(struct address_stacks *stacks, char *text,
                                            bool *is_whole);

/* Reads a number that may have blanks around it, and then the character `after` unless that is 0.
 */
bool scan_amount(char **at, int64_t *amount, char after);
