#include "symbolize/recording_advice.h"

#include "model/quantity.h"
#include "symbolize/symbolizer.h"
#include "symbols/jit/spelling.h"

#include <inttypes.h>

/* A Python that only started up has few frames of its own, whatever its flags. */
#define FEWEST_PYTHON_SAMPLES 100

static pconv_error *hint_at_flags(struct capture *capture)
{
    const struct history *history = &capture->code.history;
    AUTO_FREE bool *is_unnamed = calloc(history->spaces.count, sizeof *is_unnamed);
    AUTO_FREE VEC(const struct runtime *) told = {0};
    TRY_ALLOC(is_unnamed);
    VEC_EACH (raw, &capture->raw_frames) {
        if (raw->jit != NO_ID || raw->region == NO_ID)
            continue;
        const struct region *region = &history->regions.items[raw->region];
        is_unnamed[region->space] |=
            history->files.files.items[region->file].kind == CODE_ANONYMOUS;
    }
    for (uint32_t space = 0; space < history->spaces.count; space++) {
        const struct runtime *runtime = capture->code.jit.traits[space].runtime;
        bool is_news = is_unnamed[space] && jit_index_owner(&capture->code.jit, space) == NO_ID;
        VEC_EACH (earlier, &told)
            is_news &= *earlier != runtime;
        if (!is_news || !runtime)
            continue;
        TRY(vec_push(&told, runtime));
        TRY(feedback_warn(capture->symbolizer->feedback,
                          "process %d runs %s, and has JIT frames without names; %s",
                          history->spaces.items[space].pid, runtime->name, runtime->advice));
    }
    return NULL;
}

struct python_tally {
    int64_t samples, in_python;
};

static bool names_python(const struct jit_index *jit, uint32_t space)
{
    uint32_t owner = jit_index_owner(jit, space);
    if (owner == NO_ID)
        return false;
    struct jit_process process = jit->processes[owner];
    const struct jit_table *table =
        jit->sources.items[process.dump == NO_ID ? process.map : process.dump].table;
    return table->codes.count && jit_is_python(table->codes.items);
}

static pconv_error *hint_at_frame_pointers(struct capture *capture)
{
    const struct profile *profile = capture->profile;
    struct python_tally tally = {0};
    AUTO_FREE bool *is_python = calloc(profile->threads.count + 1, sizeof *is_python);
    TRY_ALLOC(is_python);
    bool has_any = false;
    for (size_t id = 0; id < profile->threads.count; id++) {
        uint32_t space =
            id_timeline_latest(&capture->code.history.space_of_pid, profile->threads.items[id].pid);
        has_any |= is_python[id] = names_python(&capture->code.jit, space);
    }
    for (size_t id = capture->samples.first; has_any && id < capture->samples.end; id++) {
        const struct sample *sample = &profile->samples.items[id];
        const struct stack *stack = &profile->stacks.items[sample->stack];
        if (!is_python[sample->thread])
            continue;
        uint32_t depth = 0;
        while (depth < stack->depth &&
               profile_location_of(profile, stack->frames[depth])->kind != FRAME_JIT)
            depth++;
        tally.samples += sample->count;
        tally.in_python += depth < stack->depth ? sample->count : 0;
    }
    if (tally.samples < FEWEST_PYTHON_SAMPLES || tally.in_python > tally.samples / 2)
        return NULL;
    return feedback_warn(
        capture->symbolizer->feedback,
        "%.0f%% of Python's samples have no Python frame, as happens when it is built without frame pointers; record python -X perf_jit (3.13 or later) with perf record -k mono --call-graph dwarf",
        percent_of((double)(tally.samples - tally.in_python), (double)tally.samples));
}

/*
 * Without -X perf, Python generates no code, so there are no unnamed frames to hint at the cause.
 */
static pconv_error *hint_at_trampolines(struct capture *capture)
{
    const struct profile *profile = capture->profile;
    if (profile->has_woven_frames ||
        pool_find(&profile->strings, "_PyEval_EvalFrameDefault") == NO_ID)
        return NULL;
    const struct runtime *python = NULL;
    double samples = 0, in_python = 0;
    for (size_t id = capture->samples.first; id < capture->samples.end; id++) {
        const struct sample *sample = &profile->samples.items[id];
        uint32_t space = id_timeline_latest(&capture->code.history.space_of_pid,
                                            profile->threads.items[sample->thread].pid);
        const struct runtime *runtime =
            space == NO_ID ? NULL : capture->code.jit.traits[space].runtime;
        samples += (double)sample->count;
        if (runtime && same_text(runtime->name, "Python") &&
            !capture->code.jit.traits[space].has_anonymous_code) {
            in_python += (double)sample->count;
            python = runtime;
        }
    }
    if (!python || in_python < FEWEST_PYTHON_SAMPLES || in_python < samples / 2)
        return NULL;
    return feedback_warn(capture->symbolizer->feedback,
                         "the stacks show Python's interpreter and not the script's functions; %s",
                         python->advice);
}

static void add_advice(const struct origin *origin, enum stack_ending ending, struct text *text)
{
    const uint32_t largest_copy = 65528;
    if (ending == ENDS_WITHOUT_FRAME_POINTER && origin->stack_copy_size)
        text_add(
            text,
            "past the part of the stack that could be unwound, they reach code that keeps no frame pointer; build that code with -fno-omit-frame-pointer");
    else if (ending == ENDS_WITH_COPY && origin->stack_copy_size < largest_copy)
        text_format(text,
                    "they are deeper than the %" PRIu32
                    " bytes that were copied; record with --call-graph dwarf,%" PRIu32,
                    origin->stack_copy_size, largest_copy);
    else if (ending == ENDS_WITH_COPY)
        text_add(
            text,
            "they are deeper than the kernel can copy; build with -fno-omit-frame-pointer, and record with prec or with --call-graph fp");
    else if (ending == ENDS_AT_DEPTH_LIMIT)
        text_add(
            text,
            "they reach the kernel's limit on frames; raise kernel.perf_event_max_stack, and record with --call-graph fp,DEPTH");
    else if (ending == ENDS_WITHOUT_FRAME_POINTER)
        text_add(
            text,
            "they reach code that keeps no frame pointer; record with --call-graph dwarf, or build that code with -fno-omit-frame-pointer");
    else if (ending == ENDS_IN_GENERATED_CODE)
        text_add(
            text,
            "they reach generated code that keeps no frame pointer; if that is a JVM's, run it with -XX:+PreserveFramePointer");
    else if (ending == ENDS_UNSUPPORTED)
        text_add(
            text,
            "copies of stacks are unwound only for x86-64 and AArch64; record with --call-graph fp");
    else
        text_add(
            text,
            "they reach code without call-frame information or frame pointers; supply missing binaries with --debug-dir or --symfs");
}

static pconv_error *explain_truncation(struct capture *capture)
{
    const double notable_percent = 1;
    double samples = (double)capture->sample_count;
    for (enum stack_ending ending = ENDS_WHOLE + 1; ending < STACK_ENDINGS; ending++) {
        double share = percent_of((double)capture->endings[ending], samples);
        if (share < notable_percent)
            continue;
        AUTO_FREE struct text advice = {0};
        add_advice(&capture->code.origin, ending, &advice);
        TRY(text_error(&advice));
        TRY(feedback_warn(capture->symbolizer->feedback,
                          "%.1f%% of the stacks end in [truncated]: %s", share,
                          text_string(&advice)));
    }
    return NULL;
}

pconv_error *give_recording_advice(struct capture *capture)
{
    TRY(explain_truncation(capture));
    if (capture->symbolizer->options->no_jit || capture->symbolizer->options->no_symbolize)
        return NULL;
    TRY(hint_at_flags(capture));
    if (!capture->code.jit.sources.count)
        TRY(hint_at_trampolines(capture));
    return capture->code.origin.stack_copy_size || !capture->code.jit.sources.count
               ? NULL
               : hint_at_frame_pointers(capture);
}
