/*
 * An input's own rule for cutting its stacks short, as pprof's drop_frames and keep_frames are.
 *
 * The rule goes by names, so it has to wait for the symbolizer, and by then the stacks of all
 * inputs lie in one table. So the builder ends each stack with a frame that marks its rule, and
 * pruning takes that off again.
 */
#pragma once

#include "base/pattern.h"
#include "model/profile.h"

struct pruning {
    uint32_t drop_text, keep_text;

    struct pattern drop, keep;
    uint32_t mark; /* a frame */
};

/* Inputs that have the same rule share it. A zeroed list prunes nothing. */
typedef VEC(struct pruning) pruning_list;

MUST_CHECK pconv_error *prunings_apply(pruning_list *prunings, struct profile *profile);
void prunings_deinit(pruning_list *prunings);
