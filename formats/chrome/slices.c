#include "formats/chrome/slices.h"

#include "base/sort.h"

/* Each slice makes a stack as deep as it lies, so the work grows with the square of this. */
#define DEEPEST_TRACK 10000

struct sweep {
    pconv_builder *builder;
    const struct slice_weighing *weighing;
    uint32_t thread;
    VEC(struct slice) open;
    frame_list frames;
    uint64_t position;
};

static void sweep_deinit(struct sweep *sweep)
{
    free(sweep->open.items);
    free(sweep->frames.items);
}

static pconv_error *charge_until(struct sweep *sweep, uint64_t time)
{
    const struct slice_weighing *weighing = sweep->weighing;
    if (time <= sweep->position)
        return NULL;
    sweep->frames.count = 0;
    for (size_t i = sweep->open.count; i-- > 0;)
        TRY(vec_push(&sweep->frames, sweep->open.items[i].frame));
    struct decimal weight = {(int64_t)(time - sweep->position) / weighing->nanoseconds_per_digit,
                             weighing->scale};
    for (; weight.scale && weight.digits % 10 == 0; weight.scale--)
        weight.digits /= 10;
    struct new_sample sample = plain_sample(&sweep->frames, sweep->thread, weighing->event, weight);
    sample.time = weighing->has_times ? weighing->origin + time : NO_TIME;
    sweep->position = time;
    return sweep->open.count ? builder_add_sample(sweep->builder, sample) : NULL;
}

static pconv_error *close_until(struct sweep *sweep, uint64_t time)
{
    for (; sweep->open.count && vec_last(&sweep->open)->end <= time; sweep->open.count--)
        TRY(charge_until(sweep, vec_last(&sweep->open)->end));
    return NULL;
}

/* By start, the longer first; equal ones stay in the order of the file. */
static pconv_error *sort_slices(struct track *track)
{
    for (int pass = 0; pass < 2; pass++) {
        VEC_EACH (slice, &track->slices)
            *slice = (struct slice){~slice->end, ~slice->start, slice->frame};
        TRY(vec_sort_by_key(&track->slices));
    }
    return NULL;
}

pconv_error *track_add_samples(struct track *track, pconv_builder *builder, uint32_t thread,
                               const struct slice_weighing *weighing)
{
    SCOPED(sweep_deinit) struct sweep sweep = {builder, weighing, thread};
    TRY(sort_slices(track));
    VEC_EACH (slice, &track->slices) {
        TRY(close_until(&sweep, slice->start));
        TRY(charge_until(&sweep, slice->start));
        /* Rounding can leave a slice a little longer than the one around it. */
        if (sweep.open.count)
            slice->end = MIN(slice->end, vec_last(&sweep.open)->end);
        if (sweep.open.count == DEEPEST_TRACK)
            return error_new(PCONV_ERROR_INPUT, "slices nest deeper than the limit of %d",
                             DEEPEST_TRACK);
        TRY(vec_push(&sweep.open, *slice));
    }
    return close_until(&sweep, UINT64_MAX);
}
