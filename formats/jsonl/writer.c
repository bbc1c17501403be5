#include "formats/jsonl/jsonl.h"

#include "base/decimal.h"
#include "base/parallel.h"

#define LINES_PER_PIECE 128

/* The profile's strings are escaped once, not at every use. */
struct writer {
    const struct profile *profile;
    struct text quoted;
    size_t *starts; /* string n is quoted[starts[n]] to quoted[starts[n + 1]] */
};

static void writer_deinit(struct writer *writer)
{
    free(writer->quoted.data);
    free(writer->starts);
}

static void add_string(struct text *text, const struct writer *writer, const char *key, uint32_t id)
{
    text_add(text, key);
    text_add_bytes(text, writer->quoted.data + writer->starts[id],
                   writer->starts[id + 1] - writer->starts[id]);
}

static void add_string_if_known(struct text *text, const struct writer *writer, const char *key,
                                uint32_t id)
{
    if (id)
        add_string(text, writer, key, id);
}

static void add_number_if(struct text *text, bool known, const char *key, int64_t number)
{
    if (!known)
        return;
    text_add(text, key);
    text_add_signed(text, number);
}

static void add_address(struct text *text, const char *key, uint64_t address)
{
    text_add(text, key);
    text_add(text, "\"0x");
    text_add_hex(text, address);
    text_add(text, "\",");
}

static void add_source(struct text *text, const struct writer *writer, const struct line *line,
                       bool is_inlined)
{
    const struct function *function = &writer->profile->functions.items[line->function];
    add_string(text, writer, "\"function\":", function->name);
    add_string_if_known(text, writer, ",\"file\":", function->file);
    add_number_if(text, line->number, ",\"line\":", line->number);
    add_number_if(text, line->column, ",\"column\":", line->column);
    if (function->home != function->file)
        add_string(text, writer, ",\"function_file\":", function->home);
    if (function->unique_name != function->name && function->start_line &&
        same_text(profile_text(writer->profile, function->name), ANONYMOUS_FUNCTION))
        add_number_if(text, true, ",\"function_line\":", function->start_line);
    add_number_if(text, function->start_column, ",\"function_column\":", function->start_column);
    text_add(text, line->caller == NO_ID && !is_inlined ? "," : ",\"inlined\":true,");
}

static void add_place(struct text *text, const struct writer *writer, const struct frame *frame)
{
    const struct location *location = &writer->profile->locations.items[frame->location];
    const struct module *module = profile_module_of(writer->profile, location);
    if (frame->address || (location->line == NO_ID && !module))
        add_address(text, "\"address\":", frame->address);
    if (module) {
        add_string(text, writer, "\"module\":", module->path);
        add_string_if_known(text, writer, ",\"build_id\":", module->build_id);
        uint64_t base = frame->address - frame->is_return - location->offset;
        if (module->anchor && base &&
            !same_text(profile_text(writer->profile, module->anchor), implied_anchor(base)))
            add_string(text, writer, ",\"anchor\":", module->anchor);
        text_add_char(text, ',');
        if (frame->address || location->offset)
            add_address(text, "\"offset\":", location->offset + frame->is_return);
        const struct routine *routine = profile_routine_of(writer->profile, location);
        if (routine && location->line == NO_ID)
            add_address(text, "\"function_offset\":", routine->offset);
    }
    if (location->is_inferred)
        text_add(text, "\"inferred\":true,");
    text_add(text, "\"kind\":\"");
    text_add(text, frame_kind_name(location->kind));
    text_add(text, "\"}");
}

static void add_frames(struct text *text, const struct writer *writer, const struct stack *stack)
{
    const struct profile *profile = writer->profile;
    const char *opening = "{";
    for (uint32_t depth = 0; depth < stack->depth; depth++) {
        const struct frame *frame = &profile->frames.items[stack->frames[depth]];
        const struct line *line =
            profile_first_line(profile, &profile->locations.items[frame->location]);
        do {
            text_add(text, opening);
            opening = ",{";
            if (line)
                add_source(text, writer, line,
                           profile->locations.items[frame->location].is_inlined);
            add_place(text, writer, frame);
        } while (line && (line = profile_next_line(profile, line)));
    }
}

/* A key with several values, which pprof allows, has them as an array. */
static void add_labels(struct text *text, const struct writer *writer, uint32_t labels)
{
    const struct label *previous = NULL;
    for (const struct label *label = profile_label(writer->profile, labels), *next; label;
         previous = label, label = next) {
        next = profile_label(writer->profile, label->next);
        bool continues = previous && previous->key == label->key,
             goes_on = next && next->key == label->key;
        if (!continues)
            add_string(text, writer, previous ? "," : ",\"labels\":{", label->key);
        text_add(text, continues ? "," : goes_on ? ":[" : ":");
        if (label->text == NO_ID)
            text_add_signed(text, label->number);
        else
            add_string(text, writer, "", label->text);
        text_add(text, continues && !goes_on ? "]" : "");
        text_add(text, next ? "" : "}");
    }
}

static void add_moment(struct text *text, const struct writer *writer, const struct moment *moment)
{
    const struct profile *profile = writer->profile;
    const struct sample *sample = &profile->samples.items[moment->sample];
    const struct event *event = &profile->events.items[sample->event];
    const struct thread *thread = &profile->threads.items[sample->thread];
    add_string(text, writer, "{\"event\":", event->name);
    if (event->run < 0) { /* inside the name's quotes */
        text->size -= !text->failed;
        text_add(text, BASE_EVENT_SUFFIX "\"");
    }
    add_number_if(text, true, ",\"count\":", moment->count);
    text_add(text, ",\"weight\":");
    text_add_decimal(text, (struct decimal){moment->weight, event->scale});
    add_string_if_known(text, writer, ",\"unit\":", event->unit);
    if (moment->time != NO_TIME) {
        text_add(text, ",\"time\":");
        text_add_unsigned(text, moment->time);
    }
    add_number_if(text, thread->pid != UNKNOWN, ",\"pid\":", thread->pid);
    add_number_if(text, thread->tid != UNKNOWN, ",\"tid\":", thread->tid);
    add_number_if(text, moment->cpu != UNKNOWN, ",\"cpu\":", moment->cpu);
    add_string_if_known(text, writer, ",\"comm\":", thread->comm);
    add_labels(text, writer, thread->labels);
    text_add(text, ",\"frames\":[");
    add_frames(text, writer, &profile->stacks.items[sample->stack]);
    text_add(text, "]}\n");
}

static pconv_error *render_lines(const void *context, size_t piece, struct text *text)
{
    const struct writer *writer = context;
    size_t end = MIN((piece + 1) * LINES_PER_PIECE, writer->profile->timeline.count);
    for (size_t i = piece * LINES_PER_PIECE; i < end; i++)
        add_moment(text, writer, &writer->profile->timeline.items[i]);
    return NULL;
}

pconv_error *jsonl_write(const pconv_profile *view, pconv_sink *sink)
{
    const struct profile *profile = view->profile;
    size_t strings = pool_count(&profile->strings);
    SCOPED(writer_deinit) struct writer writer = {.profile = profile};
    TRY_ALLOC(writer.starts = calloc(strings + 1, sizeof *writer.starts));
    for (uint32_t id = 0; id < strings; id++) {
        text_add_json(&writer.quoted, profile_text(profile, id));
        writer.starts[id + 1] = writer.quoted.size;
    }
    TRY(text_error(&writer.quoted));
    return sink_render(sink, tasks_for(profile->timeline.count, LINES_PER_PIECE), render_lines,
                       &writer);
}
