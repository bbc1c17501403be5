#include "formats/chrome/chrome.h"
#include "formats/chrome/trace.h"
#include "model/quantity.h"

#include <inttypes.h>

static pconv_error *add_thread(const struct trace *trace, pconv_builder *builder,
                               const struct track *track, uint32_t *thread)
{
    /* A trace needs ids, so pconv made some up for an input that had none. */
    bool is_made_up = trace->event.size && !track->name && track->pid == 1 && track->tid == 1;
    struct task_ids ids = {
        is_made_up || track->pid < 0 || track->pid > INT32_MAX ? UNKNOWN : (int32_t)track->pid,
        is_made_up || track->tid < 0 || track->tid > INT32_MAX ? UNKNOWN : (int32_t)track->tid};
    const char *comm = pool_text(&trace->words, track->name);
    return builder_add_thread(
        builder, ids,
        *comm || track->tid >= 0 ? comm : pool_text(&trace->words, (uint32_t)(-1 - track->tid)), 0,
        thread);
}

static pconv_error *plan_weighing(struct trace *trace, pconv_builder *builder,
                                  struct slice_weighing *weighing)
{
    int64_t per_unit = MAX(trace->nanoseconds_per_unit.digits, 1);
    *weighing = (struct slice_weighing){.nanoseconds_per_digit = per_unit,
                                        .has_times = !trace->lacks_times,
                                        .origin = trace->origin,
                                        .last_time = trace->last_time};
    for (; weighing->nanoseconds_per_digit % 10 == 0 && weighing->scale < LARGEST_SCALE;
         weighing->scale++)
        weighing->nanoseconds_per_digit /= 10;
    const char *unit = trace->unit.size ? text_string(&trace->unit) : "nanoseconds",
               *name = text_string(&trace->event);
    bool is_plain = !*name || same_text(name, unit_event_name(unit));
    struct event_spec spec = {is_plain ? unit_event_name(unit) : name, unit, .lacks_counts = true,
                              .is_bare_type = is_plain};
    return builder_add_event(builder, &spec, &weighing->event);
}

static pconv_error *add_slices(struct trace *trace, pconv_builder *builder, const char *input_name)
{
    struct slice_weighing weighing = {NO_ID};
    struct slice_faults faults = {0};
    VEC_EACH (track, &trace->tracks) {
        uint32_t thread;
        if (track->slices.count && weighing.event == NO_ID)
            TRY(plan_weighing(trace, builder, &weighing));
        TRY(add_thread(trace, builder, track, &thread));
        TRY(track_pair_edges(track, &faults));
        TRY(track_add_samples(track, builder, thread, &weighing, &faults));
    }
    const struct {
        uint64_t count;
        const char *what;
    } notes[] = {
        {faults.stray_ends, "E events that end no slice, and are passed over"},
        {faults.unended, "slices that never end, and last as long as their parent or the trace"},
        {faults.overlapping,
         "slices that outlast the one they start in, and lie inside it only until it ends"},
    };
    for (size_t i = 0; i < COUNT_OF(notes); i++)
        if (notes[i].count)
            TRY(feedback_warn(builder_feedback(builder), "%s: %s: %" PRIu64, input_name,
                              notes[i].what, notes[i].count));
    return NULL;
}

/* Two profilers may sample one thread at once, and its time must count only once. */
static pconv_error *add_profiles(struct trace *trace, pconv_builder *builder,
                                 const char *input_name)
{
    uint64_t repeated = 0;
    TRY(trace_profiles_join(&trace->profiles));
    VEC_EACH (profile, &trace->profiles.joined) {
        struct track *track;
        TRY(trace_track(trace, profile->pid, profile->tid, &track));
        bool is_on_clock = profile->was_started && profile->start;
        struct v8_thread thread = {.reached = is_on_clock ? track->sampled_until : 0};
        TRY(add_thread(trace, builder, track, &thread.id));
        TRY(v8_tree_add_samples(&profile->tree, builder, &thread, input_name));
        track->sampled_until = is_on_clock ? thread.reached : track->sampled_until;
        repeated += thread.repeated;
    }
    if (!repeated)
        return NULL;
    return feedback_warn(
        builder_feedback(builder),
        "%s: samples that are passed over, because an earlier CPU profile of their thread covers their time: %" PRIu64,
        input_name, repeated);
}

static pconv_error *add_samples(struct trace *trace, pconv_builder *builder, const char *input_name)
{
    SCOPED(v8_stacks_deinit) struct v8_stacks stacks = {0};
    uint64_t broken = 0;
    VEC_EACH (listed, &trace->samples) {
        const char *name = pool_text(&trace->words, listed->name);
        struct event_spec spec = {*name ? name : "samples", "count", .is_default = true,
                                  .may_repeat = true};
        uint32_t event, thread;
        struct v8_stack stack = {listed->node};
        TRY(builder_add_event(builder, &spec, &event));
        TRY(add_thread(trace, builder, &trace->tracks.items[listed->track], &thread));
        TRY(v8_stacks_find(&stacks, &trace->stack_frames, builder, &stack));
        broken += !stack.is_whole;
        struct sample_spec sample = plain_sample(stack.id, thread, event, listed->weight);
        sample.time = listed->time;
        sample.cpu = listed->cpu;
        TRY(builder_add_sample(builder, sample));
    }
    if (!broken)
        return NULL;
    return feedback_damage(builder_feedback(builder),
                           "%s: %" PRIu64
                           " samples have no entry in stackFrames that leads to a root",
                           input_name, broken);
}

static pconv_error *report_passed(const struct trace *trace, struct feedback *feedback,
                                  const char *input_name)
{
    static const char *const names[PASSED_KINDS] = {
        [PASSED_TOTAL] = "of clang's totals", [PASSED_ASYNC] = "async",
        [PASSED_INSTANT] = "instant",         [PASSED_FLOW] = "flow",
        [PASSED_COUNTER] = "counter",         [PASSED_OTHER] = "other"};
    AUTO_FREE struct text list = {0};
    for (size_t kind = 0; kind < PASSED_KINDS; kind++)
        if (trace->passed[kind])
            text_format(&list, "%s%" PRIu64 " %s", list.size ? ", " : "", trace->passed[kind],
                        names[kind]);
    TRY(text_error(&list));
    if (!list.size)
        return NULL;
    return feedback_warn(feedback,
                         "%s: passed over the events that are not a thread's own time: %s",
                         input_name, text_string(&list));
}

static pconv_error *read_chrome(pconv_builder *builder, const pconv_input *input)
{
    SCOPED(trace_deinit) struct trace trace = {0};
    TRY(trace_read(&trace, builder, input));
    TRY(add_slices(&trace, builder, input->name));
    TRY(add_profiles(&trace, builder, input->name));
    TRY(add_samples(&trace, builder, input->name));
    return report_passed(&trace, builder_feedback(builder), input->name);
}

static bool recognize(const uint8_t *head, size_t size)
{
    if (json_head_has_outer_key(head, size, "traceEvents"))
        return json_head_has_pair(head, size, "traceEvents", "[");
    if (json_head_has_outer_key(head, size, "ph"))
        return json_head_has_pair(head, size, "ph", "\"?\"") &&
               (json_head_has_outer_key(head, size, "ts") ||
                json_head_has_outer_key(head, size, "pid"));
    return (json_head_has_outer_key(head, size, "stackFrames") &&
            json_head_has_pair(head, size, "stackFrames", "{")) ||
           (json_head_has_outer_key(head, size, "samples") && json_head_has_key(head, size, "sf") &&
            json_head_has_key(head, size, "ts"));
}

const pconv_format chrome_format = {
    .size = sizeof(pconv_format),
    .name = "chrome",
    .description = "Chrome's trace JSON, for Perfetto and the Performance panel",
    .recognize = recognize,
    .read = read_chrome,
    .write = chrome_write,
    .suffixes = {".json"},
    .traits = PCONV_FORMAT_TIMELINE | PCONV_FORMAT_ONE_EVENT | FORMAT_REPEATS_STACKS,
};
