/*
 * What DTrace prints for an aggregation by stacks, such as @[execname, stack(), ustack()] =
 * count(). An entry has its other keys on one line, each stack's frames from the leaf, and then its
 * value.
 */
#include "base/scan.h"
#include "formats/common/symbol_text.h"
#include "formats/format.h"
#include "io/lines.h"

/* DTrace indents frames by 14 and other keys by 2. */
#define LEAST_FRAME_INDENT 8
#define VALUE_WIDTH 16
#define DIGITS "0123456789"

enum line_kind {
    LINE_BLANK,
    LINE_PROBE, /* the heading "CPU ID FUNCTION:NAME", or a line under it */
    LINE_KEY,
    LINE_FRAME,
    LINE_VALUE,
    LINE_OTHER,
};

struct reading {
    pconv_builder *builder;
    uint32_t event;
    struct text key, stack; /* the frames of one stack, each terminated */
    frame_list frames;
    bool is_in_kernel;
    uint64_t entry_at; /* 0 between entries */
};

static void reading_deinit(struct reading *reading)
{
    free(reading->key.data);
    free(reading->stack.data);
    free(reading->frames.items);
}

static enum line_kind kind_of(const struct line_span *line)
{
    size_t indent = bytes_span(line->text, line->length, " \t"), length = line->length - indent;
    const char *text = line->text + indent;
    size_t digits = bytes_span(text, length, DIGITS),
           numbers = bytes_span(text, length, DIGITS " ");
    if (!length)
        return LINE_BLANK;
    if (bytes_start_with(text, length, "CPU ") && bytes_contain(text, length, "FUNCTION:NAME"))
        return LINE_PROBE;
    if (digits && numbers > digits + 2 && memchr(text + numbers, ':', length - numbers))
        return LINE_PROBE;
    if (!indent)
        return LINE_OTHER;
    if (digits == length)
        return LINE_VALUE;
    return indent >= LEAST_FRAME_INDENT || memchr(text, '`', length) ? LINE_FRAME : LINE_KEY;
}

static bool recognize_dtrace(const uint8_t *head, size_t size)
{
    struct head_lines lines = head_lines_of(head, size);
    bool has_heading = false, has_frame = false;
    for (struct line_span line; head_lines_next(&lines, &line);) {
        enum line_kind kind = kind_of(&line);
        const char *tick = memchr(line.text, '`', line.length);
        size_t indent = bytes_span(line.text, line.length, " \t");
        has_heading |= kind == LINE_PROBE && line.text[indent] == 'C';
        if (kind == LINE_VALUE && has_frame)
            return true;
        if (kind == LINE_FRAME)
            has_frame |= has_heading ||
                         (tick && tick > line.text + indent &&
                          !memchr(line.text + indent, ' ', (size_t)(tick - line.text) - indent));
        else if (kind != LINE_BLANK)
            has_frame = false;
    }
    return has_heading;
}

static bool is_kernel_frame(const char *text)
{
    static const char *const modules[] = {"unix`",   "genunix`",     "kernel`",
                                          "kernel.", "mach_kernel`", "vmlinux`"};
    for (size_t i = 0; i < COUNT_OF(modules); i++)
        if (starts_with(text, modules[i]))
            return true;
    return false;
}

/* A stack is the kernel's if any of its frames is, since a driver's module has no mark of its own.
 */
static pconv_error *end_stack(struct reading *reading)
{
    TRY(text_error(&reading->stack));
    for (size_t at = 0, length; at < reading->stack.size; at += length + 1) {
        char *text = reading->stack.data + at, *tick = strchr(text, '`');
        struct printed_frame frame = {.module = tick ? text : NULL};
        length = strlen(text);
        if (tick) {
            *tick = '\0';
            text = tick + 1;
        }
        printed_take_offset(text);
        /* A demangled name has a compiler's suffix in brackets: "f (.llvm.123)". */
        if (strstr(text, " (.") && ends_with(text, ")"))
            *strstr(text, " (.") = '\0';
        printed_set_name(text, &frame);
        TRY(vec_push(&reading->frames, 0));
        TRY(printed_add_frame(reading->builder, &frame, 1,
                              (struct printed_context){UNKNOWN, reading->is_in_kernel, at > 0},
                              vec_last(&reading->frames)));
    }
    reading->stack.size = 0;
    reading->is_in_kernel = false;
    return NULL;
}

static void forget_entry(struct reading *reading)
{
    reading->key.size = reading->stack.size = reading->frames.count = reading->entry_at = 0;
}

/* A single word is taken for execname. DTrace does not say what any other key is. */
static pconv_error *end_entry(struct reading *reading, struct decimal value)
{
    const char *key = text_string(&reading->key);
    bool is_comm = !strstr(key, "  ") && key[strspn(key, DIGITS)];
    struct sample_spec sample = plain_sample(0, 0, reading->event, value);
    uint32_t labels = 0;
    TRY(text_error(&reading->key));
    TRY(end_stack(reading));
    if (*key && !is_comm)
        TRY(builder_add_label(reading->builder, &(struct label_spec){"key", key}, &labels));
    TRY(builder_add_thread(reading->builder, (struct task_ids){UNKNOWN, UNKNOWN},
                           is_comm ? key : NULL, labels, &sample.thread));
    TRY(builder_add_stack(reading->builder, &reading->frames, &sample.stack));
    forget_entry(reading);
    return builder_add_sample(reading->builder, sample);
}

static pconv_error *read_line(struct reading *reading, const struct line_span *line,
                              struct bad_lines *bad)
{
    enum line_kind kind = kind_of(line);
    char *text = scan_blanks(line->text);
    struct decimal value;
    /* A number that starts an entry is a key, unless it is set as wide as the value of no stack. */
    if (kind == LINE_VALUE && !reading->entry_at && line->length < VALUE_WIDTH)
        kind = LINE_KEY;
    if (kind == LINE_VALUE && decimal_parse(text, strlen(text), 0, &value)) {
        bad_lines_note_if_cut(bad, line);
        return end_entry(reading, value);
    }
    if (kind == LINE_FRAME || (kind == LINE_KEY && !reading->key.size)) {
        reading->entry_at = reading->entry_at ? reading->entry_at : line->offset + 1;
        reading->is_in_kernel |= kind == LINE_FRAME && is_kernel_frame(text);
        text_add_bytes(kind == LINE_KEY ? &reading->key : &reading->stack, text,
                       strlen(text) + (kind == LINE_FRAME));
        return stack_check_depth(reading->frames.count);
    }
    if (kind == LINE_BLANK)
        return end_stack(reading);
    if (reading->entry_at || (kind != LINE_PROBE && !starts_with(text, "dtrace: ")))
        bad_lines_note(bad, line->offset);
    /* A message of DTrace's may land in the middle of an entry, and leaves it whole. */
    if (kind != LINE_OTHER)
        forget_entry(reading);
    return NULL;
}

static pconv_error *read_dtrace(pconv_builder *builder, const pconv_input *input)
{
    SCOPED(reading_deinit) struct reading reading = {builder};
    SCOPED(line_reader_deinit) struct line_reader lines = {input};
    struct bad_lines bad = {0};
    TRY(builder_add_text_event(builder, NULL, NULL, &reading.event));
    for (struct line_span line;;) {
        TRY(line_reader_next(&lines, &line));
        if (!line.text)
            break;
        TRY(read_line(&reading, &line, &bad));
    }
    if (reading.entry_at)
        bad_lines_note(&bad, reading.entry_at - 1);
    return bad_lines_report(&bad, input, builder_feedback(builder),
                            "part of a stack with its value");
}

const pconv_format dtrace_format = {
    .size = sizeof(pconv_format),
    .name = "dtrace",
    .description = "DTrace's aggregations of stacks, as it prints them",
    .recognize = recognize_dtrace,
    .read = read_dtrace,
};
