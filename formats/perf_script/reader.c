/* The text of perf script. A frame's key is its lines: those of its inlined calls, and their source
 * lines. */
#include "base/scan.h"
#include "formats/common/chunked_text.h"
#include "formats/common/symbol_text.h"
#include "formats/format.h"
#include "formats/perf/hybrid.h"
#include "formats/perf_script/heading.h"
#include "formats/perf_script/trailer.h"

#include <ctype.h>

#define INLINED " (inlined)"
/* Before a frame's key, for a source line in it; and before an event's, if its sample has a period.
 */
#define SOURCE_LINE '@'
#define WITH_PERIOD '+'

enum line_kind {
    LINE_BLANK,
    LINE_COMMENT,
    LINE_HEADING,
    LINE_FRAME,
    LINE_SOURCE,
    LINE_OTHER,
};

struct layout {
    bool has_callchains;
    bool has_headings; /* if not, empty lines separate the samples */
    bool has_certain_headings;
    bool has_modules;
};

struct script {
    struct layout layout;
    struct hybrid_events *events;
};

static bool is_source_line(const struct line_span *line)
{
    return line->length > 2 && !memcmp(line->text, "  ", 2) && line->text[2] != ' ' &&
           (memchr(line->text, ':', line->length) || memchr(line->text, '[', line->length));
}

static bool begins(const struct line_span *line, const char *start)
{
    return line->length > strlen(start) && memcmp(line->text, start, strlen(start)) == 0;
}

/* What -F srccode and --show-round-events print on lines of their own. */
static bool is_extra(const struct line_span *line)
{
    return begins(line, "PERF_RECORD_FINISHED") ||
           (begins(line, "|") && isdigit((unsigned char)line->text[1]));
}

/* A thread's name may start with #, as the lines of the header do. Those are "# NAME : VALUE". */
static bool is_task(const struct heading *heading)
{
    return heading->occasion.tid != UNKNOWN && heading->comm.length <= LONGEST_COMM &&
           (heading->is_certain || heading->frame.length || heading->comm.text[1] != ' ') &&
           !memchr(heading->comm.text, ':', heading->comm.length);
}

static enum line_kind classify(const struct layout *layout, const struct line_span *line,
                               struct heading *heading)
{
    if (!line->length)
        return LINE_BLANK;
    if (*line->text == '\t' && starts_with_address(line->text, line->length))
        return LINE_FRAME;
    /* It takes the place of the empty line that ends a callchain. */
    if (layout->has_callchains && trailer_fills_line(line))
        return LINE_BLANK;
    if (*line->text == '\t')
        return LINE_OTHER;
    if (is_extra(line))
        return LINE_COMMENT;
    bool is_heading = heading_parse(line, heading);
    if (*line->text == '#' && !(is_heading && is_task(heading)))
        return LINE_COMMENT;
    bool is_indented = *line->text == ' ';
    if (is_indented && layout->has_callchains && !heading->is_certain &&
        starts_with_address(line->text, line->length) && line->text[2] == ' ')
        return LINE_FRAME;
    if (is_source_line(line) && !heading->is_certain && !heading->frame.length)
        return LINE_SOURCE;
    if (is_heading && (heading->is_certain || (!layout->has_certain_headings &&
                                               (layout->has_callchains || heading->frame.length))))
        return LINE_HEADING;
    return LINE_OTHER;
}

struct sample_text {
    struct chunk *chunk;
    struct text *frame, *event; /* keys that are not whole yet */
    int64_t period;
    bool is_open, has_frames, frame_is_inlined;
    size_t address_length; /* at the start of the frame's key */
};

static pconv_error *flush_frame(struct sample_text *sample)
{
    size_t size = sample->frame->size;
    sample->frame->size = 0;
    TRY(text_error(sample->frame));
    return size ? chunk_add_text_frame(sample->chunk, sample->frame->data, size) : NULL;
}

static pconv_error *close_sample(struct sample_text *sample)
{
    if (!sample->is_open)
        return NULL;
    sample->is_open = false;
    TRY(flush_frame(sample));
    TRY(text_error(sample->event));
    return chunk_add_text_sample(sample->chunk, sample->event->data, sample->event->size,
                                 (struct decimal){sample->period < 0 ? 1 : sample->period});
}

static pconv_error *open_sample(struct sample_text *sample, const struct heading *heading)
{
    sample->is_open = true;
    sample->has_frames = false;
    sample->period = heading->period;
    sample->event->size = 0;
    text_add_char(sample->event, heading->period < 0 ? '-' : WITH_PERIOD);
    text_add_bytes(sample->event, heading->event.text, heading->event.length);
    text_add_bytes(sample->frame, heading->frame.text, heading->frame.length);
    struct occasion occasion = heading->occasion;
    occasion.comm = heading->comm.text;
    occasion.comm_length = heading->comm.length;
    return chunk_begin_stack(sample->chunk, &occasion);
}

static bool says_inlined(const struct line_span *line)
{
    return line->length > strlen(INLINED) &&
           bytes_are(line->text + line->length - strlen(INLINED), strlen(INLINED), INLINED);
}

static pconv_error *add_frame_line(struct sample_text *sample, const struct line_span *line)
{
    const char *text = scan_blanks(line->text);
    if (!sample->has_frames)
        sample->frame->size = 0; /* what the heading seemed to end in */
    if (sample->frame->size && sample->frame_is_inlined &&
        !strncmp(text, sample->frame->data, sample->address_length))
        text_add_char(sample->frame, '\n');
    else
        TRY(flush_frame(sample));
    sample->has_frames = true;
    if ((sample->frame_is_inlined = says_inlined(line)))
        sample->address_length = strcspn(text, " ") + 1;
    text_add_bytes(sample->frame, text, line->length - (size_t)(text - line->text));
    return NULL;
}

static void add_source_line(struct sample_text *sample, const struct line_span *line)
{
    if (says_inlined(line)) {
        sample->frame_is_inlined = true;
        sample->address_length = strcspn(text_string(sample->frame), " ") + 1;
    }
    text_format(sample->frame, "\n%c%s", SOURCE_LINE, line->text + 2);
}

static bool ends_with_module(const struct line_span *line)
{
    const char *open = memrchr(line->text, '(', line->length);
    return open && open > line->text && open[-1] == ' ' && line->text[line->length - 1] == ')' &&
           strchr("/[", open[1]);
}

/*
 * Judges a last line that has no line end. It is complete if it ends with a module. If it should
 * have one and does not, or is a heading with nothing after it, it is treated as cut, so that part
 * of a name or of a period is not taken for the whole.
 */
static enum line_kind judge_last_line(const struct layout *layout, const struct line_span *line,
                                      enum line_kind kind, struct bad_lines *bad)
{
    if (kind == LINE_BLANK || kind == LINE_COMMENT || ends_with_module(line) || says_inlined(line))
        return kind;
    bad_lines_note_if_cut(bad, line);
    return layout->has_modules || (kind == LINE_HEADING && layout->has_callchains) ? LINE_COMMENT
                                                                                   : kind;
}

static pconv_error *read_chunk(const void *context, struct text_worker *worker, struct chunk *chunk)
{
    static const struct heading nobody = {{NO_TIME, UNKNOWN, UNKNOWN, UNKNOWN}, .period = -1};
    const struct layout *layout = &((const struct script *)context)->layout;
    struct sample_text sample = {chunk, &worker->scratch[0], &worker->scratch[1]};
    /* What comes before the chunk's first sample is the end of the chunk before. */
    bool has_begun = !worker->lines.buffer_start && !worker->lines.next;
    for (;;) {
        struct line_span line;
        struct heading heading;
        TRY(line_reader_next(&worker->lines, &line));
        enum line_kind kind = line.text ? classify(layout, &line, &heading) : LINE_BLANK;
        if (line.text && UNLIKELY(line.lacks_end))
            kind = judge_last_line(layout, &line, kind, &worker->bad);
        if (!line.text || kind == (layout->has_headings ? LINE_HEADING : LINE_BLANK)) {
            TRY(close_sample(&sample));
            if (!line.text || line.offset >= worker->end)
                return NULL;
            has_begun = true;
        }
        if (!has_begun && line.offset >= worker->end)
            return NULL;
        if (!has_begun || kind == LINE_BLANK || kind == LINE_COMMENT)
            continue;
        if (kind == LINE_FRAME && !sample.is_open && !layout->has_headings)
            TRY(open_sample(&sample, &nobody));
        if (kind == LINE_HEADING && layout->has_headings) {
            if (!heading.is_other_record)
                TRY(open_sample(&sample, &heading));
        } else if (kind == LINE_FRAME && sample.is_open) {
            TRY(add_frame_line(&sample, &line));
        } else if (kind == LINE_SOURCE && sample.frame->size) {
            add_source_line(&sample, &line);
        } else {
            bad_lines_note(&worker->bad, line.offset);
        }
    }
}

static pconv_error *describe_frame(void *context, pconv_builder *builder, const char *text,
                                   bool is_leaf, uint32_t *frame)
{
    (void)context;
    AUTO_FREE char *copy = strdup(text);
    AUTO_FREE VEC(struct printed_frame) chain = {0};
    TRY_ALLOC(copy);
    for (char *rest = copy, *line; (line = strsep(&rest, "\n"));) {
        bool is_inlined = printed_take_ending(line, INLINED);
        if (*line == SOURCE_LINE && chain.count) {
            vec_last(&chain)->is_inlined |= is_inlined;
            printed_read_position(line + 1, vec_last(&chain));
            continue;
        }
        struct printed_frame printed = {.is_inlined = is_inlined};
        scan_hex(&line, &printed.address);
        trailer_cut(line);
        line = scan_blanks(line);
        printed_take_module(line, &printed);
        if (strstr(line, "+0x"))
            printed_take_offset(line);
        printed_set_name(line, &printed);
        TRY(vec_push(&chain, printed));
    }
    /*
     * perf also marks a function as inlined if DWARF and its symbol name it differently. But the
     * outermost function cannot be inlined.
     */
    vec_last(&chain)->is_inlined = false;
    return printed_add_frame(builder, chain.items, chain.count,
                             (struct printed_context){UNKNOWN, false, !is_leaf}, frame);
}

static pconv_error *describe_event(void *context, pconv_builder *builder, const char *text,
                                   uint32_t *event)
{
    const struct script *script = ((const struct chunked_text *)context)->layout;
    const char *name = text[1] ? text + 1 : *text == WITH_PERIOD ? "period" : "samples";
    /*
     * Text does not list its events up front, so always use the name that all kinds of cores share.
     */
    if (!hybrid_names_one_kind(builder_options(builder)->event))
        TRY(hybrid_events_share(script->events, &name));
    bool is_cpu_time =
        *text == WITH_PERIOD && (starts_with(name, "cpu-clock") || starts_with(name, "task-clock"));
    struct event_spec spec = {name, is_cpu_time ? "nanoseconds" : "count", is_cpu_time,
                              .may_repeat = true};
    return builder_add_event(builder, &spec, event);
}

struct survey {
    struct layout layout;
    size_t known, unknown;
    bool has_tabbed_frames;
};

static bool is_decimal(struct span span)
{
    return decimal_parse(span.text, span.length, 0, &(struct decimal){0});
}

/* A sentence such as "Symbol table '.dynsym' contains 53 entries:" ends like an id and an event,
 * and so does "Rev: 1 Flags:". What comes before those is too long for a thread's name, or is a
 * label. */
static bool is_sentence(const struct heading *heading)
{
    struct span comm = heading->comm;
    return heading->occasion.time == NO_TIME && comm.length &&
           memchr(comm.text, ' ', comm.length) &&
           (comm.length > LONGEST_COMM || comm.text[comm.length - 1] == ':');
}

static struct survey survey_head(const uint8_t *head, size_t size)
{
    struct survey survey = {0};
    struct line_span line;
    struct heading heading;
    bool follows_heading = false;
    for (struct head_lines lines = head_lines_of(head, size); head_lines_next(&lines, &line);) {
        if (!line.length || *line.text == '#' || is_extra(&line) ||
            (survey.layout.has_callchains && *line.text == ' ' && trailer_fills_line(&line)))
            continue;
        bool is_heading =
                 *line.text != '\t' && heading_parse(&line, &heading) && !is_sentence(&heading),
             is_certain = is_heading && heading.is_certain;
        /* A collapsed stack's number can be as wide as an address. */
        if (is_heading && !is_certain && !is_blank(*line.text) && heading.frame.length &&
            is_decimal(heading.frame))
            heading.frame.length = 0;
        bool is_frame =
            !is_certain && is_blank(*line.text) && starts_with_address(line.text, line.length) &&
            (*line.text == '\t' ||
             (follows_heading &&
              !(is_heading && heading.occasion.tid != UNKNOWN && !heading.comm.length)));
        survey.layout.has_callchains |= is_frame;
        survey.has_tabbed_frames |= is_frame && *line.text == '\t';
        survey.layout.has_modules |= ends_with_module(&line);
        survey.layout.has_certain_headings |= is_certain;
        survey.layout.has_headings |= is_certain || (is_frame && follows_heading && survey.known) ||
                                      (!is_frame && is_heading && heading.frame.length);
        follows_heading =
            is_heading && (*line.text != ' ' ||
                           (!is_frame && heading.occasion.tid != UNKNOWN && !heading.frame.length));
        *(is_certain || is_frame || is_source_line(&line) || (is_heading && heading.frame.length)
              ? &survey.known
              : &survey.unknown) += 1;
    }
    return survey;
}

/* The brackets may hold any path, but a bare number is no file. */
static bool names_file(const struct line_span *line)
{
    const char *open = memrchr(line->text, '(', line->length),
               *last = line->text + line->length - 1;
    return *last == ')' &&
           !(open && is_decimal((struct span){open + 1, (size_t)(last - open - 1)}));
}

/* Without times or callchains, any table with a column of numbers parses. Then most lines have to
 * name their file, or all have to fit and be padded as perf pads them. */
static bool has_plain_samples(const uint8_t *head, size_t size, size_t unknown)
{
    size_t count = 0, with_file = 0, padded = 0;
    struct line_span line;
    for (struct head_lines lines = head_lines_of(head, size); head_lines_next(&lines, &line);) {
        if (!line.length || *line.text == '#' || is_source_line(&line))
            continue;
        count++;
        with_file += names_file(&line);
        padded += memchr(line.text, ' ', MIN(line.length, sizeof "4194304")) != NULL;
    }
    return 2 * with_file >= count || (!unknown && padded == count);
}

/* The lines of a BPF tool that prints addresses look much the same, but those formats are tried
 * first. */
static bool recognize(const uint8_t *head, size_t size)
{
    struct survey survey = survey_head(head, size);
    const struct layout *layout = &survey.layout;
    if (survey.known && !layout->has_certain_headings && !survey.has_tabbed_frames &&
        !has_plain_samples(head, size, survey.unknown))
        return false;
    if (is_too_much_unread(survey.unknown / 3, survey.known + survey.unknown))
        return false;
    bool is_only_comments =
        !survey.known && !survey.unknown && size > 10 && memcmp(head, "# ========", 10) == 0;
    return is_only_comments || (survey.known && (layout->has_callchains || layout->has_headings) &&
                                (survey.known >= survey.unknown ||
                                 (layout->has_callchains && layout->has_certain_headings)));
}

static pconv_error *read_script(pconv_builder *builder, const pconv_input *input)
{
    /* The header of a large machine is longer than a head. */
    SCOPED(line_reader_deinit) struct line_reader lines = {input};
    AUTO_FREE struct text head = {0};
    struct line_span line;
    do {
        TRY(line_reader_next(&lines, &line));
        if (line.text && (head.size || *line.text != '#'))
            text_format(&head, "%s\n", line.text);
    } while (line.text && head.size < HEAD_SIZE && !head.failed);
    text_string(&head);
    TRY(text_error(&head));
    SCOPED(hybrid_events_deinit) struct hybrid_events events = {0};
    struct script script = {survey_head((const uint8_t *)head.data, head.size).layout, &events};
    struct chunked_text text = {input,      &script,        "a sample or a frame of perf script",
                                read_chunk, describe_frame, describe_event};
    return chunked_text_read(&text, builder);
}

const pconv_format perf_script_format = {
    .size = sizeof(pconv_format),
    .name = "perf-script",
    .description = "the text of perf script",
    .recognize = recognize,
    .read = read_script,
};
