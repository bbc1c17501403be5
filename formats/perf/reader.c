#include "formats/format.h"
#include "formats/perf/hybrid.h"
#include "formats/perf/off_cpu.h"

#include "io/file.h"

#include <inttypes.h>
#include <time.h>

pconv_error *recording_add_stream(struct recording *recording, const char *name, const char *suffix,
                                  int fd, uint64_t start, uint64_t end)
{
    struct text full_name = {0};
    text_format(&full_name, "%s%s", name, suffix);
    pconv_error *error = text_error(&full_name);
    if (!error)
        error = vec_push(&recording->streams, (struct stream){full_name.data, fd, start, end});
    if (error) {
        free(full_name.data);
        file_close(&fd);
    }
    return error;
}

static void recording_deinit(struct recording *recording)
{
    attrs_deinit(&recording->attrs);
    VEC_EACH (stream, &recording->streams) {
        free(stream->name);
        file_close(&stream->fd);
    }
    free(recording->streams.items);
    free(recording->chunks.items);
    table_deinit(&recording->latest_readings);
    free(recording->earlier_readings.items);
    table_deinit(&recording->backward);
    table_deinit(&recording->deferred);
    pool_deinit(&recording->chains);
    tracepoints_deinit(&recording->tracepoints);
    waits_deinit(&recording->waits);
}

/* The kinds of cores of a hybrid processor make one profile, unless --event names one kind. */
static pconv_error *share_event(const struct recording *recording, const struct attr *attr,
                                struct text *name, struct event_spec *spec)
{
    const pconv_builder *builder = recording->builder;
    const struct attr *first;
    if (hybrid_names_one_kind(builder_options(builder)->event))
        return NULL;
    TRY(hybrid_find_first_like(&recording->attrs, attr, &first));
    if (first == attr && hybrid_add_shared_name(spec->name, name)) {
        spec->name = text_string(name);
    } else if (first && first != attr) {
        text_add(name, builder_event_name(builder, first->event));
        spec->name = text_string(name);
        spec->may_repeat = true;
    }
    return text_error(name);
}

static pconv_error *add_event(struct recording *recording, struct attr *attr)
{
    if (event_kind_is_dummy(&attr->kind) && !attr->has_samples)
        return NULL;
    AUTO_FREE struct text derived = {0};
    event_kind_add_name(&attr->kind, &derived);
    TRY(text_error(&derived));
    bool is_cpu_time = event_kind_is_cpu_time(&attr->kind);
    bool is_off_cpu = attr->name && starts_with(attr->name, OFF_CPU_EVENT);
    attr->wraps_waits = is_off_cpu && (attr->sample_type & PERF_SAMPLE_RAW);
    struct event_spec spec = {
        .name = attr->name         ? attr->name
                : attr->tracepoint ? attr->tracepoint->name
                                   : text_string(&derived),
        .unit = is_cpu_time || is_off_cpu ? "nanoseconds" : "count",
        .is_cpu_time = is_cpu_time,
        .period = attr_fixed_period(attr),
    };
    AUTO_FREE struct text shared = {0};
    TRY(share_event(recording, attr, &shared, &spec));
    return builder_add_event(recording->builder, &spec, &attr->event);
}

/* Latencies weigh the same samples once more, so they are an event only on request. Those of all
 * events add up, since each is time that an instruction waited. */
static pconv_error *add_latency_event(struct recording *recording)
{
    pconv_builder *builder = recording->builder;
    bool is_asked_for =
        builder_options(builder)->event && same_text(builder_options(builder)->event, "latency");
    uint32_t event = NO_ID;
    VEC_EACH (attr, &recording->attrs.list) {
        if (attr->has_latencies && !builder_options(builder)->event)
            TRY(feedback_warn(
                builder_feedback(builder),
                "%s: the samples have latencies, which --event latency weighs them by",
                recording->input->name));
        attr->has_latencies &= is_asked_for;
        if (attr->has_latencies && event == NO_ID)
            TRY(builder_add_event(builder, &(struct event_spec){"latency", "cycles"}, &event));
        attr->latency_event = event;
    }
    return NULL;
}

static pconv_error *add_events(struct recording *recording)
{
    struct attrs *attrs = &recording->attrs;
    if (!attrs->list.count)
        return error_new(PCONV_ERROR_INPUT, "%s: the recording describes no events",
                         recording->input->name);
    if (attrs->list.count > 1 && attrs->sample_id_at < 0)
        TRY(feedback_damage(builder_feedback(recording->builder),
                            "%s: the samples do not say which event they belong to, so all count "
                            "for the first",
                            recording->input->name));
    VEC_EACH (attr, &attrs->list)
        TRY(add_event(recording, attr));
    return add_latency_event(recording);
}

static pconv_error *report_fault(struct recording *recording, const struct fault *fault,
                                 bool is_damage, const char *what)
{
    if (!fault->count)
        return NULL;
    return (is_damage ? feedback_damage : feedback_warn)(
        builder_feedback(recording->builder),
        "%s: skipped %" PRIu64 " record%s %s; the first is of type %" PRIu32 ", at byte %" PRIu64,
        recording->streams.items[fault->stream].name, fault->count, fault->count == 1 ? "" : "s",
        what, fault->type, fault->offset);
}

/* LOST counts records of all kinds. Where LOST_SAMPLES is there too, it describes the same loss. */
static pconv_error *report_losses(struct recording *recording)
{
    uint64_t lost = recording->lost_samples ? recording->lost_samples : recording->lost_records;
    builder_count_lost(recording->builder, lost);
    if (!lost)
        return NULL;
    return feedback_warn(builder_feedback(recording->builder),
                         "%s: the kernel lost %" PRIu64
                         " samples while recording; a larger buffer (perf record -m) or a lower "
                         "rate (-F) helps",
                         recording->input->name, lost);
}

static bool follows_frame_pointers(const struct attr *attr)
{
    return (attr->sample_type & PERF_SAMPLE_CALLCHAIN) && !attr->omits_user_chain &&
           !(attr->branch_type & PERF_SAMPLE_BRANCH_CALL_STACK);
}

static pconv_error *describe_stacks(struct recording *recording)
{
    VEC_EACH (attr, &recording->attrs.list) {
        struct stack_method method = {.follows_frame_pointers = follows_frame_pointers(attr),
                                      .register_mask = attr->user_regs,
                                      .has_copy = attr->sample_type & PERF_SAMPLE_STACK_USER,
                                      .copy_size = attr->stack_copy_size};
        if (attr->has_samples)
            TRY(builder_expect_stacks(recording->builder, attr->event, method));
    }
    return NULL;
}

static pconv_error *read_recording(struct recording *recording)
{
    pconv_builder *builder = recording->builder;
    TRY(read_header(recording));
    TRY(scan_streams(recording));
    TRY(add_events(recording));
    builder_origin(builder)->lacks_kernel_map = false;
    builder_origin(builder)->has_times = recording->attrs.all_timed;
    const struct attr *first = recording->attrs.list.items;
    builder_origin(builder)->clock = !first->has_clock                 ? CLOCK_OF_PERF
                                     : first->clock == CLOCK_MONOTONIC ? CLOCK_OF_JITS
                                                                       : CLOCK_OTHER;
    TRY(describe_stacks(recording));
    TRY(builder_end_history(builder));
    if (off_cpu_is_asked_for(recording))
        TRY(off_cpu_prepare(recording));
    TRY(decode_samples(recording));
    TRY(report_fault(recording, &recording->malformed, true, "whose content overruns its size"));
    TRY(report_fault(recording, &recording->orphaned, true, "of no event that the file describes"));
    TRY(report_fault(recording, &recording->unknown, false, "of unknown type"));
    TRY(report_fault(recording, &recording->traced, false,
                     "of a hardware trace, which perf inject --itrace turns into samples"));
    return report_losses(recording);
}

static pconv_error *read_perf(pconv_builder *builder, const pconv_input *input)
{
    SCOPED(recording_deinit) struct recording recording = {.builder = builder, .input = input};
    pconv_error *error = read_recording(&recording);
    /*
     * If a file changed, report that instead of the error it caused. The caller checks the main
     * file.
     */
    VEC_EACH (stream, &recording.streams)
        if (stream->is_part)
            error = error_first(
                file_check_unchanged(stream->fd, stream->name, stream->end, stream->modified),
                error);
    return error;
}

static bool recognize_perf(const uint8_t *head, size_t size)
{
    return size >= 8 && (!memcmp(head, PERF_MAGIC, 8) || !memcmp(head, PERF_MAGIC_BIG_ENDIAN, 8));
}

const pconv_format perf_format = {
    .size = sizeof(pconv_format),
    .name = "perf",
    .description = "perf.data: a file, a pipe or a --threads directory",
    .recognize = recognize_perf,
    .read = read_perf,
    .traits = PCONV_FORMAT_BINARY,
};
