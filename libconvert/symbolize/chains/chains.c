#include "symbolize/chains/chains.h"

#include "symbolize/chains/repair.h"
#include "symbolize/naming.h"
#include "symbolize/symbolizer.h"

#define GAP_MARK "[unknown caller]"

static void note_other_events(const struct capture *capture)
{
    const struct profile *profile = capture->profile;
    VEC_EACH (event, &capture->chains.other_events)
        for (size_t id = capture->samples.first; id < capture->samples.end; id++) {
            const struct sample *sample = &profile->samples.items[id];
            if (sample->event != *event || sample->stack < capture->stacks.first)
                continue;
            struct chain_outcome *outcome =
                &capture->chains.outcomes[sample->stack - capture->stacks.first];
            outcome->is_of_other_event |= !outcome->unwound;
        }
}

static void take_out_join_marks(struct capture *capture)
{
    struct chains *chains = &capture->chains;
    for (size_t id = capture->stacks.first; id < capture->stacks.end; id++) {
        struct stack *stack = &capture->profile->stacks.items[id];
        uint32_t depth = 0;
        while (depth < stack->depth && stack->frames[depth] != chains->join_mark)
            depth++;
        if (depth == stack->depth)
            continue;
        memmove((uint32_t *)stack->frames + 1, stack->frames, depth * sizeof *stack->frames);
        *stack = (struct stack){stack->frames + 1, stack->depth - 1};
        chains->outcomes[id - capture->stacks.first].unwound = (uint16_t)MIN(depth, UINT16_MAX);
        chains->are_recorded = true;
    }
}

/* Replaces a stack's frames in place. Samples refer to it by number, so they all follow. */
static pconv_error *stack_replace_frames(struct profile *profile, struct stack *stack,
                                         const frame_list *frames)
{
    uint32_t *copy = arena_allocate(&profile->stack_frames, frames->count * sizeof *copy);
    TRY_ALLOC(copy);
    memcpy(copy, frames->items, frames->count * sizeof *copy);
    *stack = (struct stack){copy, (uint32_t)frames->count};
    return NULL;
}

static pconv_error *cut_after_wrong_files(struct capture *capture)
{
    AUTO_FREE frame_list mended = {0};
    const struct history *history = &capture->code.history;
    AUTO_FREE bool *is_wrong = calloc(history->files.files.count + 1, sizeof *is_wrong);
    TRY_ALLOC(is_wrong);
    bool has_any = false;
    for (uint32_t file = 0; file < history->files.files.count; file++) {
        TRY(unwinder_used_wrong_file(capture->unwinder, file, &is_wrong[file]));
        has_any |= is_wrong[file];
    }
    for (size_t id = capture->stacks.first; has_any && id < capture->stacks.end; id++) {
        struct stack *stack = &capture->profile->stacks.items[id];
        struct chain_outcome *outcome = &capture->chains.outcomes[id - capture->stacks.first];
        mended.count = 0;
        for (uint32_t depth = 0; depth < stack->depth && !outcome->was_cut; depth++) {
            const struct raw_frame *raw = capture_raw_frame(capture, stack->frames[depth]);
            TRY(vec_push(&mended, stack->frames[depth]));
            outcome->was_cut = raw && raw->jit == NO_ID && raw->region != NO_ID &&
                               is_wrong[history->regions.items[raw->region].file];
        }
        if (!outcome->was_cut)
            continue;
        outcome->is_of_other_event = true;
        if (stack->frames[stack->depth - 1] != capture->truncation_mark)
            outcome->ending = ENDS_WITHOUT_RULE;
        TRY(vec_push(&mended, capture->truncation_mark));
        TRY(stack_replace_frames(capture->profile, stack, &mended));
    }
    return NULL;
}

struct opening {
    struct code_map *map;
    VEC(uint32_t) files;
};

static pconv_error *open_source(void *context, unsigned lane, size_t task)
{
    (void)lane;
    const struct opening *opening = context;
    const struct symbol_source *source;
    return code_map_source(opening->map, opening->files.items[task], &source);
}

pconv_error *chains_open_sources(struct capture *capture)
{
    if (!capture->chains.are_recorded)
        return NULL;
    const struct history *history = &capture->code.history;
    AUTO_FREE bool *has_frames = calloc(history->files.files.count + 1, sizeof *has_frames);
    TRY_ALLOC(has_frames);
    VEC_EACH (raw, &capture->raw_frames)
        if (raw->side == SIDE_USER && raw->jit == NO_ID && raw->region != NO_ID)
            has_frames[history->regions.items[raw->region].file] = true;
    struct opening opening = {&capture->code};
    pconv_error *error = NULL;
    for (uint32_t file = 0; !error && file < history->files.files.count; file++)
        if (has_frames[file])
            error = vec_push(&opening.files, file);
    if (!error)
        error = parallel_run(&(struct parallel_job){
            opening.files.count, capture->symbolizer->threads, &opening, open_source,
            .sideline = &capture->symbolizer->loading_kallsyms});
    free(opening.files.items);
    return error;
}

pconv_error *chains_prepare(struct capture *capture)
{
    struct chains *chains = &capture->chains;
    bool has_copies = capture->unwinder && capture->code.origin.stack_copy_size;
    if (!has_copies && !chains->are_recorded && !chains->are_joined)
        return NULL;
    TRY_ALLOC(chains->outcomes = calloc(capture->stacks.end - capture->stacks.first + 1,
                                        sizeof *chains->outcomes));
    if (chains->are_joined)
        take_out_join_marks(capture);
    if (has_copies)
        TRY(cut_after_wrong_files(capture));
    chains->are_recorded &= !capture->symbolizer->options->no_symbolize;
    if (!chains->are_recorded)
        return NULL;
    note_other_events(capture);
    return profile_add_marker(capture->profile, GAP_MARK, &chains->gap_mark);
}

static void count_endings(struct capture *capture)
{
    struct profile *profile = capture->profile;
    bool has_cut_any = false;
    for (size_t id = capture->samples.first; id < capture->samples.end; id++) {
        const struct sample *sample = &profile->samples.items[id];
        if (sample->stack < capture->stacks.first)
            continue;
        struct chain_outcome outcome =
            capture->chains.outcomes[sample->stack - capture->stacks.first];
        if (LIKELY(!outcome.was_cut && outcome.ending == ENDS_WHOLE))
            continue;
        uint64_t count = (uint64_t)MAX(sample->count, 0);
        has_cut_any |= outcome.was_cut;
        if (outcome.was_cut && outcome.was_marked) {
            capture->endings[ENDS_AT_DEPTH_LIMIT] -=
                MIN(count, capture->endings[ENDS_AT_DEPTH_LIMIT]);
            profile->samples_truncated -= MIN(count, profile->samples_truncated);
        }
        if (outcome.ending != ENDS_WHOLE) {
            capture->endings[outcome.ending] += count;
            profile->samples_truncated += count;
        }
    }
    /*
     * Cut stacks may now be equal. Merging them is slow and only tidies, so do it for small
     * profiles.
     */
    const size_t small_profile = 8192;
    capture->symbolizer->has_equal_frames |= has_cut_any && profile->samples.count < small_profile;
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
    location.routine = 0;
    return profile_add_location(profile, &location, &profile->frames.items[frame].location);
}

pconv_error *chains_finish(struct capture *capture)
{
    struct chains *chains = &capture->chains;
    if (chains->outcomes)
        count_endings(capture);
    if (!chains->inferred.count)
        return NULL;
    VEC_EACH (raw, &chains->inferred)
        TRY(profile_set_frame(capture->profile, raw->frame, (struct frame){raw->address, NO_ID}));
    TRY(name_frames(capture, chains->inferred.items, chains->inferred.count, NULL));
    VEC_EACH (raw, &chains->inferred)
        TRY(mark_as_inferred(capture->profile, raw->frame));
    return NULL;
}
