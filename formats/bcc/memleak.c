/* memleak's reports. Each lists all that is allocated at its time, so only the last counts. */
#include "base/scan.h"
#include "formats/bcc/bcc.h"
#include "formats/bcc/stack.h"
#include "io/lines.h"

#define HEADING_END " stacks with outstanding allocations:"

struct reading {
    pconv_builder *builder;
    struct bcc_stack_context context;
    struct bcc_stack stack;
    bool is_in_stack;
    int64_t bytes, objects;
    uint32_t bytes_event, objects_event;
    size_t stacks;
};

static void reading_deinit(struct reading *reading)
{
    bcc_stack_deinit(&reading->stack);
}

/* Steps over a number and the words that follow it. */
static bool take_number(const char **at, const char *words, int64_t *number)
{
    size_t digits = strspn(*at, "0123456789");
    if (!starts_with(*at + digits, words) || !decimal_parse_fixed(*at, digits, 0, number))
        return false;
    *at += digits + strlen(words);
    return true;
}

/* [15:19:22] Top 10 stacks with outstanding allocations: */
static bool read_heading(const char *text, int64_t *most_stacks)
{
    const char *at = *text == '[' ? strstr(text, "] Top ") : NULL;
    at = at ? at + strlen("] Top ") : "";
    return take_number(&at, HEADING_END, most_stacks);
}

static bool read_amounts(const char *text, int64_t *bytes, int64_t *objects)
{
    return take_number(&text, " bytes in ", bytes) &&
           take_number(&text, " allocations from stack", objects);
}

static bool is_chatter(const char *text)
{
    static const char *const starts[] = {"addr = ",
                                         "^C",
                                         "#",
                                         "WARNING: ",
                                         "libbpf: ",
                                         "done",
                                         "Executing ",
                                         "Tracing outstanding ",
                                         "using ",
                                         "child created ",
                                         "received go ",
                                         "signaled child ",
                                         "reaped child "};
    for (size_t i = 0; i < COUNT_OF(starts); i++)
        if (starts_with(text, starts[i]))
            return true;
    return !*text;
}

struct report {
    uint64_t start, end;
    int64_t most_stacks;
};

/* Finds the last complete report. If the last is cut short, the one before it is used. */
static pconv_error *find_report(struct reading *reading, const pconv_input *input,
                                struct report *report, struct bad_lines *bad)
{
    SCOPED(line_reader_deinit) struct line_reader lines = {input};
    struct report previous = {0};
    bool lacks_frames = false;
    uint64_t stack_at = 0;
    for (struct line_span line;;) {
        TRY(line_reader_next(&lines, &line));
        if (!line.text)
            break;
        const char *text = scan_blanks(line.text);
        int64_t number, objects;
        if (read_heading(text, &number)) {
            previous = *report;
            previous.end = previous.end ? line.offset : 0;
            *report = (struct report){line.offset, UINT64_MAX, number};
        } else if (starts_with(text, "Attaching to pid ")) {
            text += strlen("Attaching to pid ");
            if (take_number(&text, "", &number) && number <= INT32_MAX)
                reading->context = (struct bcc_stack_context){(int32_t)number, USER_ONLY};
        } else if (starts_with(text, "Attaching to kernel")) {
            reading->context = (struct bcc_stack_context){UNKNOWN, KERNEL_ONLY, true};
        } else if (read_amounts(text, &number, &objects)) {
            lacks_frames = true;
            stack_at = line.offset;
        } else if (is_blank(*line.text)) {
            /* A frame that ends with its module is whole. */
            bad->is_cut |= line.lacks_end && !ends_with(text, "]");
            lacks_frames = false;
        } else if (!is_chatter(text)) {
            bad_lines_note(bad, line.offset);
            bad_lines_note_if_cut(bad, &line);
        }
    }
    if (lacks_frames)
        bad_lines_note(bad, stack_at);
    if ((lacks_frames || bad->is_cut) && previous.end)
        *report = previous;
    else if (lacks_frames || bad->is_cut)
        report->end = stack_at;
    return NULL;
}

static pconv_error *end_stack(struct reading *reading)
{
    if (!reading->is_in_stack)
        return NULL;
    pconv_builder *builder = reading->builder;
    const frame_list *frames = &reading->stack.frames;
    uint32_t thread;
    TRY(builder_add_thread(builder, (struct task_ids){reading->context.pid, UNKNOWN}, NULL, 0,
                           &thread));
    TRY(bcc_stack_make_frames(&reading->stack, builder, reading->context));
    bcc_stack_forget_lines(&reading->stack);
    reading->is_in_stack = false;
    reading->stacks++;
    uint32_t stack;
    TRY(builder_add_stack(builder, frames, &stack));
    TRY(builder_add_sample(builder, plain_sample(stack, thread, reading->objects_event,
                                                 (struct decimal){reading->objects})));
    return builder_add_sample(builder, plain_sample(stack, thread, reading->bytes_event,
                                                    (struct decimal){reading->bytes}));
}

static pconv_error *read_report(struct reading *reading, const pconv_input *input,
                                const struct report *report)
{
    SCOPED(line_reader_deinit) struct line_reader lines = {input};
    TRY(line_reader_seek(&lines, report->start));
    for (struct line_span line;;) {
        TRY(line_reader_next(&lines, &line));
        if (!line.text || line.offset >= report->end)
            return end_stack(reading);
        const char *text = scan_blanks(line.text);
        int64_t bytes, objects;
        if (read_amounts(text, &bytes, &objects)) {
            TRY(end_stack(reading));
            reading->is_in_stack = true;
            reading->bytes = bytes;
            reading->objects = objects;
        } else if (reading->is_in_stack && is_blank(*line.text) && !starts_with(text, "addr = ")) {
            const char *missed = reading->context.sides == KERNEL_ONLY ? "[Missed Kernel Stack]"
                                                                       : "[Missed User Stack]";
            TRY(bcc_stack_add_line(&reading->stack,
                                   same_text(text, "stack information lost") ? missed : text));
        }
    }
}

pconv_error *bcc_read_memleak(pconv_builder *builder, const pconv_input *input)
{
    SCOPED(reading_deinit) struct reading reading = {builder, {UNKNOWN, BOTH_SIDES, true}};
    struct report report = {0};
    struct bad_lines bad = {0};
    TRY(find_report(&reading, input, &report, &bad));
    TRY(bad_lines_report(&bad, input, builder_feedback(builder), "part of a report of memleak"));
    TRY(builder_add_event(builder,
                          &(struct event_spec){"inuse_objects", "count", .lacks_counts = true},
                          &reading.objects_event));
    TRY(builder_add_event(
        builder,
        &(struct event_spec){"inuse_space", "bytes", .is_default = true, .lacks_counts = true},
        &reading.bytes_event));
    TRY(read_report(&reading, input, &report));
    if (!reading.stacks || reading.stacks < (uint64_t)report.most_stacks)
        return NULL;
    return feedback_warn(
        builder_feedback(builder),
        "%s: memleak printed only its top %zu stacks, so more may be allocated; its -T prints more",
        input->name, reading.stacks);
}

bool bcc_is_memleak(const uint8_t *head, size_t size)
{
    struct line_span line;
    for (struct head_lines lines = head_lines_of(head, size); head_lines_next(&lines, &line);) {
        char text[96] = "";
        int64_t most_stacks;
        memcpy(text, line.text, line.length < sizeof text ? line.length : 0);
        if (read_heading(text, &most_stacks) ||
            (starts_with(text, "Attaching to ") && ends_with(text, ", Ctrl+C to quit.")))
            return true;
    }
    return false;
}
