#include "symbolize/chains/chains.h"

#include "symbolize/chains/repair.h"
#include "symbolize/naming.h"

static void note_other_events(const pconv_builder *builder)
{
    const struct profile *profile = builder->profile;
    VEC_EACH (event, &builder->chains.other_events)
        for (size_t id = builder->first_sample; id < profile->samples.count; id++) {
            const struct sample *sample = &profile->samples.items[id];
            if (sample->event == *event && sample->stack >= builder->first_stack)
                builder->chains.outcomes[sample->stack - builder->first_stack].is_of_other_event =
                    true;
        }
}

static pconv_error *cut_after_wrong_files(pconv_builder *builder)
{
    AUTO_FREE frame_list mended = {0};
    const struct history *history = &builder->history;
    AUTO_FREE bool *is_wrong = calloc(history->files.files.count + 1, sizeof *is_wrong);
    TRY_ALLOC(is_wrong);
    bool has_any = false;
    for (uint32_t file = 0; file < history->files.files.count; file++) {
        TRY(unwinder_used_wrong_file(builder->unwinder, file, &is_wrong[file]));
        has_any |= is_wrong[file];
    }
    for (size_t id = builder->first_stack; has_any && id < builder->profile->stacks.count; id++) {
        struct stack *stack = &builder->profile->stacks.items[id];
        struct chain_outcome *outcome = &builder->chains.outcomes[id - builder->first_stack];
        mended.count = 0;
        for (uint32_t depth = 0; depth < stack->depth && !outcome->was_cut; depth++) {
            const struct raw_frame *raw = builder_raw_frame(builder, stack->frames[depth]);
            TRY(vec_push(&mended, stack->frames[depth]));
            outcome->was_cut = raw && raw->jit == NO_ID && raw->region != NO_ID &&
                               is_wrong[history->regions.items[raw->region].file];
        }
        if (!outcome->was_cut)
            continue;
        outcome->is_of_other_event = true;
        if (stack->frames[stack->depth - 1] != builder->truncation_mark)
            outcome->ending = ENDS_WITHOUT_RULE;
        TRY(vec_push(&mended, builder->truncation_mark));
        TRY(stack_replace_frames(builder->profile, stack, &mended));
    }
    return NULL;
}

struct opening {
    struct ahead *ahead;
    VEC(uint32_t) files;
};

static pconv_error *open_source(void *context, unsigned lane, size_t task)
{
    (void)lane;
    const struct opening *opening = context;
    struct symbol_source *source;
    return ahead_open(opening->ahead, opening->files.items[task], &source);
}

/* Naming and repairing share these, and then only read them. */
static pconv_error *open_sources(pconv_builder *builder)
{
    const struct history *history = &builder->history;
    AUTO_FREE bool *has_frames = calloc(history->files.files.count + 1, sizeof *has_frames);
    TRY_ALLOC(has_frames);
    VEC_EACH (raw, &builder->raw_frames)
        if (raw->side == SIDE_USER && raw->jit == NO_ID && raw->region != NO_ID)
            has_frames[history->regions.items[raw->region].file] = true;
    struct opening opening = {&builder->ahead};
    pconv_error *error = NULL;
    for (uint32_t file = 0; !error && file < history->files.files.count; file++)
        if (has_frames[file])
            error = vec_push(&opening.files, file);
    if (!error)
        error = parallel_run(
            &(struct parallel_job){opening.files.count, settings_threads(builder->options),
                                   &opening, open_source, .sideline = &builder->ahead.sideline});
    free(opening.files.items);
    return error;
}

pconv_error *chains_prepare(pconv_builder *builder)
{
    struct chains *chains = &builder->chains;
    bool has_copies = builder->unwinder && builder->origin.stack_copy_size;
    chains->are_recorded &= !builder->options->no_symbolize;
    if (!has_copies && !chains->are_recorded)
        return NULL;
    TRY_ALLOC(chains->outcomes = calloc(builder->profile->stacks.count - builder->first_stack + 1,
                                        sizeof *chains->outcomes));
    if (has_copies)
        TRY(cut_after_wrong_files(builder));
    if (!chains->are_recorded)
        return NULL;
    TRY(builder_add_marker(builder, GAP_MARK, &chains->gap_mark));
    note_other_events(builder);
    return open_sources(builder);
}

pconv_error *chains_repair(pconv_builder *builder, pthread_mutex_t *stacks_lock)
{
    return builder->chains.are_recorded ? chain_repair_all(builder, stacks_lock) : NULL;
}

static void count_endings(pconv_builder *builder)
{
    struct profile *profile = builder->profile;
    bool has_cut_any = false;
    for (size_t id = builder->first_sample; id < profile->samples.count; id++) {
        const struct sample *sample = &profile->samples.items[id];
        if (sample->stack < builder->first_stack)
            continue;
        struct chain_outcome outcome =
            builder->chains.outcomes[sample->stack - builder->first_stack];
        if (LIKELY(!outcome.was_cut && outcome.ending == ENDS_WHOLE))
            continue;
        uint64_t count = (uint64_t)MAX(sample->count, 0);
        has_cut_any |= outcome.was_cut;
        if (outcome.was_cut && outcome.was_marked) {
            builder->endings[ENDS_AT_DEPTH_LIMIT] -=
                MIN(count, builder->endings[ENDS_AT_DEPTH_LIMIT]);
            profile->samples_truncated -= MIN(count, profile->samples_truncated);
        }
        if (outcome.ending != ENDS_WHOLE) {
            builder->endings[outcome.ending] += count;
            profile->samples_truncated += count;
        }
    }
    /* Merging passes over the whole profile, and equal stacks change no output's meaning. */
    const size_t small_profile = 8192;
    builder->has_equal_frames |= has_cut_any && profile->samples.count < small_profile;
}

/* The function is known, and the line that made the call is not. */
static pconv_error *mark_as_inferred(struct profile *profile, uint32_t frame)
{
    struct location location = *profile_location_of(profile, frame);
    const struct line *line = profile_first_line(profile, &location);
    while (line && line->caller != NO_ID)
        line = profile_next_line(profile, line);
    if (line)
        TRY(profile_add_line(profile, &(struct line){.function = line->function, .caller = NO_ID},
                             &location.line));
    location.is_inferred = true;
    return profile_add_location(profile, &location, &profile->frames.items[frame].location);
}

pconv_error *chains_finish(pconv_builder *builder)
{
    struct chains *chains = &builder->chains;
    if (chains->outcomes)
        count_endings(builder);
    if (!chains->inferred.count)
        return NULL;
    size_t first = builder->raw_frames.count;
    VEC_EACH (raw, &chains->inferred)
        TRY(builder_add_raw_frame(builder, raw));
    TRY(name_frames(builder, first, NULL));
    VEC_EACH (raw, &chains->inferred)
        TRY(mark_as_inferred(builder->profile, raw->frame));
    return NULL;
}
