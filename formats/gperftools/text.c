/*
 * The text profiles have a heading, and then a line "AMOUNTS @ ADDRESSES" for each stack:
 *
 *     heap profile: 3: 96 [5: 160] @ heap_v2/524288      3: 96 [5: 160] @ 0x4011d5 0x401080
 *     --- contention:                                    CYCLES COUNT @ ...
 *     goroutine profile: total 7                         COUNT @ ...
 */
#include "base/scan.h"
#include "formats/common/heap_profile.h"
#include "formats/gperftools/gperftools.h"

#include <math.h>

#define HEAP_HEADING "heap profile:"
#define COUNT_HEADING " profile: total "

enum kind {
    NO_PROFILE,
    HEAP,
    CONTENTION,
    COUNTS,
};

struct reading {
    struct address_stacks stacks;
    enum kind kind;
    struct heap_profile heap;
    uint32_t events[2];
    int64_t cycles_per_second, period;

    /* The latest stack waits for the comments that may follow it. */
    bool is_waiting;
    struct heap_amounts amounts;
    uint32_t labels;
    struct text addresses;
    frame_list named;
};

static void reading_deinit(struct reading *reading)
{
    address_stacks_deinit(&reading->stacks);
    free(reading->named.items);
    free(reading->addresses.data);
}

static enum kind kind_of(const char *line, size_t length)
{
    const char *total = memmem(line, length, COUNT_HEADING, strlen(COUNT_HEADING));
    size_t digits = total ? length - (size_t)(total - line) - strlen(COUNT_HEADING) : 0;
    if (digits && bytes_span(line + length - digits, digits, "0123456789") == digits &&
        !memchr(line, ' ', (size_t)(total - line)) && !memchr(line, ';', length))
        return COUNTS;
    if (bytes_start_with(line, length, HEAP_HEADING) && bytes_contain(line, length, "] @ "))
        return HEAP;
    return bytes_are(line, length, "--- contention:") || bytes_are(line, length, "--- mutex:") ||
                   bytes_start_with(line, length, "--- contentionz ")
               ? CONTENTION
               : NO_PROFILE;
}

bool gperftools_is_text(const uint8_t *head, size_t size)
{
    struct head_lines lines = head_lines_of(head, size);
    for (struct line_span line; head_lines_next(&lines, &line);)
        if (line.length && *line.text != '#')
            return kind_of(line.text, line.length) && !bytes_contain(head, size, "\nformat = java");
    return false;
}

static pconv_error *start_heap(struct reading *reading, char *heading)
{
    char *at = heading + strlen(HEAP_HEADING), *style = strstr(heading, "] @ "),
         *slash = style ? strchr(style, '/') : NULL;
    struct heap_amounts totals;
    int64_t rate = 0;
    if (!style || !heap_amounts_scan(&at, &totals) ||
        (slash && (slash++, !scan_amount(&slash, &rate, 0))))
        return error_new(PCONV_ERROR_INPUT, "%s: the heading of this heap profile is malformed",
                         reading->stacks.input->name);
    style += strlen("] @ ");
    /* Go writes twice its rate, as the first version of the format did. */
    reading->heap =
        (struct heap_profile){.rate = starts_with(style, "heap/") ? rate / 2 : rate, trunc};
    /* A snapshot of tcmalloc's only repeats the amounts in use. */
    bool has_allocated =
        totals.allocated[0] && (starts_with(style, "heap/") || starts_with(style, "heapprofile") ||
                                memcmp(totals.allocated, totals.in_use, sizeof totals.in_use) != 0);
    return heap_profile_start(&reading->heap, &reading->stacks, has_allocated);
}

static pconv_error *add_event(struct reading *reading, const char *name, const char *unit,
                              size_t at)
{
    struct event_spec spec = {name, unit, .is_default = at, .lacks_counts = true,
                              .is_bare_type = true};
    return builder_add_event(reading->stacks.builder, &spec, &reading->events[at]);
}

static pconv_error *read_heading(struct reading *reading, struct line_span *line)
{
    reading->kind = kind_of(line->text, strlen(line->text));
    reading->events[0] = NO_ID;
    if (reading->kind == HEAP)
        return start_heap(reading, line->text);
    if (reading->kind != COUNTS)
        return NULL;
    *strchr(line->text, ' ') = '\0';
    return add_event(reading, line->text, "count", 0);
}

static int64_t scaled(int64_t amount, double factor)
{
    return (int64_t)fmax(fmin((double)amount * factor, 0x1p62), -0x1p62);
}

static pconv_error *add_waiting(struct reading *reading)
{
    pconv_builder *builder = reading->stacks.builder;
    if (!reading->is_waiting)
        return NULL;
    reading->is_waiting = false;
    if (reading->named.count) {
        reading->stacks.frames.count = 0;
        TRY(vec_append(&reading->stacks.frames, reading->named.items, reading->named.count));
    } else {
        bool is_whole;
        TRY(address_stacks_scan(&reading->stacks, (char *)text_string(&reading->addresses),
                                &is_whole));
    }
    if (reading->kind == HEAP)
        return heap_profile_add(&reading->heap, &reading->stacks, &reading->amounts);
    if (reading->events[0] == NO_ID) {
        TRY(add_event(reading, "contentions", "count", 0));
        TRY(add_event(reading, "delay", reading->cycles_per_second > 0 ? "nanoseconds" : "cycles",
                      1));
    }
    double period = (double)MAX(reading->period, 1);
    struct sample_spec sample = plain_sample(
        0, 0, reading->events[0], (struct decimal){scaled(reading->amounts.in_use[0], period)});
    TRY(builder_add_stack(builder, &reading->stacks.frames, &sample.stack));
    TRY(builder_add_thread(builder, (struct task_ids){UNKNOWN, UNKNOWN}, NULL, reading->labels,
                           &sample.thread));
    TRY(builder_add_sample(builder, sample));
    if (reading->kind == COUNTS)
        return NULL;
    sample.event = reading->events[1];
    sample.weight.digits =
        scaled(reading->amounts.in_use[1], reading->cycles_per_second > 0
                                               ? period / ((double)reading->cycles_per_second / 1e9)
                                               : period);
    return builder_add_sample(builder, sample);
}

static bool read_attribute(struct reading *reading, const char *line, char *equals)
{
    int64_t unused, *value = starts_with(line, "cycles/second")     ? &reading->cycles_per_second
                             : starts_with(line, "sampling period") ? &reading->period
                                                                    : &unused;
    equals++;
    return reading->kind == CONTENTION && scan_amount(&equals, value, 0);
}

static bool read_stack(struct reading *reading, char *at)
{
    struct heap_amounts *amounts = &reading->amounts;
    bool has_amounts = reading->kind == HEAP ? heap_amounts_scan(&at, amounts)
                                             : (reading->kind == COUNTS ||
                                                scan_amount(&at, &amounts->in_use[1], 0)) &&
                                                   scan_amount(&at, &amounts->in_use[0], 0);
    if (!has_amounts || *at != '@' || at[1 + strspn(at + 1, " 0123456789abcdefx")])
        return false;
    reading->named.count = reading->addresses.size = reading->labels = 0;
    text_add(&reading->addresses, at + 1);
    return reading->is_waiting = true;
}

static pconv_error *read_line(struct reading *reading, struct line_span *line, bool *is_good)
{
    char *at = scan_blanks(line->text);
    *is_good = true;
    if (*at == '#' && reading->is_waiting) {
        TRY(go_comment_add_labels(reading->stacks.builder, at, &reading->labels));
        return go_comment_add_frame(reading->stacks.builder, at, &reading->named);
    }
    TRY(add_waiting(reading));
    if (!*at || *at == '#')
        return NULL;
    if (!reading->kind)
        TRY(read_heading(reading, line));
    else
        *is_good = strchr(at, '=') ? read_attribute(reading, at, strchr(at, '='))
                                   : read_stack(reading, at);
    *is_good &= reading->kind != NO_PROFILE;
    return text_error(&reading->addresses);
}

pconv_error *gperftools_read_text(pconv_builder *builder, const pconv_input *input)
{
    SCOPED(reading_deinit) struct reading reading = {{builder, input}};
    SCOPED(line_reader_deinit) struct line_reader lines = {input};
    struct bad_lines bad = {0};
    TRY(address_stacks_find_maps(&reading.stacks));
    for (struct line_span line;;) {
        TRY(line_reader_next(&lines, &line));
        /* A line that is cut may end in part of an address or a name. */
        if (!line.text || line.offset >= reading.stacks.end || line.lacks_end) {
            bad.is_cut = line.text && line.offset < reading.stacks.end;
            break;
        }
        bool is_good;
        TRY(read_line(&reading, &line, &is_good));
        if (!is_good)
            bad_lines_note(&bad, line.offset);
    }
    TRY(add_waiting(&reading));
    if (!reading.kind)
        return error_new(PCONV_ERROR_INPUT, "%s: it has no heading of a gperftools or Go profile",
                         input->name);
    return bad_lines_report(&bad, input, builder_feedback(builder), "amounts with a stack");
}
