#include "formats/perf/off_cpu.h"

#include "model/quantity.h"
#include "model/waiting_event.h"

#include <inttypes.h>

#define RECORDING_COMMAND \
    "perf record -g -e cpu-clock -e context-switches/period=1/ --switch-events, or prec --off-cpu, as a user who may sample the kernel"
/* The low bits of sched_switch's prev_state are the kinds of sleep. */
#define SLEEPING_STATES 0xff

static bool is_tracepoint(const struct attr *attr, const char *name)
{
    return attr->tracepoint ? same_text(attr->tracepoint->name, name)
                            : attr->name && same_text(attr->name, name);
}

static bool samples_switches(const struct attr *attr)
{
    return (attr->kind.type == PERF_TYPE_SOFTWARE &&
            attr->kind.config == PERF_COUNT_SW_CONTEXT_SWITCHES) ||
           is_tracepoint(attr, "sched:sched_switch");
}

static bool is_perfs_own(const struct attr *attr)
{
    return attr->name && starts_with(attr->name, OFF_CPU_EVENT);
}

static pconv_error *infer_switch(struct waits *waits, const struct attr *attr,
                                 const struct perf_sample *sample, struct mark mark)
{
    int64_t state, next;
    if (!attr->tracepoint ||
        !tracepoint_number(attr->tracepoint, "prev_state", sample->raw, &state) ||
        !tracepoint_number(attr->tracepoint, "next_pid", sample->raw, &next))
        return NULL;
    mark.is_inferred = true;
    mark.kind = state & SLEEPING_STATES ? MARK_BLOCKED : MARK_PREEMPTED;
    TRY(vec_push(&waits->marks, mark));
    mark.kind = MARK_RESUMED;
    mark.task.tid = (int32_t)next;
    return vec_push(&waits->marks, mark);
}

pconv_error *off_cpu_note_sample(struct recording *recording, const struct attr *attr,
                                 const struct record *record)
{
    bool is_waking =
        is_tracepoint(attr, "sched:sched_waking") || is_tracepoint(attr, "sched:sched_wakeup");
    struct perf_sample sample;
    if ((!is_waking && !samples_switches(attr)) ||
        !perf_sample_parse(&sample, attr, &record->body) || sample.time == NO_TIME)
        return NULL;
    struct mark mark = {
        sample.time, {sample.pid, sample.tid}, sample.cpu, sample.tid, MARK_SAMPLED};
    int64_t woken;
    if (!is_waking) {
        TRY(vec_push(&recording->waits.marks, mark));
        return infer_switch(&recording->waits, attr, &sample, mark);
    }
    if (!attr->tracepoint || !tracepoint_number(attr->tracepoint, "pid", sample.raw, &woken))
        return NULL;
    mark.kind = MARK_WOKEN;
    mark.task.tid = (int32_t)woken;
    return vec_push(&recording->waits.marks, mark);
}

pconv_error *off_cpu_note_record(struct recording *recording, const struct record *record,
                                 struct trailer trailer)
{
    struct mark mark = {trailer.time, {trailer.pid, trailer.tid}, trailer.cpu, .kind = MARK_EXITED};
    if (record->type != PERF_RECORD_EXIT) {
        recording->waits.has_switch_records = true;
        mark.kind = !(record->misc & PERF_RECORD_MISC_SWITCH_OUT)        ? MARK_RESUMED
                    : record->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT ? MARK_PREEMPTED
                                                                         : MARK_BLOCKED;
    }
    return trailer.time ? vec_push(&recording->waits.marks, mark) : NULL;
}

static double name_wakers(const struct recording *recording, struct wait *waits, size_t count)
{
    const pconv_builder *builder = recording->builder;
    double total = 0;
    for (struct wait *wait = waits; wait && wait < waits + count; wait++) {
        wait->waker_name = builder_comm_at(builder, wait->waker, wait->end);
        total += (double)(wait->end - wait->start);
    }
    return total;
}

static pconv_error *report_gaps(struct recording *recording)
{
    const double notable_percent = 1;
    struct waits *waits = &recording->waits;
    struct feedback *feedback = builder_feedback(recording->builder);
    double unsampled = name_wakers(recording, waits->unsampled.items, waits->unsampled.count);
    double share = percent_of(
        unsampled, unsampled + name_wakers(recording, waits->sampled.items, waits->sampled.count));
    if (share >= notable_percent)
        TRY(feedback_warn(
            feedback,
            "%s: %.0f%% of the time off the CPU has no sample of its switch, and so no stack; record with " RECORDING_COMMAND,
            recording->input->name, share));
    if (!waits->unended)
        return NULL;
    return feedback_warn(feedback,
                         "%s: %" PRIu64
                         " waits are left out, because the recording does not show their end%s",
                         recording->input->name, waits->unended,
                         waits->has_switch_records ? "" : "; add --switch-events");
}

pconv_error *off_cpu_prepare(struct recording *recording)
{
    pconv_builder *builder = recording->builder;
    struct waits *waits = &recording->waits;
    bool has_totals = false;
    VEC_EACH (attr, &recording->attrs.list) {
        has_totals |= is_perfs_own(attr);
        if (!recording->running && attr->has_samples && event_kind_is_cpu_time(&attr->kind))
            recording->running = attr;
    }
    if (has_totals)
        waits->marks.count = 0;
    TRY(waits_pair(waits, builder_origin(builder)->last_time));
    if (!has_totals && !waits->has_switch_records && !waits->sampled.count)
        return error_new(
            PCONV_ERROR_INPUT,
            "%s: it does not show when threads were switched out and in; record with " RECORDING_COMMAND,
            recording->input->name);
    if (builder_options(builder)->wall && !recording->running)
        TRY(feedback_warn(
            builder_feedback(builder),
            "%s: it has no samples of cpu-clock or task-clock, so --wall holds only the waits; record with " RECORDING_COMMAND,
            recording->input->name));
    TRY(builder_add_marker(builder, "[off-cpu, stack unknown]", &recording->unknown_wait));
    TRY(builder_add_event(
        builder,
        &(struct event_spec){waiting_event_name(builder_options(builder)->wall), "nanoseconds"},
        &recording->waiting_event));
    return report_gaps(recording);
}

static pconv_error *add_with_state(const struct recording *recording, const char *state,
                                   int64_t weight, struct text *labels, struct chunk *chunk)
{
    if (*state)
        packed_labels_add_text(labels, "state", state, strlen(state));
    TRY(chunk_set_labels(chunk, labels));
    return chunk_add_sample(chunk, recording->waiting_event, (struct decimal){weight});
}

/* Like a CPU sample, it stands for the time before it. */
static pconv_error *add_wait(const struct recording *recording, const struct wait *wait,
                             struct text *labels, struct chunk *chunk)
{
    labels->size = 0;
    if (wait->waker >= 0)
        packed_labels_add_number(labels, "waker_tid", wait->waker, false);
    if (*wait->waker_name)
        packed_labels_add_text(labels, "waker", wait->waker_name, strlen(wait->waker_name));
    chunk_set_time(chunk, wait->end);
    return add_with_state(recording, wait->was_preempted ? "preempted" : "blocked",
                          (int64_t)MIN(wait->end - wait->start, INT64_MAX), labels, chunk);
}

pconv_error *off_cpu_add_sample(const struct recording *recording, const struct attr *attr,
                                const struct perf_sample *sample, struct text *labels,
                                struct chunk *chunk)
{
    labels->size = 0;
    if (is_perfs_own(attr))
        return add_with_state(recording, "", (int64_t)sample->period, labels, chunk);
    if (attr == recording->running && builder_options(recording->builder)->wall)
        return add_with_state(recording, "running", (int64_t)sample->period, labels, chunk);
    const struct wait *wait =
        samples_switches(attr)
            ? waits_find(&recording->waits, (struct task_ids){sample->pid, sample->tid},
                         sample->time)
            : NULL;
    return wait ? add_wait(recording, wait, labels, chunk) : NULL;
}

pconv_error *off_cpu_add_unsampled(const struct recording *recording, struct text *labels,
                                   struct chunk *chunk)
{
    VEC_EACH (wait, &recording->waits.unsampled) {
        TRY(chunk_begin_stack(chunk, &(struct occasion){wait->end, wait->task.pid, wait->task.tid,
                                                        wait->cpu, .when = wait->start}));
        TRY(chunk_add_frame(chunk, recording->unknown_wait));
        TRY(add_wait(recording, wait, labels, chunk));
    }
    return NULL;
}
