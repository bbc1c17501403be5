#include "symbolize/untimed_code.h"

#include "symbolize/snapshot_map.h"
#include "symbolize/symbolizer.h"
#include "symbols/jit/ambiguity.h"

#define MOST_PERIODS 1024
#define SHORTEST_PERIOD 1000000

/* In a frame's period: its address is reused, and nothing says when the code was there. */
#define UNDATED UINT16_MAX

#define NEVER ((struct validity){UINT64_MAX, 0})

void untimed_code_prepare(struct capture *capture)
{
    const struct origin *origin = &capture->code.origin;
    struct untimed_code *untimed = &capture->untimed;
    untimed->period_length =
        MAX((origin->last_time - origin->first_time) / MOST_PERIODS + 1, SHORTEST_PERIOD);
    VEC_EACH (source, &capture->code.jit.sources)
        untimed->needs_times |=
            origin->has_times && !source->is_timed &&
            (source->table->ranges.has_overlaps || snapshot_map_is(capture, source));
}

void untimed_code_date(const struct capture *capture, struct jit_hit hit, uint64_t when,
                       struct raw_frame *raw, struct validity *validity)
{
    const struct jit_source *source = &capture->code.jit.sources.items[hit.source];
    const struct origin *origin = &capture->code.origin;
    /* A jitdump's times are of no use to an input that has none, such as a BPF tool's counts. */
    if ((source->is_timed && origin->has_times) || !source->table->ranges.has_overlaps)
        return;
    /* A forked child still runs code that its parent has long overwritten. */
    if (hit.is_inherited) {
        raw->period = UNDATED;
        return;
    }
    if (!jit_address_is_reused(source->table, raw_frame_target(raw)))
        return;
    raw->period = UNDATED;
    if (!capture->untimed.needs_times)
        return;
    validity_narrow(validity, when, origin->first_time);
    validity_narrow(validity, when, saturating_add(origin->last_time, 1));
    if (when < origin->first_time || when > origin->last_time)
        return;
    uint64_t length = capture->untimed.period_length, period = (when - origin->first_time) / length;
    raw->period = (uint16_t)(period + 1);
    validity_narrow(validity, when, origin->first_time + period * length);
    validity_narrow(validity, when, saturating_add(origin->first_time + period * length, length));
}

static void widen(struct validity *times, struct validity by)
{
    *times = (struct validity){MIN(times->first, by.first), MAX(times->last, by.last)};
}

pconv_error *untimed_code_note(struct capture *capture, const struct new_sample *samples,
                               size_t count)
{
    struct untimed_code *untimed = &capture->untimed;
    for (const struct new_sample *sample = samples; sample < samples + count; sample++) {
        uint32_t stack = sample->stack;
        if (stack < capture->stacks.first)
            continue;
        while (untimed->stack_times.count <= stack - capture->stacks.first)
            TRY(vec_push(&untimed->stack_times, NEVER));
        widen(&untimed->stack_times.items[stack - capture->stacks.first],
              sample->time == NO_TIME ? ALWAYS : (struct validity){sample->time, sample->time});
    }
    return NULL;
}

static pconv_error *find_frame_times(const struct capture *capture, struct validity **times)
{
    const struct profile *profile = capture->profile;
    TRY_ALLOC(*times = calloc(profile->frames.count + 1, sizeof **times));
    for (size_t frame = capture->frames.first; frame < capture->frames.end; frame++)
        (*times)[frame] = capture->untimed.needs_times ? NEVER : ALWAYS;
    for (size_t id = 0; id < capture->untimed.stack_times.count; id++) {
        struct stack stack = profile->stacks.items[capture->stacks.first + id];
        for (uint32_t depth = 0; depth < stack.depth; depth++)
            widen(&(*times)[stack.frames[depth]], capture->untimed.stack_times.items[id]);
    }
    return NULL;
}

static pconv_error *decide_frame(struct capture *capture, struct ambiguity *ambiguity,
                                 const struct code_sighting *sighting, struct raw_frame *raw)
{
    struct possible_codes possible;
    jit_reuse_list(ambiguity->table, sighting, &possible);
    if (!possible.count)
        return NULL;
    raw->region = possible.codes[0];
    if (possible.count == 1)
        return NULL;
    const char *name;
    TRY(ambiguity_name(ambiguity, &possible, &name));
    bool doubts_line;
    TRY(ambiguity_doubts_line(ambiguity, &possible, &doubts_line));
    if (!name && !doubts_line)
        return NULL;
    struct untimed_code *untimed = &capture->untimed;
    uint32_t pooled;
    TRY(pool_intern(&untimed->names, name, &pooled));
    return vec_push(&untimed->amendments,
                    (struct amendment){raw->frame, name ? AMEND_RENAME : AMEND_DROP_LINE,
                                       pool_text(&untimed->names, pooled)});
}

static pconv_error *decide_reused(struct capture *capture, uint32_t source,
                                  const struct validity *times)
{
    AUTO_FREE VEC(struct code_sighting) sightings = {0};
    AUTO_FREE VEC(struct raw_frame *) frames = {0};
    VEC_EACH (raw, &capture->raw_frames) {
        if (raw->jit != source || times[raw->frame].first > times[raw->frame].last)
            continue;
        TRY(vec_push(&frames, raw));
        TRY(vec_push(&sightings,
                     (struct code_sighting){raw_frame_target(raw),
                                            raw->period == UNDATED ? ALWAYS : times[raw->frame]}));
    }
    SCOPED(ambiguity_deinit)
    struct ambiguity ambiguity = {.table = capture->code.jit.sources.items[source].table,
                                  .as_written = capture->symbolizer->options->no_demangle};
    TRY(jit_reuse_narrow(ambiguity.table, sightings.items, sightings.count));
    for (size_t i = 0; i < frames.count; i++)
        if (frames.items[i]->period)
            TRY(decide_frame(capture, &ambiguity, &sightings.items[i], frames.items[i]));
    capture->symbolizer->has_equal_frames = true;
    return NULL;
}

pconv_error *untimed_code_decide(struct capture *capture)
{
    AUTO_FREE bool *is_reused = calloc(capture->code.jit.sources.count + 1, sizeof *is_reused);
    TRY_ALLOC(is_reused);
    VEC_EACH (raw, &capture->raw_frames)
        if (raw->period)
            is_reused[raw->jit] = true;
    AUTO_FREE struct validity *times = NULL;
    for (uint32_t source = 0; source < capture->code.jit.sources.count; source++) {
        if (!is_reused[source])
            continue;
        if (!times)
            TRY(find_frame_times(capture, &times));
        TRY(decide_reused(capture, source, times));
    }
    return NULL;
}

static pconv_error *amend(struct profile *profile, struct amendment amendment)
{
    struct location location = *profile_location_of(profile, amendment.frame);
    struct line line = {.caller = NO_ID};
    if (location.line == NO_ID)
        return NULL;
    if (amendment.kind == AMEND_WITHHOLD) {
        location.line = NO_ID;
        profile->modules.items[location.module].reason = REASON_FREED_BY_JVM;
    } else if (amendment.kind == AMEND_RENAME) {
        struct function function = {0};
        TRY(pool_intern(&profile->strings, amendment.name, &function.name));
        TRY(profile_add_function(profile, &function, &line.function));
        TRY(profile_add_line(profile, &line, &location.line));
    } else {
        line.function = profile_first_line(profile, &location)->function;
        TRY(profile_add_line(profile, &line, &location.line));
    }
    return profile_add_location(profile, &location,
                                &profile->frames.items[amendment.frame].location);
}

/* Threads find frames in any order, so sort them to make the output the same on every run. */
static int compare_amendments(const void *left, const void *right, void *context)
{
    const struct frame *frames = ((const struct profile *)context)->frames.items;
    const struct amendment *a = left, *b = right;
    int order = COMPARE(frames[a->frame].location, frames[b->frame].location);
    order = order ? order : COMPARE(a->kind, b->kind);
    return order || a->kind != AMEND_RENAME ? order : strcmp(a->name, b->name);
}

pconv_error *untimed_code_finish(struct capture *capture)
{
    struct untimed_code *untimed = &capture->untimed;
    if (untimed->amendments.count)
        qsort_r(untimed->amendments.items, untimed->amendments.count,
                sizeof *untimed->amendments.items, compare_amendments, capture->profile);
    VEC_EACH (amendment, &untimed->amendments)
        TRY(amend(capture->profile, *amendment));
    return NULL;
}
