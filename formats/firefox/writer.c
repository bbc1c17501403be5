/* A thread's samples are indexes into shared tables, so a long timeline stays small. */
#include "formats/firefox/firefox.h"
#include "formats/firefox/shared.h"
#include "model/quantity.h"
#include "model/waiting_event.h"
#include "views/timeline.h"

#include <math.h>

#define MILLISECOND 1000000
#define MILLISECOND_DECIMALS 6

struct writer {
    const pconv_profile *view;
    struct shared_tables tables;
    struct lanes lanes;
    uint32_t *rows; /* of the stack table, by the lanes' moments */
    bool has_times, tells_cpu_time;
    uint64_t start;
    int64_t interval;
    int64_t unit; /* of the weights, in nanoseconds; 0 if they are no times */
    struct text text;
};

enum sample_column {
    STACKS,
    TIME_DELTAS,
    WEIGHTS,
    CPU_TIMES,
};

static void writer_deinit(struct writer *writer)
{
    shared_tables_deinit(&writer->tables);
    lanes_deinit(&writer->lanes);
    free(writer->rows);
    free(writer->text.data);
}

static bool is_wait(const struct writer *writer, const struct sample *sample)
{
    const struct profile *profile = writer->view->profile;
    if (!event_is_waiting(profile, view_event(writer->view)))
        return false;
    for (const struct label *label =
             profile_label(profile, profile->threads.items[sample->thread].labels);
         label; label = profile_label(profile, label->next))
        if (label->text != NO_ID && same_text(profile_text(profile, label->key), "state"))
            return !same_text(profile_text(profile, label->text), "running");
    return same_text(profile_text(profile, view_event(writer->view)->name),
                     waiting_event_name(false));
}

static int compare_gaps(const void *a, const void *b)
{
    return COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

/* The profiler draws each sample this wide. It is the usual gap in the busiest thread. */
static int64_t find_interval(const struct writer *writer)
{
    uint64_t gaps[1001];
    size_t count = writer->has_times ? MIN(writer->lanes.list.items->count - 1, COUNT_OF(gaps)) : 0;
    for (size_t i = 0, first = writer->lanes.list.items ? writer->lanes.list.items->first : 0;
         i < count; i++)
        gaps[i] = lanes_moment(&writer->lanes, first + i + 1)->time -
                  lanes_moment(&writer->lanes, first + i)->time;
    qsort(gaps, count, sizeof *gaps, compare_gaps);
    return count && gaps[count / 2] ? (int64_t)MIN(gaps[count / 2], INT64_MAX) : MILLISECOND;
}

static pconv_error *plan(struct writer *writer)
{
    const pconv_profile *view = writer->view;
    size_t count = writer->lanes.moments.count;
    TRY_ALLOC(writer->rows = calloc(count + 1, sizeof *writer->rows));
    writer->has_times = count > 0;
    writer->start = UINT64_MAX;
    for (size_t i = 0; i < count; i++) {
        struct sample sample = lanes_sample(&writer->lanes, i);
        writer->has_times &= lanes_moment(&writer->lanes, i)->time != NO_TIME;
        writer->start = MIN(writer->start, lanes_moment(&writer->lanes, i)->time);
        TRY(shared_tables_add_stack(&writer->tables, sample.stack, is_wait(writer, &sample),
                                    &writer->rows[i]));
    }
    static const char *const units[] = {"nanoseconds", "microseconds", "milliseconds", "seconds"};
    for (unsigned i = 0; i < COUNT_OF(units); i++)
        writer->unit = same_text(view_unit(view), units[i]) ? power_of_ten(3 * i) : writer->unit;
    writer->tells_cpu_time =
        writer->has_times && writer->unit &&
        (view_event(view)->is_cpu_time || event_is_waiting(view->profile, view_event(view)));
    writer->interval = find_interval(writer);
    return NULL;
}

static int64_t nanoseconds_of_weight(const struct writer *writer, const struct sample *sample)
{
    int64_t value = view_value(writer->view, sample),
            divisor = power_of_ten(view_scale(writer->view));
    return writer->unit == divisor
               ? value
               : llround(fmax(fmin((double)value * (double)writer->unit / (double)divisor, 0x1p62),
                              -0x1p62));
}

static void add_milliseconds(struct text *text, int64_t nanoseconds)
{
    text_add_decimal(text, (struct decimal){nanoseconds, MILLISECOND_DECIMALS});
}

static void add_meta(struct writer *writer)
{
    static const char *const categories[CATEGORIES][2] = {
        {"Native", "orange"},      {"Kernel", "blue"}, {"JIT", "green"},
        {"Interpreter", "purple"}, {"Other", "grey"},  {"Waiting", "transparent"}};
    const pconv_profile *view = writer->view;
    struct text *text = &writer->text;
    text_add(
        text,
        "{\"meta\":{\"version\":36,\"preprocessedProfileVersion\":70,\"processType\":0,\"stackwalk\":0,\"symbolicated\":true,"
        "\"sourceCodeIsNotOnSearchfox\":true,\"markerSchema\":[],\"sampleUnits\":{\"time\":\"ms\",\"eventDelay\":\"ms\",\"threadCPUDelta\":\"ns\"},\"product\":");
    text_add_json(text, view->options->title ? view->options->title : "pconv");
    text_add(text, ",\"interval\":");
    add_milliseconds(text, writer->interval);
    text_add(text, ",\"startTime\":");
    add_milliseconds(text, view->profile->start_time);
    text_add(text, ",\"categories\":[");
    for (size_t i = 0; i < CATEGORIES; i++)
        text_format(text, "%s{\"name\":\"%s\",\"color\":\"%s\",\"subcategories\":[\"Other\"]}",
                    i ? "," : "", categories[i][0], categories[i][1]);
    text_add(text, "],\"pconv\":{\"event\":");
    text_add_json(text, view->main_event == NO_ID || view_counts_samples(view)
                            ? "samples"
                            : profile_text(view->profile, view_event(view)->name));
    text_add(text, ",\"unit\":");
    text_add_json(text, writer->unit ? "nanoseconds" : view_unit(view));
    text_format(text, ",\"hasTimes\":%s}},\n", writer->has_times ? "true" : "false");
}

/* Samples without times follow each other at the interval. */
static void add_cell(struct writer *writer, const struct lane *lane, size_t at,
                     enum sample_column column)
{
    struct text *text = &writer->text;
    struct sample sample = lanes_sample(&writer->lanes, at);
    uint64_t before =
        at == lane->first ? writer->start : lanes_moment(&writer->lanes, at - 1)->time;
    if (column == STACKS && writer->rows[at] == NO_ID)
        text_add(text, "null");
    else if (column == STACKS)
        text_add_unsigned(text, writer->rows[at]);
    else if (column == TIME_DELTAS)
        add_milliseconds(text, writer->has_times
                                   ? (int64_t)(lanes_moment(&writer->lanes, at)->time - before)
                                   : writer->interval);
    else if (column == CPU_TIMES)
        text_add_signed(text,
                        is_wait(writer, &sample) ? 0 : nanoseconds_of_weight(writer, &sample));
    else if (writer->unit)
        add_milliseconds(text, nanoseconds_of_weight(writer, &sample));
    else
        text_add_decimal(
            text, (struct decimal){view_value(writer->view, &sample), view_scale(writer->view)});
}

/* The profiler needs ids that differ, so a lane that has none gets a word and its number. */
static void add_owner(struct writer *writer, const struct lane *lane, size_t number)
{
    struct text *text = &writer->text;
    text_add(text, "{\"name\":");
    text_add_json(text, profile_text(writer->view->profile, lane->comm));
    text_format(text, lane->pid == UNKNOWN ? ",\"pid\":\"none\"" : ",\"pid\":\"%d\"", lane->pid);
    if (lane->tid == UNKNOWN)
        text_format(text, ",\"tid\":\"none %zu\"", number);
    else
        text_format(text, ",\"tid\":%d", lane->tid);
    text_format(text, ",\"isMainThread\":%s,",
                lane->tid == lane->pid && (lane->pid != UNKNOWN || !number) ? "true" : "false");
    text_add(text, "\"processName\":");
    text_add_json(text,
                  lane->tid == lane->pid ? profile_text(writer->view->profile, lane->comm) : "");
}

static pconv_error *add_thread(struct writer *writer, const struct lane *lane, size_t number,
                               pconv_sink *sink)
{
    static const char *const keys[] = {"stack", "timeDeltas", "weight", "threadCPUDelta"};
    struct text *text = &writer->text;
    text_add(text, number ? ",\n" : "\n");
    add_owner(writer, lane, number);
    text_format(
        text,
        ",\"processType\":\"default\",\"processStartupTime\":0,\"processShutdownTime\":null,\"registerTime\":0,\"unregisterTime\":null,\"pausedRanges\":[],"
        "\"markers\":{\"data\":[],\"name\":[],\"startTime\":[],\"endTime\":[],\"phase\":[],\"category\":[],\"length\":0},"
        "\"samples\":{\"weightType\":\"%s\",\"length\":%zu",
        writer->unit                                  ? "tracing-ms"
        : same_text(view_unit(writer->view), "bytes") ? "bytes"
                                                      : "samples",
        lane->count);
    for (enum sample_column column = STACKS;
         column <= (writer->tells_cpu_time ? CPU_TIMES : WEIGHTS); column++) {
        text_format(text, ",\n\"%s\":[", keys[column]);
        for (size_t i = 0; i < lane->count; i++) {
            text_add_bytes(text, ",", i > 0);
            add_cell(writer, lane, lane->first + i, column);
            TRY(sink_drain_if_full(sink, text));
        }
        text_add_char(text, ']');
    }
    text_add(text, "}}");
    return NULL;
}

pconv_error *firefox_write(const pconv_profile *view, pconv_sink *sink)
{
    SCOPED(writer_deinit) struct writer writer = {view};
    TRY(shared_tables_init(&writer.tables, view));
    TRY(lanes_init(&writer.lanes, view));
    TRY(plan(&writer));
    add_meta(&writer);
    TRY(shared_tables_write(&writer.tables, &writer.text, sink));
    text_add(&writer.text, "\"threads\":[");
    for (size_t i = 0; i < writer.lanes.list.count; i++)
        TRY(add_thread(&writer, &writer.lanes.list.items[i], i, sink));
    if (!writer.lanes.list.count) /* the profiler needs one */
        TRY(add_thread(&writer, &(struct lane){UNKNOWN, UNKNOWN}, 0, sink));
    text_add(&writer.text, "]}\n");
    return sink_drain(sink, &writer.text);
}
