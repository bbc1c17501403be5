/* What becomes of an input's samples once the last has been read. */
#include "ingest/direct.h"
#include "ingest/public_builder.h"
#include "symbolize/recording_advice.h"
#include "symbolize/naming.h"
#include "symbolize/return_sites.h"
#include "symbolize/snapshot_map.h"
#include "transform/kernel_addresses.h"
#include "model/rewrite.h"

static void add_time_span(const pconv_builder *builder)
{
    const struct origin *origin = &builder->origin;
    int64_t start = 0;
    if (origin->has_wall_clock &&
        __builtin_add_overflow(origin->first_time, origin->wall_minus_clock, &start))
        start = 0;
    if (origin->capture_start || origin->capture_duration)
        profile_add_time_span(builder->profile, origin->capture_start, NO_TIME,
                              (uint64_t)origin->capture_duration);
    else if (origin->last_time)
        profile_add_time_span(builder->profile, start, origin->first_time,
                              origin->last_time - origin->first_time);
}

static pconv_error *index_raw_frames(pconv_builder *builder)
{
    size_t frames = builder->profile->frames.count;
    TRY(vec_reserve(&builder->raw_of_frame, frames));
    builder->raw_of_frame.count = frames;
    memset(builder->raw_of_frame.items, 0xff, frames * sizeof *builder->raw_of_frame.items);
    for (uint32_t raw = 0; raw < builder->raw_frames.count; raw++)
        builder->raw_of_frame.items[builder->raw_frames.items[raw].frame] = raw;
    return NULL;
}

/* A file of ours with floating kernel addresses can be named only by where its stacks start. */
static void note_floating_roots(pconv_builder *builder)
{
    bool has_any = false;
    VEC_EACH (raw, &builder->raw_frames)
        has_any |= address_is_floating(raw->address);
    const struct profile *profile = builder->profile;
    for (size_t id = builder->first_stack; has_any && id < profile->stacks.count; id++) {
        struct stack stack = profile->stacks.items[id];
        for (uint32_t depth = stack.depth; depth-- > 0;) {
            const struct raw_frame *raw = builder_raw_frame(builder, stack.frames[depth]);
            if (raw && address_is_floating(raw->address)) {
                origin_note_kernel_root(&builder->origin, raw_frame_target(raw) + 1);
                break;
            }
        }
    }
}

/* The repair changes nothing that naming reads, and reads nothing that naming changes. */
struct stack_work {
    pconv_builder *builder;
    pthread_mutex_t stacks_lock; /* is held while the stacks must stay as they were recorded */
    pconv_error *error;
};

static void repair_stacks(void *context)
{
    struct stack_work *work = context;
    work->error = chains_repair(work->builder, &work->stacks_lock);
}

static pconv_error *name_frames_and_mend_stacks(pconv_builder *builder)
{
    struct stack_work work = {builder, PTHREAD_MUTEX_INITIALIZER};
    struct sideline sideline = {0};
    pthread_mutex_lock(&work.stacks_lock);
    if (settings_threads(builder->options) > 1 && builder->chains.are_recorded)
        sideline_start(&sideline, repair_stacks, &work);
    bool is_aside = sideline.is_started;
    pconv_error *error = snapshot_map_withhold(builder);
    pthread_mutex_unlock(&work.stacks_lock);
    if (!error)
        error = name_frames(builder, 0, &sideline);
    sideline_join(&sideline);
    if (!error && !is_aside)
        repair_stacks(&work);
    if (error)
        pconv_error_free(work.error);
    return error ? error : work.error;
}

static void replace_frames(const void *replacements, struct stack_edit *stack)
{
    for (uint32_t depth = 0; depth < stack->depth; depth++)
        stack->frames[depth] = ((const uint32_t *)replacements)[stack->frames[depth]];
}

/* Frames of different periods may have turned out the same, and so may stacks that were cut. */
static pconv_error *merge_equal_frames(pconv_builder *builder)
{
    struct profile *profile = builder->profile;
    AUTO_FREE uint32_t *replacements = calloc(profile->frames.count + 1, sizeof *replacements);
    TRY_ALLOC(replacements);
    for (uint32_t frame = 0; frame < profile->frames.count; frame++)
        replacements[frame] = frame;
    VEC_EACH (raw, &builder->raw_frames)
        if (raw->period)
            TRY(profile_add_frame(profile, profile->frames.items[raw->frame],
                                  &replacements[raw->frame]));
    return profile_rewrite(profile, &(struct rewrite){replacements, replace_frames});
}

static pconv_error *finish_frames(pconv_builder *builder)
{
    TRY(feed_finish(builder));
    if (!builder->is_sealed && !builder->waiting.count && !builder->raw_frames.count) {
        add_time_span(builder);
        return NULL;
    }
    if (!builder->is_sealed)
        TRY(builder_seal(builder));
    TRY(builder_place_addresses(builder));
    add_time_span(builder);
    builder_drop_frame_index(builder);
    TRY(index_raw_frames(builder));
    note_floating_roots(builder);
    TRY(return_sites_gather(builder));
    TRY(untimed_code_decide(builder));
    TRY(chains_prepare(builder));
    unwinder_destroy(builder->unwinder);
    builder->unwinder = NULL;
    TRY(name_frames_and_mend_stacks(builder));
    TRY(chains_finish(builder));
    TRY(untimed_code_finish(builder));
    TRY(give_recording_advice(builder));
    return builder->has_equal_frames ? merge_equal_frames(builder) : NULL;
}

pconv_error *builder_finish(pconv_builder *builder)
{
    TRY(finish_frames(builder));
    return pruning_finish(&builder->pruning, builder->profile);
}
