/* The main event's moments, a thread at a time and in time order. */
#pragma once

#include "views/view.h"

/* A lane holds one thread's moments, even if the thread's name or labels changed along the way. */
struct lane {
    int32_t pid, tid;
    uint32_t key;        /* its comm, where there is no tid to know it by */
    uint32_t comm;       /* its latest name */
    size_t first, count; /* its range of the lanes' `moments` */
    int64_t value;
};

/* A zeroed struct is empty. */
struct lanes {
    const struct profile *profile;
    TABLE(struct lane, key) list; /* the busiest first */
    VEC(uint32_t) moments;        /* indexes into the profile's timeline */
};

MUST_CHECK pconv_error *lanes_init(struct lanes *lanes, const pconv_profile *view);
void lanes_deinit(struct lanes *lanes);

static inline const struct moment *lanes_moment(const struct lanes *lanes, size_t index)
{
    return &lanes->profile->timeline.items[lanes->moments.items[index]];
}

/* The moment's sample, with the moment's own count and weight. */
static inline struct sample lanes_sample(const struct lanes *lanes, size_t index)
{
    const struct moment *moment = lanes_moment(lanes, index);
    struct sample sample = lanes->profile->samples.items[moment->sample];
    sample.count = moment->count;
    sample.weight = moment->weight;
    return sample;
}
