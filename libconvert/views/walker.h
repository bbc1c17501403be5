/* How one walker moves through its stack. branches.h says what walkers are for. */
#pragma once

#include "views/branches.h"

/* Set in the last step of each frame. */
#define ENDS_FRAME (UINT32_C(1) << 31)

struct walker {
    const uint32_t *next_frame;
    uint64_t width;
    uint32_t frames_left;
    uint32_t step;   /* the next to take, or NO_ID at the end */
    uint32_t sample; /* or an item of `merged` */
    uint32_t group;  /* during a split */
};

static inline uint32_t empty_stack_step(const struct branching *branching)
{
    return (uint32_t)branching->captions->list.count;
}

static inline uint32_t text_of_step(const struct branching *branching, uint32_t step)
{
    return branching->steps[step] & ~ENDS_FRAME;
}

static inline const struct sample *sample_of(const struct branching *branching, uint32_t id)
{
    return &branching->view->profile->samples
                .items[branching->merged.count ? branching->merged.items[id].first_sample : id];
}

PREFETCHER void prefetch_weights(const struct branching *branching, uint32_t id)
{
    if (!branching->sample_weight)
        __builtin_prefetch(branching->merged.count ? (const void *)&branching->merged.items[id]
                                                   : sample_of(branching, id));
}

/* NO_ID if the thread has no caption. */
static inline uint32_t thread_step(const struct branching *branching, uint32_t sample)
{
    uint32_t step = empty_stack_step(branching) + 1 + sample_of(branching, sample)->thread;
    return text_of_step(branching, step) ? step : NO_ID;
}

static inline uint32_t enter_frame(const struct branching *branching, struct walker *walker)
{
    walker->frames_left--;
    return branching
        ->first_steps[branching->shape.is_reversed ? *walker->next_frame++ : *--walker->next_frame];
}

static inline void take_step(const struct branching *branching, struct walker *walker)
{
    bool is_reversed = branching->shape.is_reversed;
    if (!(branching->steps[walker->step] & ENDS_FRAME))
        walker->step += is_reversed ? 1 : -1;
    else if (walker->frames_left)
        walker->step = enter_frame(branching, walker);
    else if (is_reversed && walker->step <= empty_stack_step(branching))
        walker->step = thread_step(branching, walker->sample);
    else
        walker->step = NO_ID;
}
