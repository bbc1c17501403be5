#include "base/decimal.h"
#include "formats/speedscope/speedscope.h"
#include "views/captions.h"
#include "views/timeline.h"

#define SCHEMA "https://www.speedscope.app/file-format-schema.json"

struct shared_frame {
    uint32_t text, label;
    uint32_t caption;
};

struct writer {
    const pconv_profile *view;
    struct captions captions;
    struct lanes lanes;
    TABLE(struct shared_frame, label) frames;
    uint32_t *frame_of;          /* by caption */
    caption_ids stack, previous; /* their captions are replaced by shared frames */
    struct text text, weights;
};

static void writer_deinit(struct writer *writer)
{
    captions_deinit(&writer->captions);
    lanes_deinit(&writer->lanes);
    table_deinit(&writer->frames);
    void *blocks[] = {writer->frame_of, writer->stack.items, writer->previous.items,
                      writer->text.data, writer->weights.data};
    for (size_t i = 0; i < COUNT_OF(blocks); i++)
        free(blocks[i]);
}

static void add_text(struct text *text, const char *key, const char *value)
{
    text_add(text, key);
    text_add_json(text, value);
}

/* speedscope tells functions apart by their index, so all of a function's lines share one. */
static pconv_error *add_frame(struct writer *writer, uint32_t id)
{
    const struct profile *profile = writer->view->profile;
    const struct caption *caption = &writer->captions.list.items[id];
    const struct line *line = caption->line == NO_ID ? NULL : &profile->lines.items[caption->line];
    const struct function *function = line ? &profile->functions.items[line->function] : NULL;
    bool by_line = writer->view->options->lines;
    struct shared_frame frame = {caption->text, function ? function->label : 0, id};
    TRY(table_intern(&writer->frames, &frame, &writer->frame_of[id]));
    if (writer->frames.items[writer->frame_of[id]].caption != id)
        return NULL;
    struct text *text = &writer->text;
    add_text(text, writer->frames.count > 1 ? ",\n{\"name\":" : "\n{\"name\":",
             pool_text(&writer->captions.texts, caption->text));
    if (function && function->file)
        add_text(text, ",\"file\":", profile_text(profile, function_shown_file(function, by_line)));
    uint32_t number = line ? line_shown_number(line, function, by_line) : 0;
    if (number)
        text_format(text, ",\"line\":%u", number);
    if (caption->kind != FRAME_NATIVE)
        add_text(text, ",\"kind\":", frame_kind_name(caption->kind));
    text_add_char(text, '}');
    return NULL;
}

static pconv_error *add_frames(struct writer *writer)
{
    const struct profile *profile = writer->view->profile;
    TRY_ALLOC(writer->frame_of = calloc(writer->captions.list.count + 1, sizeof *writer->frame_of));
    for (size_t id = 0; id < profile->locations.count; id++)
        for (uint32_t i = writer->captions.starts[id];
             profile->locations.items[id].uses && i < writer->captions.starts[id + 1]; i++)
            TRY(add_frame(writer, i));
    return NULL;
}

static pconv_error *add_heading(struct writer *writer, const struct lane *lane)
{
    static const char *const known_units[] = {"nanoseconds", "microseconds", "milliseconds",
                                              "seconds", "bytes"};
    const pconv_profile *view = writer->view;
    struct text *text = &writer->text;
    const char *unit = "none", *event = view->main_event == NO_ID || view_counts_samples(view)
                                            ? "samples"
                                            : profile_text(view->profile, view_event(view)->name);
    for (size_t i = 0; i < COUNT_OF(known_units); i++)
        unit = same_text(view_unit(view), known_units[i]) ? known_units[i] : unit;
    uint32_t name;
    TRY(captions_intern_thread(&writer->captions, view->profile,
                               &(struct thread){lane->pid, lane->tid, lane->comm}, GROUP_BY_THREAD,
                               &name));
    add_text(text, "\n{\"type\":\"sampled\",\"name\":",
             name ? pool_text(&writer->captions.texts, name) : event);
    add_text(text, ",\"unit\":", unit);
    add_text(text, ",\"event\":", event);
    add_text(text, ",\"weightUnit\":", view_unit(view));
    if (lane->comm)
        add_text(text, ",\"comm\":", profile_text(view->profile, lane->comm));
    if (lane->pid != UNKNOWN)
        text_format(text, ",\"pid\":%d", lane->pid);
    if (lane->tid != UNKNOWN)
        text_format(text, ",\"tid\":%d", lane->tid);
    text_add(text, ",\"startValue\":0,\"endValue\":");
    text_add_decimal(text, (struct decimal){lane->value, view_scale(view)});
    return NULL;
}

static pconv_error *start_sample(struct writer *writer, bool is_first)
{
    text_add(&writer->text, is_first ? "\n[" : ",\n[");
    for (size_t i = 0; i < writer->stack.count; i++) {
        text_add_bytes(&writer->text, ",", i > 0);
        text_add_unsigned(&writer->text, writer->stack.items[i]);
    }
    text_add_char(&writer->text, ']');
    writer->previous.count = 0;
    return vec_append(&writer->previous, writer->stack.items, writer->stack.count);
}

static pconv_error *add_profile(struct writer *writer, const struct lane *lane, pconv_sink *sink)
{
    const pconv_profile *view = writer->view;
    TRY(add_heading(writer, lane));
    text_add(&writer->text, ",\"samples\":[");
    struct decimal weight = {0, view_scale(view)};
    writer->weights.size = 0;
    for (size_t i = 0; i < lane->count; i++) {
        struct sample sample = lanes_sample(&writer->lanes, lane->first + i);
        if (view_value(view, &sample) < 0)
            return error_new(
                PCONV_ERROR_INPUT,
                "speedscope cannot show negative weights; pprof and collapsed can hold them");
        TRY(captions_of_stack(&writer->captions, view->profile, sample.stack, &writer->stack));
        VEC_EACH (id, &writer->stack)
            *id = writer->frame_of[*id];
        size_t depth = writer->stack.count;
        if (!i || depth != writer->previous.count ||
            (depth &&
             memcmp(writer->stack.items, writer->previous.items, depth * sizeof(uint32_t)) != 0)) {
            if (i) {
                text_add_decimal(&writer->weights, weight);
                text_add_char(&writer->weights, ',');
            }
            weight.digits = 0;
            TRY(start_sample(writer, !i));
            TRY(sink_drain_if_full(sink, &writer->text));
        }
        weight.digits += view_value(view, &sample);
    }
    if (lane->count)
        text_add_decimal(&writer->weights, weight);
    text_add(&writer->text, "],\n\"weights\":[");
    text_add_bytes(&writer->text, writer->weights.data, writer->weights.size);
    text_add(&writer->text, "]}");
    return text_error(&writer->weights);
}

pconv_error *speedscope_write(const pconv_profile *view, pconv_sink *sink)
{
    SCOPED(writer_deinit) struct writer writer = {view};
    struct caption_style style = caption_style_of(view, false);
    style.has_files = true;
    TRY(captions_init(&writer.captions, view->profile, style));
    TRY(lanes_init(&writer.lanes, view));
    text_add(&writer.text,
             "{\"$schema\":\"" SCHEMA "\",\"exporter\":\"pconv\",\"activeProfileIndex\":0,");
    if (view->options->title) {
        add_text(&writer.text, "\"name\":", view->options->title);
        text_add_char(&writer.text, ',');
    }
    text_add(&writer.text, "\"shared\":{\"frames\":[");
    TRY(add_frames(&writer));
    text_add(&writer.text, "]},\n\"profiles\":[");
    VEC_EACH (lane, &writer.lanes.list) {
        text_add_bytes(&writer.text, ",", lane > writer.lanes.list.items);
        TRY(add_profile(&writer, lane, sink));
    }
    if (!writer.lanes.list.count) /* speedscope needs one */
        TRY(add_profile(&writer, &(struct lane){UNKNOWN, UNKNOWN}, sink));
    text_add(&writer.text, "]}\n");
    return sink_drain(sink, &writer.text);
}
