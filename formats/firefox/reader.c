#include "formats/firefox/firefox.h"
#include "formats/firefox/stacks.h"

#include <inttypes.h>

#define NEWEST_PROCESSED_VERSION 75
#define OLDEST_GECKO_VERSION 5
#define ONE 1000000 /* with FINE_DECIMALS */

struct reading {
    pconv_builder *builder;
    struct firefox_document document;
    struct firefox_stacks stacks;
    uint64_t skipped;
};

static void reading_deinit(struct reading *reading)
{
    firefox_document_deinit(&reading->document);
    firefox_stacks_deinit(&reading->stacks);
}

static bool recognize_firefox(const uint8_t *head, size_t size)
{
    return (json_head_has_outer_key(head, size, "meta") &&
            (json_head_has_key(head, size, "preprocessedProfileVersion") ||
             json_head_has_key(head, size, "stackwalk"))) ||
           (json_head_has_outer_key(head, size, "libs") &&
            json_head_has_key(head, size, "breakpadId")) ||
           (json_head_has_outer_key(head, size, "threads") &&
            json_head_has_key(head, size, "frameTable"));
}

/* What a thread's weights are. */
struct weighing {
    struct event_spec event;
    bool counts;           /* a weight is a number of samples */
    int64_t cpu_time_unit; /* in nanoseconds; 0 if its samples do not tell their CPU time */
};

static struct weighing weighing_of(const struct firefox_process *process,
                                   const struct firefox_thread *thread)
{
    const char *type = thread->weight_type ? thread->weight_type : "samples",
               *cpu = process->cpu_time_unit ? process->cpu_time_unit : "";
    struct weighing weighing = {{"time", "nanoseconds", .is_default = true, .may_repeat = true}};
    if (process->event && process->unit) {
        weighing.event.name = process->event;
        weighing.event.unit = process->unit;
        weighing.event.is_cpu_time = event_name_is_cpu_time(process->event, process->unit);
        weighing.event.lacks_counts = !process->has_times;
    } else if (same_text(type, "bytes")) {
        weighing.event.name = weighing.event.unit = "bytes";
    } else if (!same_text(type, "tracing-ms")) {
        weighing.counts = true;
        weighing.event.period = MAX(process->interval, 0);
        weighing.cpu_time_unit = same_text(cpu, "ns") ? 1 : same_text(cpu, "\xc2\xb5s") ? 1000 : 0;
    }
    if (weighing.counts && !weighing.event.period) {
        weighing.event.name = "samples";
        weighing.event.unit = "count";
    }
    return weighing;
}

/* Returns false if the weight is too large. */
static bool weigh(const struct weighing *weighing, int64_t cell, struct sample_spec *sample)
{
    if (weighing->cpu_time_unit)
        return !__builtin_mul_overflow(MAX(cell, 0), weighing->cpu_time_unit,
                                       &sample->weight.digits);
    cell = cell == NO_CELL ? ONE : cell;
    sample->count = weighing->counts ? cell / ONE : 1;
    sample->weight =
        (struct decimal){cell, same_text(weighing->event.unit, "nanoseconds") ? 0 : FINE_DECIMALS};
    if (weighing->event.period)
        return !__builtin_mul_overflow(sample->count, weighing->event.period,
                                       &sample->weight.digits);
    for (; sample->weight.scale && sample->weight.digits % 10 == 0; sample->weight.scale--)
        sample->weight.digits /= 10;
    return true;
}

static pconv_error *add_samples(struct reading *reading, const struct firefox_process *process,
                                const struct firefox_thread *thread)
{
    pconv_builder *builder = reading->builder;
    const column *columns = thread->tables.columns;
    struct weighing weighing = weighing_of(process, thread);
    /* The same samples weigh either their interval, or the CPU time that the thread has used. */
    const char *asked = builder_options(builder)->event;
    if (asked && same_text(asked, "cpu") && weighing.cpu_time_unit)
        weighing.event = (struct event_spec){"cpu", "nanoseconds", true, .may_repeat = true};
    else
        weighing.cpu_time_unit = 0;
    const column *weights = &columns[weighing.cpu_time_unit ? SAMPLE_CPU_TIME : SAMPLE_WEIGHT];
    struct sample_spec sample = plain_sample(0, 0, 0, (struct decimal){0});
    TRY(builder_add_event(builder, &weighing.event, &sample.event));
    TRY(builder_add_thread(builder, (struct task_ids){thread->pid, thread->tid}, thread->name, 0,
                           &sample.thread));
    uint64_t elapsed = 0;
    for (int64_t row = 0; row < (int64_t)columns[SAMPLE_STACK].count; row++) {
        int64_t time = column_cell(&columns[SAMPLE_TIME], row),
                step = column_cell(&columns[SAMPLE_TIME_DELTA], row);
        elapsed = step == NO_CELL ? (uint64_t)time : elapsed + (uint64_t)step;
        sample.time = process->has_times && (time != NO_CELL || step != NO_CELL)
                          ? (uint64_t)process->start_time + elapsed
                          : NO_TIME;
        TRY(firefox_add_stack(&reading->stacks, columns[SAMPLE_STACK].items[row], &sample.stack));
        if (sample.stack == NO_ID || !weigh(&weighing, column_cell(weights, row), &sample)) {
            reading->skipped++;
            continue;
        }
        TRY(builder_add_sample(builder, sample));
    }
    return NULL;
}

static pconv_error *add_threads(struct reading *reading)
{
    VEC_EACH (thread, &reading->document.threads) {
        const struct firefox_process *process = &reading->document.processes.items[thread->process];
        size_t samples = thread->tables.columns[SAMPLE_STACK].count;
        if (!thread->is_whole || !process->is_shared_whole)
            reading->skipped += samples;
        if (!thread->is_whole || !process->is_shared_whole || !samples)
            continue;
        const struct firefox_tables *own =
            thread->tables.columns[STACK_FRAME].count ? &thread->tables : &process->shared;
        if (reading->stacks.own != own) {
            firefox_stacks_deinit(&reading->stacks);
            reading->stacks = (struct firefox_stacks){reading->builder, process, own};
        }
        TRY(add_samples(reading, process, thread));
    }
    return NULL;
}

static pconv_error *check_version(const struct reading *reading, const pconv_input *input)
{
    const struct firefox_process *first = reading->document.processes.items;
    bool has_frames = false;
    VEC_EACH (thread, &reading->document.threads)
        has_frames |=
            thread->tables.columns[STACK_FRAME].count || thread->tables.columns[SAMPLE_STACK].count;
    if (!has_frames && !first->processed_version && first->version < OLDEST_GECKO_VERSION)
        return error_new(
            PCONV_ERROR_INPUT,
            "%s: it has no threads as a Firefox Profiler profile has had them since 2017",
            input->name);
    if (first->processed_version > NEWEST_PROCESSED_VERSION)
        return feedback_warn(builder_feedback(reading->builder),
                             "%s: its format is version %" PRId64
                             ", and pconv knows those up to %d",
                             input->name, first->processed_version, NEWEST_PROCESSED_VERSION);
    VEC_EACH (thread, &reading->document.threads)
        if (thread->tables.columns[FRAME_TEXT].count && first->version &&
            first->version < OLDEST_GECKO_VERSION)
            return error_new(
                PCONV_ERROR_INPUT,
                "%s: this Gecko profile is of version %" PRId64
                ", from before 2017; open it at profiler.firefox.com and save it again",
                input->name, first->version);
    return NULL;
}

static pconv_error *read_firefox(pconv_builder *builder, const pconv_input *input)
{
    SCOPED(reading_deinit) struct reading reading = {builder};
    SCOPED(json_stream_destroy) struct json_stream *json = NULL;
    TRY(json_stream_create(input, builder_feedback(builder), &json));
    TRY(firefox_document_load(&reading.document, json));
    TRY(json_stream_finish(json, "part of a Firefox Profiler profile", false));
    TRY(check_version(&reading, input));
    builder_origin(builder)->has_wall_clock = reading.document.processes.items->start_time > 0;
    TRY(add_threads(&reading));
    if (!reading.skipped)
        return NULL;
    return feedback_damage(builder_feedback(builder),
                           "%s: skipped %" PRIu64 " samples whose stacks are not whole in the file",
                           input->name, reading.skipped);
}

const pconv_format firefox_format = {
    .size = sizeof(pconv_format),
    .name = "firefox",
    .description =
        "the Firefox Profiler's JSON, as samply and Firefox write it; a compact timeline",
    .recognize = recognize_firefox,
    .read = read_firefox,
    .write = firefox_write,
    .suffixes = {".firefox.json"},
    .traits = PCONV_FORMAT_TIMELINE | PCONV_FORMAT_ONE_EVENT,
};
