/* The output of profile, offcputime, offwaketime, wakeuptime and stackcount. */
#include "base/scan.h"
#include "formats/bcc/bcc.h"
#include "formats/bcc/stack.h"
#include "io/lines.h"
#include "model/labels.h"
#include "model/quantity.h"

#include <ctype.h>

struct tool {
    const char *event, *unit; /* an event of NULL is named after its unit */
    bool prints_tid, is_traced;
};

static const struct tool
    sampler = {NULL, "count"},
    wait_timer = {"off-cpu", "microseconds", true, true},
    call_counter = {"calls", "count", false, true},
    /* Of the tools that print an id, only libbpf-tools' offcputime has printed no opening line. */
    unknown_tool = {NULL, "count", true};

/* What the lines around a stack say. Its texts are in the stack's arena. */
struct tasks {
    const char *comm, *waker;
    int32_t id;
    bool is_pid, is_waker_first, is_closed;
};

struct reading {
    pconv_builder *builder;
    const struct tool *tool; /* NULL until it is recognized */
    enum sides sides;
    struct bcc_stack stack;
    struct tasks tasks;
    uint64_t record_at;
    int64_t previous_value;
    bool is_sorted; /* so far, from the lowest number */
    struct bad_lines bad;
};

static void reading_deinit(struct reading *reading)
{
    bcc_stack_deinit(&reading->stack);
}

static bool line_has(const struct line_span *line, const char *text)
{
    return bytes_contain(line->text, line->length, text);
}

static bool line_starts_with(const struct line_span *line, const char *text)
{
    return bytes_start_with(line->text, line->length, text);
}

static const struct tool *tool_of(const struct line_span *line)
{
    if (line_starts_with(line, "Sampling at ") && line_has(line, " Hertz"))
        return &sampler;
    if (line_starts_with(line, "Sampling every ") && line_has(line, " events of "))
        return &sampler;
    if (line_starts_with(line, "Tracing off-CPU time (us)") ||
        line_starts_with(line, "Tracing blocked time (us)"))
        return &wait_timer;
    return line_starts_with(line, "Tracing ") && line_has(line, " functions for \"") ? &call_counter
                                                                                     : NULL;
}

static enum sides sides_of(const struct line_span *greeting)
{
    if (line_has(greeting, " by kernel"))
        return KERNEL_ONLY;
    return line_has(greeting, " by user") && !line_has(greeting, " by user +") ? USER_ONLY
                                                                               : BOTH_SIDES;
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

static char *after_label(char *text)
{
    return bcc_unwrap(scan_blanks(text + strcspn(text, " ")));
}

/* offwaketime starts with the waker and gives ids. wakeuptime starts with the target and has none.
 */
static bool read_task(struct tasks *tasks, char *text)
{
    int32_t waker_id;
    if (starts_with(text, "waker:")) {
        tasks->is_closed = tasks->comm;
        tasks->is_waker_first = !tasks->comm;
        if (tasks->is_waker_first)
            take_id(text, "", &waker_id);
        tasks->waker = after_label(text);
    } else if (starts_with(text, "target:")) {
        tasks->is_closed = tasks->waker;
        if (tasks->is_waker_first)
            take_id(text, "", &tasks->id);
        tasks->comm = after_label(text);
    } else if (starts_with(text, "- ") && take_id(text, "()", &tasks->id)) {
        tasks->is_closed = true;
        tasks->comm = after_label(text);
    } else if (take_id(text, "[]", &tasks->id)) {
        tasks->is_closed = tasks->is_pid = true;
        tasks->comm = bcc_unwrap(text);
    } else {
        return false;
    }
    return true;
}

static bool has_record(const struct reading *reading)
{
    return reading->stack.lines.count || reading->tasks.comm || reading->tasks.waker;
}

static void end_record(struct reading *reading)
{
    bcc_stack_forget_lines(&reading->stack);
    reading->tasks = (struct tasks){.id = UNKNOWN};
}

static void drop_record(struct reading *reading)
{
    bad_lines_note(&reading->bad, reading->record_at);
    end_record(reading);
}

static const struct tool *tool_without_greeting(const struct reading *reading)
{
    const char *unit = builder_options(reading->builder)->unit;
    if (reading->tasks.is_pid)
        return &call_counter;
    if (reading->tasks.waker || bcc_stack_is_of_switch(&reading->stack) ||
        (unit && unit_nanoseconds(unit_named(unit))))
        return &wait_timer;
    return &unknown_tool;
}

/* The first stacks may lack their kernel frames, so all are looked at until one shows the tool. */
static void survey_record(struct reading *reading)
{
    const struct tool *tool = tool_without_greeting(reading);
    reading->tool = tool == &unknown_tool ? NULL : tool;
    end_record(reading);
}

static pconv_error *add_sample(struct reading *reading, struct decimal value)
{
    pconv_builder *builder = reading->builder;
    const struct tool *tool = reading->tool;
    const struct tasks *tasks = &reading->tasks;
    struct task_ids ids = tool->prints_tid ? (struct task_ids){UNKNOWN, tasks->id}
                                           : (struct task_ids){tasks->id, UNKNOWN};
    uint32_t event, thread, labels = 0;
    if (tasks->waker)
        TRY(builder_add_label(builder, &(struct label_spec){"waker", tasks->waker}, &labels));
    TRY(builder_add_text_event(builder, tool->event, tool->unit, &event));
    TRY(builder_add_thread(builder, ids, tasks->comm, labels, &thread));
    TRY(bcc_stack_make_frames(&reading->stack, builder,
                              (struct bcc_stack_context){ids.pid, reading->sides, tool->is_traced,
                                                         tasks->is_waker_first}));
    end_record(reading);
    uint32_t stack;
    TRY(builder_add_stack(builder, &reading->stack.frames, &stack));
    return builder_add_sample(builder, plain_sample(stack, thread, event, value));
}

static pconv_error *read_value(struct reading *reading, const struct line_span *line,
                               struct decimal value)
{
    bad_lines_note_if_cut(&reading->bad, line);
    bool has_fallen = value.digits < reading->previous_value;
    /* Where the numbers have been rising, a lower one without its line end has lost digits. */
    if (line->lacks_end && has_fallen && reading->is_sorted) {
        drop_record(reading);
        return NULL;
    }
    reading->is_sorted &= !has_fallen;
    reading->previous_value = value.digits;
    return add_sample(reading, value);
}

static bool is_value_line(const struct line_span *line, struct decimal *value)
{
    size_t indent = bytes_span(line->text, line->length, " \t"), length = line->length - indent;
    return indent && length && bytes_span(line->text + indent, length, "0123456789") == length &&
           decimal_parse(line->text + indent, length, 0, value);
}

static bool is_chatter(const struct line_span *line)
{
    static const char *const starts[] = {"Detaching", "^C", "WARNING: ", "WARN: ", "libbpf: ", "#"};
    for (size_t i = 0; i < COUNT_OF(starts); i++)
        if (line_starts_with(line, starts[i]))
            return true;
    return bytes_span(line->text, line->length, "0123456789:") == line->length;
}

static pconv_error *read_indented(struct reading *reading, const struct line_span *line)
{
    /* Only its number follows the line that closes a stack. */
    if (reading->tasks.is_closed)
        drop_record(reading);
    if (!has_record(reading))
        reading->record_at = line->offset;
    const char *start = scan_blanks(line->text);
    char *text = arena_copy(&reading->stack.texts, start, strlen(start));
    TRY_ALLOC(text);
    return read_task(&reading->tasks, text) ? NULL : bcc_stack_add_line(&reading->stack, text);
}

static void read_unindented(struct reading *reading, const struct line_span *line)
{
    const struct tool *tool = tool_of(line);
    if (tool) {
        if (has_record(reading))
            drop_record(reading);
        reading->tool = tool;
        reading->sides = sides_of(line);
        reading->previous_value = 0;
    } else if (!is_chatter(line)) {
        bad_lines_note(&reading->bad, line->offset);
    }
}

/* With is_survey, this only finds out which tool wrote the input, and stops as soon as it knows. */
static pconv_error *read_lines(struct reading *reading, const pconv_input *input, bool is_survey)
{
    SCOPED(line_reader_deinit) struct line_reader lines = {input};
    for (struct line_span line; !is_survey || !reading->tool;) {
        TRY(line_reader_next(&lines, &line));
        struct decimal value;
        if (!line.text)
            break;
        if (!is_blank(*line.text))
            read_unindented(reading, &line);
        else if (!is_value_line(&line, &value))
            TRY(read_indented(reading, &line));
        else if (is_survey)
            survey_record(reading);
        else
            TRY(read_value(reading, &line, value));
    }
    if (has_record(reading))
        drop_record(reading);
    return NULL;
}

pconv_error *bcc_read_counts(pconv_builder *builder, const pconv_input *input)
{
    SCOPED(reading_deinit)
    struct reading reading = {builder, .tasks.id = UNKNOWN, .is_sorted = true};
    TRY(read_lines(&reading, input, true));
    reading.bad = (struct bad_lines){0};
    if (!reading.tool && !builder_options(builder)->unit)
        TRY(feedback_warn(
            builder_feedback(builder),
            "%s: nothing says what its numbers count, so they are taken for samples; offcputime's need --unit us",
            input->name));
    reading.tool = reading.tool ? reading.tool : &unknown_tool;
    TRY(read_lines(&reading, input, false));
    return bad_lines_report(&reading.bad, input, builder_feedback(builder),
                            "part of a stack with its number");
}

struct evidence {
    bool is_greeted, has_stacks, has_tasks, has_other_lines;
};

static struct evidence survey_head(const uint8_t *head, size_t size)
{
    struct evidence found = {0};
    struct line_span line;
    struct decimal value;
    bool follows_indented = false, follows_task = false;
    for (struct head_lines lines = head_lines_of(head, size); head_lines_next(&lines, &line);) {
        if (!line.length)
            continue;
        size_t indent = bytes_span(line.text, line.length, " \t"), length = line.length - indent;
        if (is_value_line(&line, &value)) {
            found.has_stacks |= follows_indented;
            found.has_tasks |= follows_task;
        } else if (tool_of(&line)) {
            found.is_greeted = true;
        } else {
            found.has_other_lines |=
                found.is_greeted && !is_chatter(&line) && (!indent || line_has(&line, "|"));
        }
        char text[64] = "";
        memcpy(text, line.text + indent, length < sizeof text ? length : 0);
        follows_task = indent && read_task(&(struct tasks){0}, text);
        follows_indented = indent;
    }
    return found;
}

/* funccount and funclatency open with the same line as stackcount, but continue with a table. */
bool bcc_is_counts(const uint8_t *head, size_t size)
{
    struct evidence found = survey_head(head, size);
    return found.has_tasks || (found.is_greeted && (found.has_stacks || !found.has_other_lines));
}

bool bcc_may_be_counts(const uint8_t *head, size_t size)
{
    return survey_head(head, size).has_stacks || bcc_is_counts(head, size);
}
