/* The stacks that bcc's and libbpf-tools' profile, offcputime, offwaketime and stackcount print, a
 * frame a line. */
#include "base/lines.h"
#include "base/scan.h"
#include "formats/collapsed/collapsed.h"
#include "formats/common/symbol_text.h"
#include "profile/labels.h"
#include "symbols/kernel/kernel.h"

#include <ctype.h>

struct tool {
    const char *greeting, *event, *unit;
    bool prints_tid;
};

static const struct tool tools[] = {
    {"Sampling at ", "samples", "count"},
    {"Tracing off-CPU time", "off-cpu", "microseconds", true},
    {"Tracing blocked time", "off-cpu", "microseconds", true},
    {"Tracing ", "calls", "count"},
};

struct reading {
    pconv_builder *builder;
    const struct tool *tool; /* NULL without a greeting */
    struct arena texts;      /* of the stack's lines */
    VEC(struct printed_frame) printed;
    frame_list frames;
    const char *comm;
    int32_t id;
    uint32_t labels;
    uint64_t stack_at;
};

static void reading_deinit(struct reading *reading)
{
    arena_deinit(&reading->texts);
    free(reading->printed.items);
    free(reading->frames.items);
}

static const struct tool *tool_of(const struct line_span *line)
{
    for (size_t i = 0; i < COUNT_OF(tools); i++)
        if (line->length > strlen(tools[i].greeting) &&
            starts_with(line->text, tools[i].greeting) &&
            (i + 1 < COUNT_OF(tools) || memmem(line->text, line->length, " functions for ", 15)))
            return &tools[i];
    return NULL;
}

/* Some versions print Python's bytes as they are. */
static char *unwrap(char *text)
{
    if (!starts_with(text, "b'") || !printed_take_ending(text + 2, "'"))
        return text;
    return text + 2;
}

/* Takes " (ID)", " [ID]" or " ID" off the end. */
static bool take_id(char *text, const char *brackets, int32_t *id)
{
    char *space = strrchr(text, ' '), *digits = space ? space + 1 + (*brackets != '\0') : NULL;
    if (!space || (*brackets && space[1] != brackets[0]) || !isdigit((unsigned char)*digits) ||
        !same_text(digits + strspn(digits, "0123456789"), *brackets ? brackets + 1 : ""))
        return false;
    *id = (int32_t)MIN(strtol(digits, NULL, 10), INT32_MAX);
    *space = '\0';
    return true;
}

/* Returns whether the line names a task. */
static pconv_error *read_task(struct reading *reading, char *text, bool *is_task)
{
    int32_t waker;
    *is_task = true;
    if (starts_with(text, "waker: ") && take_id(text, "", &waker))
        return labels_add_text(reading->builder->profile, "waker",
                               unwrap(scan_blanks(text + strlen("waker:"))), &reading->labels);
    if ((starts_with(text, "- ") && take_id(text, "()", &reading->id)) ||
        (starts_with(text, "target: ") && take_id(text, "", &reading->id)))
        reading->comm = unwrap(scan_blanks(text + strcspn(text, " ")));
    else if (take_id(text, "[]", &reading->id))
        reading->comm = unwrap(text);
    else
        *is_task = false;
    return NULL;
}

/* [#N] [ADDRESS] NAME[+OFFSET] [MODULE] */
static struct printed_frame read_frame(char *text)
{
    struct printed_frame frame = {0};
    if (*text == '#' && isdigit((unsigned char)text[1]))
        text = scan_blanks(text + strcspn(text, " "));
    char *after = text;
    uint64_t address;
    if (scan_hex(&after, &address) && after - text >= 6 && *after == ' ') {
        frame.address = address;
        text = scan_blanks(after);
    }
    text = unwrap(text);
    char *bracket = strrchr(text, '[');
    if (bracket && bracket > text && bracket[-1] == ' ' && !starts_with(bracket, "[clone ") &&
        printed_take_ending(bracket, "]")) {
        bracket[-1] = '\0';
        frame.module = same_text(bracket + 1, "unknown") ? NULL : bracket + 1;
    } else if (frame.address) {
        printed_take_module(text, &frame);
    }
    if (frame.module)
        printed_take_offset(frame.module);
    printed_take_offset(text);
    printed_set_name(starts_with(text, "-- ") ? strcpy(text, "--") : text, &frame);
    return frame;
}

static bool is_separator(const struct printed_frame *frame)
{
    return frame->name && (same_text(frame->name, "--") || same_text(frame->name, "-"));
}

/* The kernel's frames come first. They end at a separator, or where the kernel was entered. */
static size_t count_kernel_frames(const struct printed_frame *printed, size_t count)
{
    size_t in_kernel = 0;
    for (size_t i = 0; i < count; i++) {
        if (is_separator(&printed[i]))
            return i;
        if (printed_is_in_kernel(&printed[i]) ||
            (printed[i].name && kernel_name_is_entry(printed[i].name)))
            in_kernel = i + 1;
    }
    return in_kernel;
}

static pconv_error *add_frames(struct reading *reading, int32_t pid)
{
    const struct printed_frame *printed = reading->printed.items;
    /* offwaketime has the waker's stack on top, root first, so no part of it is known by its place.
     */
    bool has_waker = reading->labels;
    size_t in_kernel = has_waker ? 0 : count_kernel_frames(printed, reading->printed.count);
    reading->frames.count = 0;
    bool is_leaf = true;
    for (size_t i = 0; i < reading->printed.count; i++) {
        is_leaf |= i == in_kernel;
        if (is_separator(&printed[i]) && !has_waker)
            continue;
        uint32_t frame;
        const char *name = printed[i].name;
        if (name && starts_with(name, "[Missed "))
            TRY(builder_add_marker(
                reading->builder,
                strstr(name, "Kernel") ? "[Missed Kernel Stack]" : "[Missed User Stack]", &frame));
        else if (is_separator(&printed[i]))
            TRY(builder_add_marker(reading->builder, name, &frame));
        else
            TRY(printed_add_frame(reading->builder, &printed[i], 1,
                                  (struct printed_context){pid, i < in_kernel, !is_leaf}, &frame));
        TRY(vec_push(&reading->frames, frame));
        is_leaf = false;
    }
    return NULL;
}

static void forget_stack(struct reading *reading)
{
    arena_deinit(&reading->texts);
    reading->printed.count = 0;
    reading->comm = NULL;
    reading->id = UNKNOWN;
    reading->labels = 0;
}

static pconv_error *add_sample(struct reading *reading, struct decimal value)
{
    const struct tool *tool = reading->tool;
    struct task_ids ids = tool && tool->prints_tid ? (struct task_ids){UNKNOWN, reading->id}
                                                   : (struct task_ids){reading->id, UNKNOWN};
    uint32_t event, thread;
    bool is_plain = !tool || same_text(tool->event, "samples");
    TRY(builder_add_text_event(reading->builder, is_plain ? NULL : tool->event,
                               tool ? tool->unit : "count", &event));
    TRY(builder_add_thread(reading->builder, ids, reading->comm, reading->labels, &thread));
    TRY(add_frames(reading, ids.pid));
    forget_stack(reading);
    return builder_add_sample(reading->builder,
                              plain_sample(&reading->frames, thread, event, value));
}

static bool is_value_line(const struct line_span *line, struct decimal *value)
{
    size_t indent = 0;
    while (indent < line->length && is_blank(line->text[indent]))
        indent++;
    return indent && indent < line->length && isdigit((unsigned char)line->text[indent]) &&
           decimal_parse(line->text + indent, line->length - indent, 0, value);
}

static bool is_chatter(const char *text)
{
    return starts_with(text, "Detaching") || starts_with(text, "^C") ||
           starts_with(text, "WARNING: ") || starts_with(text, "WARN: ") || *text == '#' ||
           !text[strspn(text, "0123456789:")];
}

static bool has_stacks(const uint8_t *head, size_t size, bool *is_greeted)
{
    struct line_span line;
    struct decimal value;
    bool follows_indented = false;
    for (struct head_lines lines = head_lines_of(head, size); head_lines_next(&lines, &line);) {
        *is_greeted |= tool_of(&line) != NULL;
        /* perf script's addresses can be all digits too, but they fill a column of 16. */
        if (follows_indented && line.length < 16 + (size_t)(*line.text == ' ') * 12 &&
            line.length > 4 && line.text[0] == ' ' && line.length != 16 &&
            is_value_line(&line, &value))
            return true;
        follows_indented = line.length ? *line.text == ' ' : follows_indented;
    }
    return false;
}

static pconv_error *read_bcc(pconv_builder *builder, const pconv_input *input)
{
    AUTO_FREE struct text head = {0};
    TRY(input_read_head(input, &head));
    bool is_greeted = false;
    if (!has_stacks((const uint8_t *)head.data, head.size, &is_greeted) && !is_greeted)
        return collapsed_read(builder, input);

    SCOPED(reading_deinit) struct reading reading = {builder, .id = UNKNOWN};
    SCOPED(line_reader_deinit) struct line_reader lines = {input};
    struct bad_lines bad = {0};
    for (struct line_span line;;) {
        TRY(line_reader_next(&lines, &line));
        struct decimal value;
        if (!line.text)
            break;
        if (is_value_line(&line, &value)) {
            TRY(add_sample(&reading, value));
        } else if (is_blank(*line.text)) {
            const char *start = scan_blanks(line.text);
            char *text = arena_copy(&reading.texts, start, strlen(start));
            bool is_task;
            TRY_ALLOC(text);
            TRY(read_task(&reading, text, &is_task));
            reading.stack_at = reading.printed.count ? reading.stack_at : line.offset;
            TRY(is_task ? NULL : vec_push(&reading.printed, read_frame(text)));
        } else if (tool_of(&line)) {
            reading.tool = tool_of(&line);
        } else if (!is_chatter(line.text)) {
            bad_lines_note(&bad, line.offset);
        }
    }
    if (reading.printed.count)
        bad_lines_note(&bad, reading.stack_at);
    if (!reading.tool && !builder->options->unit)
        TRY(feedback_warn(
            builder->feedback,
            "%s: nothing says what its numbers count, so they are taken for samples; offcputime's need --unit us",
            input->name));
    return bad_lines_report(&bad, input, builder->feedback, "part of a stack with its number");
}

static bool recognize(const uint8_t *head, size_t size)
{
    bool is_greeted = false;
    return has_stacks(head, size, &is_greeted) || (is_greeted && !memchr(head, ';', size));
}

const pconv_format bcc_format = {
    .size = sizeof(pconv_format),
    .name = "bcc",
    .description =
        "the stacks that bcc's and libbpf-tools' profile, offcputime and stackcount print",
    .recognize = recognize,
    .read = read_bcc,
};
