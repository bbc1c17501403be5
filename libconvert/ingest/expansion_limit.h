/*
 * A call tree or a table of strings can stand for far more than its input has bytes. These count
 * what is spelled out, and refuse an input that outgrows its size. One thread calls them at a time.
 */
#pragma once

#include "io/input.h"
#include "model/profile.h"

struct expansion_limit {
    const struct profile *profile;
    uint64_t size;                        /* 0 if a program brings the samples */
    size_t stacks_before, strings_before; /* bytes of earlier inputs */
    uint64_t frames, name_bytes;
};

struct expansion_limit expansion_limit_for(const struct profile *profile, const pconv_input *input);

MUST_CHECK pconv_error *expansion_limit_count_frames(struct expansion_limit *expansion,
                                                     size_t depth);
MUST_CHECK pconv_error *expansion_limit_count_name(struct expansion_limit *expansion,
                                                   size_t length);
