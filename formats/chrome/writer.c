/* Each sample covers a stretch of its thread's time. Frames that neighbours share become one slice.
 */
#include "base/decimal.h"
#include "base/sort.h"
#include "formats/chrome/chrome.h"
#include "formats/chrome/times.h"
#include "model/quantity.h"
#include "views/captions.h"
#include "views/timeline.h"

#include <inttypes.h>

/* DevTools ignores events at time 0 when it finds a trace's bounds, so start a little later. */
#define EARLIEST_TIME 1000
#define LATEST_TIME ((uint64_t)INT64_MAX)

/* A sample's time on the screen. */
struct stretch {
    uint64_t start, end;
    uint32_t stack;
};

struct slice_end {
    uint64_t time;
    bool is_early;
};

/* The thread that a process is named after: its first, or else its busiest. */
struct leader {
    int32_t pid;
    const struct lane *lane;
};

struct writer {
    const pconv_profile *view;
    pconv_sink *sink;
    struct captions captions;
    struct lanes lanes;
    bool has_times, is_exact; /* exact: durations are the weights */
    uint64_t nanoseconds_per_digit;
    uint64_t origin; /* is taken off all times */
    uint32_t highest_id;
    TABLE(struct leader, pid) leaders;
    VEC(struct stretch) stretches;
    caption_ids open, next;     /* captions, root first */
    VEC(struct slice_end) ends; /* of the slices, in the order of their starts */
    VEC(size_t) open_slices;
    struct text text, ids;
};

static void writer_deinit(struct writer *writer)
{
    captions_deinit(&writer->captions);
    lanes_deinit(&writer->lanes);
    table_deinit(&writer->leaders);
    void *blocks[] = {writer->stretches.items, writer->open.items,        writer->next.items,
                      writer->ends.items,      writer->open_slices.items, writer->text.data,
                      writer->ids.data};
    for (size_t i = 0; i < COUNT_OF(blocks); i++)
        free(blocks[i]);
}

/* Weights that are no times are laid out at a millisecond each, or less if that would not fit. */
static void choose_scale(struct writer *writer)
{
    const pconv_profile *view = writer->view;
    uint64_t total = 0, digits_per_unit = (uint64_t)power_of_ten(view_scale(view)),
             per_unit = (uint64_t)unit_nanoseconds(view_unit(view));
    writer->has_times = true;
    for (size_t i = 0; i < writer->lanes.moments.count; i++)
        writer->has_times &= lanes_moment(&writer->lanes, i)->time != NO_TIME;
    VEC_EACH (lane, &writer->lanes.list)
        total = MAX(total, (uint64_t)MAX(lane->value, 0));
    writer->is_exact = !writer->has_times || (per_unit && per_unit >= digits_per_unit);
    writer->nanoseconds_per_digit = MAX((per_unit ? per_unit : 1000000) / digits_per_unit, 1);
    while (!writer->has_times && writer->nanoseconds_per_digit > 1 &&
           total > (UINT64_C(1) << 52) / writer->nanoseconds_per_digit)
        writer->nanoseconds_per_digit /= 10;
}

/* Times so late that viewers would lose their nanoseconds count from a whole second before the
 * first slice. */
static void choose_origin(struct writer *writer)
{
    const uint64_t second = 1000000000;
    uint64_t first = UINT64_MAX, last = 0;
    for (size_t i = 0; writer->has_times && i < writer->lanes.moments.count; i++) {
        struct sample sample = lanes_sample(&writer->lanes, i);
        uint64_t time = MIN(lanes_moment(&writer->lanes, i)->time, LATEST_TIME), lasts = 0;
        if (writer->is_exact && __builtin_mul_overflow(view_value(writer->view, &sample),
                                                       writer->nanoseconds_per_digit, &lasts))
            return;
        first = MIN(first, time - MIN(time, lasts));
        last = MAX(last, time);
    }
    if (last > LATEST_EXACT_TIME && first > 2 * second)
        writer->origin = (first / second - 1) * second;
}

/* For events that do not measure time: the median time between a thread's samples. */
static pconv_error *find_usual_gap(const struct writer *writer, const struct lane *lane,
                                   uint64_t *usual)
{
    AUTO_FREE VEC(uint64_t) gaps = {0};
    for (size_t i = lane->first + 1; i < lane->first + lane->count; i++)
        TRY(vec_push(&gaps, lanes_moment(&writer->lanes, i)->time -
                                lanes_moment(&writer->lanes, i - 1)->time));
    TRY(vec_sort_by_key(&gaps));
    *usual = gaps.count ? MAX(gaps.items[(gaps.count - 1) / 2], 1) : EARLIEST_TIME;
    return NULL;
}

/* A sample stands for the time before it. A timer's jitter is closed up, and a longer gap stays
 * idle. */
static pconv_error *place_samples(struct writer *writer, const struct lane *lane)
{
    uint64_t reached = EARLIEST_TIME, usual_gap = 0;
    if (!writer->is_exact)
        TRY(find_usual_gap(writer, lane, &usual_gap));
    writer->stretches.count = 0;
    for (size_t i = lane->first; i < lane->first + lane->count; i++) {
        struct sample sample = lanes_sample(&writer->lanes, i);
        uint64_t time = MIN(lanes_moment(&writer->lanes, i)->time, LATEST_TIME) - writer->origin,
                 lasts = MIN(usual_gap, time - MIN(time, reached));
        if (writer->is_exact && (view_value(writer->view, &sample) < 0 ||
                                 __builtin_mul_overflow(view_value(writer->view, &sample),
                                                        writer->nanoseconds_per_digit, &lasts)))
            return error_new(
                PCONV_ERROR_INPUT,
                "a trace cannot show a weight that is negative or longer than 292 years");
        uint64_t start = writer->has_times ? time - MIN(time, lasts) : reached;
        start = start <= reached || (i > lane->first && start - reached < MIN(lasts / 2, 5000000))
                    ? reached
                    : start;
        reached = MIN(saturating_add(start, lasts), LATEST_TIME);
        TRY(reached > start
                ? vec_push(&writer->stretches, (struct stretch){start, reached, sample.stack})
                : NULL);
    }
    return NULL;
}

static pconv_error *add_slice(struct writer *writer, const struct caption *caption, uint64_t start,
                              struct slice_end end)
{
    struct text *text = &writer->text;
    text_add(text, ",\n{\"ph\":\"X\",\"name\":");
    text_add_json(text, pool_text(&writer->captions.texts, caption->text));
    text_add(text, ",\"cat\":\"");
    text_add(text, frame_kind_name(caption->kind));
    text_add(text, "\",\"ts\":");
    times_add_moment(text, start);
    text_add(text, ",\"dur\":");
    times_add_duration(text, start, end.time, end.is_early);
    text_add_bytes(text, writer->ids.data, writer->ids.size);
    return sink_drain_if_full(writer->sink, text);
}

/* Where a slice ends and one of the same name starts, speedscope takes the start first. */
static void end_before_namesake(struct writer *writer, size_t shared)
{
    const struct caption *captions = writer->captions.list.items;
    bool has_namesake = false;
    for (size_t level = shared; shared < writer->next.count && level < writer->open.count; level++)
        has_namesake |=
            captions[writer->open.items[level]].text == captions[writer->next.items[shared]].text;
    for (size_t level = shared; has_namesake && level < writer->open.count; level++)
        writer->ends.items[writer->open_slices.items[level]].is_early = true;
}

/* Parents must come first and state their length, so a first sweep finds the ends and a second
 * writes. */
static pconv_error *sweep(struct writer *writer, bool writes)
{
    const struct caption *captions = writer->captions.list.items;
    size_t slices = 0;
    uint64_t reached = 0;
    writer->open.count = writer->open_slices.count = 0;
    VEC_EACH (stretch, &writer->stretches) {
        TRY(captions_of_stack(&writer->captions, writer->view->profile, stretch->stack,
                              &writer->next));
        if (!writer->next.count)
            TRY(vec_push(&writer->next, (uint32_t)writer->captions.list.count - 1));
        size_t shared = 0,
               most = stretch->start == reached ? MIN(writer->open.count, writer->next.count) : 0;
        while (shared < most && captions[writer->open.items[shared]].text ==
                                    captions[writer->next.items[shared]].text)
            shared++;
        if (!writes && stretch->start == reached)
            end_before_namesake(writer, shared);
        writer->open.count = writer->open_slices.count = shared;
        for (size_t level = shared; level < writer->next.count; level++, slices++) {
            TRY(vec_push(&writer->open, writer->next.items[level]));
            TRY(vec_push(&writer->open_slices, slices));
            TRY(writes ? add_slice(writer, &captions[writer->next.items[level]], stretch->start,
                                   writer->ends.items[slices])
                       : vec_push(&writer->ends, (struct slice_end){0}));
        }
        reached = stretch->end;
        for (size_t level = 0; !writes && level < writer->open_slices.count; level++)
            writer->ends.items[writer->open_slices.items[level]].time = reached;
    }
    return NULL;
}

static void add_name(struct writer *writer, const char *what, uint32_t name)
{
    if (!name)
        return;
    text_format(
        &writer->text,
        ",\n{\"ph\":\"M\",\"name\":\"%s\",\"cat\":\"__metadata\",\"ts\":0,\"args\":{\"name\":",
        what);
    text_add_json(&writer->text, profile_text(writer->view->profile, name));
    text_add_char(&writer->text, '}');
    text_add_bytes(&writer->text, writer->ids.data, writer->ids.size);
}

/* Ids that the input lacks are made up from above those it has. */
static struct lane identify(const struct writer *writer, const struct lane *lane)
{
    struct lane known = *lane;
    uint32_t number = writer->highest_id + 1 + (uint32_t)(lane - writer->lanes.list.items);
    if (known.tid == UNKNOWN)
        known.tid = (int32_t)(number & INT32_MAX);
    if (known.pid == UNKNOWN)
        known.pid = known.tid;
    return known;
}

static pconv_error *find_leaders(struct writer *writer)
{
    VEC_EACH (lane, &writer->lanes.list) {
        struct leader leader = {lane->pid, lane};
        uint32_t at;
        TRY(table_intern(&writer->leaders, &leader, &at));
        if (lane->tid == lane->pid)
            writer->leaders.items[at] = leader;
    }
    return NULL;
}

static pconv_error *add_lane(struct writer *writer, const struct lane *lane)
{
    int32_t pid = identify(writer, lane).pid, tid = identify(writer, lane).tid;
    writer->ids.size = 0;
    text_format(&writer->ids, ",\"pid\":%d,\"tid\":%d}", pid, tid);
    TRY(text_error(&writer->ids));
    uint32_t process = table_find(&writer->leaders, &lane->pid);
    bool leads = tid == pid || writer->leaders.items[process].lane == lane;
    add_name(writer, "process_name", leads ? lane->comm : 0);
    add_name(writer, "thread_name", lane->comm);
    TRY(place_samples(writer, lane));
    writer->ends.count = 0;
    TRY(sweep(writer, false));
    return sweep(writer, true);
}

/* What pconv needs to read the weights and times back. */
static void add_own_data(struct writer *writer)
{
    const pconv_profile *view = writer->view;
    struct text *text = &writer->text;
    bool has_weights = writer->is_exact && view->main_event != NO_ID;
    if (!has_weights && !writer->origin)
        return;
    text_add(text, ",\"otherData\":{\"pconv\":{");
    if (writer->origin)
        text_format(text, "\"timeOrigin\":\"%" PRIu64 "\",", writer->origin);
    if (has_weights) {
        text_add(text, "\"event\":");
        text_add_json(text, view_counts_samples(view)
                                ? "samples"
                                : profile_text(view->profile, view_event(view)->name));
        text_add(text, ",\"unit\":");
        text_add_json(text, view_unit(view));
        text_add(text, ",\"nanosecondsPerUnit\":");
        text_add_unsigned(text,
                          writer->nanoseconds_per_digit * (uint64_t)power_of_ten(view_scale(view)));
        text_add_char(text, ',');
    }
    text_format(text, "\"hasTimes\":%s}}", writer->has_times ? "true" : "false");
}

pconv_error *chrome_write(const pconv_profile *view, pconv_sink *sink)
{
    SCOPED(writer_deinit) struct writer writer = {view, sink};
    struct caption unknown = {.line = NO_ID};
    TRY(captions_init(&writer.captions, view->profile, caption_style_of(view, false)));
    TRY(captions_intern(&writer.captions, UNKNOWN_CAPTION, &unknown.text));
    TRY(vec_push(&writer.captions.list, unknown));
    TRY(lanes_init(&writer.lanes, view));
    choose_scale(&writer);
    choose_origin(&writer);
    TRY(find_leaders(&writer));
    VEC_EACH (lane, &writer.lanes.list)
        writer.highest_id = MAX(writer.highest_id, (uint32_t)MAX(MAX(lane->pid, lane->tid), 0));
    /* Every later event then starts with a comma. */
    text_add(
        &writer.text,
        "{\"traceEvents\":[\n{\"ph\":\"M\",\"name\":\"process_sort_index\",\"cat\":\"__metadata\",\"ts\":0,\"args\":{\"sort_index\":0},");
    struct lane busiest =
        writer.lanes.list.count ? identify(&writer, writer.lanes.list.items) : (struct lane){1, 1};
    text_format(&writer.text, "\"pid\":%d,\"tid\":%d}", busiest.pid, busiest.tid);
    VEC_EACH (lane, &writer.lanes.list)
        TRY(add_lane(&writer, lane));
    text_add(&writer.text, "\n],\"displayTimeUnit\":\"ms\"");
    add_own_data(&writer);
    text_add(&writer.text, "}\n");
    return sink_drain(sink, &writer.text);
}
