/*
 * A small call tree or string table can expand to a huge number of frames or bytes. These count the
 * expanded amounts, and refuse an input if they are out of proportion to its size. One thread calls
 * them at a time.
 */
#pragma once

#include "io/input.h"
#include "model/profile.h"

struct expansion_limit {
    const struct profile *profile;
    uint64_t size;                        /* of the input; 0 if a program supplies the samples */
    size_t stacks_before, strings_before; /* bytes of earlier inputs */
    uint64_t frames, name_bytes;
};

struct expansion_limit expansion_limit_for(const struct profile *profile, const pconv_input *input);

MUST_CHECK pconv_error *expansion_limit_count_frames(struct expansion_limit *expansion,
                                                     size_t depth);
MUST_CHECK pconv_error *expansion_limit_count_name(struct expansion_limit *expansion,
                                                   size_t length);
