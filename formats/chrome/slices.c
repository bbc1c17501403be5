#include "formats/chrome/slices.h"

#include "base/sort.h"

/* Each slice makes a stack as deep as its nesting, so the work grows with the square of this. */
#define DEEPEST_TRACK 10000

/* A writer that rounds starts and durations apart is off by up to this many nanoseconds. */
#define ROUNDING 1000

struct open_slice {
    uint64_t end;
    uint64_t first_end; /* of this slice and those around it */
    uint32_t frame;
};

struct sweep {
    pconv_builder *builder;
    const struct slice_weighing *weighing;
    uint32_t thread;
    VEC(struct open_slice) open;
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
    uint64_t lasted = time - sweep->position;
    sweep->position = time;
    if (!sweep->open.count)
        return NULL;
    sweep->frames.count = 0;
    for (size_t i = sweep->open.count; i-- > 0;)
        TRY(vec_push(&sweep->frames, sweep->open.items[i].frame));
    struct decimal weight = {(int64_t)lasted / weighing->nanoseconds_per_digit, weighing->scale};
    for (; weight.scale && weight.digits % 10 == 0; weight.scale--)
        weight.digits /= 10;
    uint32_t stack;
    TRY(builder_add_stack(sweep->builder, &sweep->frames, &stack));
    struct sample_spec sample = plain_sample(stack, sweep->thread, weighing->event, weight);
    sample.time = weighing->has_times ? weighing->origin + time : NO_TIME;
    return builder_add_sample(sweep->builder, sample);
}

/* There must be room for it. */
static void push_open(struct sweep *sweep, uint64_t end, uint32_t frame)
{
    uint64_t around = sweep->open.count ? vec_last(&sweep->open)->first_end : UINT64_MAX;
    sweep->open.items[sweep->open.count++] = (struct open_slice){end, MIN(end, around), frame};
}

/* A slice that outlasts the one around it stays open without it. */
static pconv_error *close_until(struct sweep *sweep, uint64_t time)
{
    while (sweep->open.count && vec_last(&sweep->open)->first_end <= time) {
        uint64_t end = vec_last(&sweep->open)->first_end;
        TRY(charge_until(sweep, end));
        size_t count = sweep->open.count;
        while (sweep->open.count && vec_last(&sweep->open)->first_end == end)
            sweep->open.count--;
        for (size_t i = sweep->open.count; i < count; i++)
            if (sweep->open.items[i].end > end)
                push_open(sweep, sweep->open.items[i].end, sweep->open.items[i].frame);
    }
    return NULL;
}

/* Rounding can make a slice start just before its neighbour ends, or end just after its parent. */
static void fit_slice(struct sweep *sweep, struct slice *slice, struct slice_faults *faults)
{
    if (slice->end == UNENDED) {
        faults->unended++;
        slice->end = sweep->open.count ? vec_last(&sweep->open)->end : sweep->weighing->last_time;
    }
    for (; sweep->open.count && slice->end > vec_last(&sweep->open)->end; sweep->open.count--) {
        uint64_t end = vec_last(&sweep->open)->end, inside = end - slice->start,
                 outside = slice->end - end;
        if (MIN(inside, outside) > ROUNDING) {
            faults->overlapping++;
            return;
        }
        if (outside <= inside) {
            slice->end = end;
            return;
        }
    }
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
                               const struct slice_weighing *weighing, struct slice_faults *faults)
{
    SCOPED(sweep_deinit) struct sweep sweep = {builder, weighing, thread};
    TRY(sort_slices(track));
    VEC_EACH (slice, &track->slices) {
        TRY(close_until(&sweep, slice->start));
        TRY(charge_until(&sweep, slice->start));
        fit_slice(&sweep, slice, faults);
        if (sweep.open.count == DEEPEST_TRACK)
            return error_new(PCONV_ERROR_INPUT, "slices nest deeper than the limit of %d",
                             DEEPEST_TRACK);
        TRY(vec_reserve(&sweep.open, 1));
        push_open(&sweep, slice->end, slice->frame);
    }
    return close_until(&sweep, UINT64_MAX);
}
