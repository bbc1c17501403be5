/*
 * jemalloc's heap dump. Each "@" line is a stack, and the "t*:" line after it has its amounts over
 * all threads. The first such line, which follows no stack, has the totals.
 */
#include "base/scan.h"
#include "formats/common/heap_profile.h"
#include "formats/format.h"

#include <inttypes.h>
#include <math.h>

#define HEADING "heap_v2/"

struct reading {
    struct address_stacks stacks;
    struct heap_profile heap;
    bool has_started, has_stack;
};

static void reading_deinit(struct reading *reading)
{
    address_stacks_deinit(&reading->stacks);
}

static bool recognize_jemalloc(const uint8_t *head, size_t size)
{
    struct head_lines lines = head_lines_of(head, size);
    struct line_span line;
    return head_lines_next(&lines, &line) && bytes_start_with(line.text, line.length, HEADING);
}

static pconv_error *read_line(struct reading *reading, char *at, bool *is_good)
{
    struct heap_amounts amounts;
    *is_good = true;
    if (starts_with(at, HEADING)) {
        at += strlen(HEADING);
        *is_good = !reading->has_started && scan_amount(&at, &reading->heap.rate, 0);
    } else if (*at == '@') {
        TRY(address_stacks_scan(&reading->stacks, at + 1, is_good));
        reading->has_stack = *is_good;
    } else if (starts_with(at, "t*:")) {
        at += strlen("t*:");
        bool is_total = !reading->has_started, has_stack = reading->has_stack;
        reading->has_stack = false;
        if (!(*is_good = heap_amounts_scan(&at, &amounts) && (is_total || has_stack)))
            return NULL;
        reading->has_started = true;
        /* Without prof_accum, all that was ever allocated is given as 0. */
        return is_total
                   ? heap_profile_start(&reading->heap, &reading->stacks, amounts.allocated[0] != 0)
                   : heap_profile_add(&reading->heap, &reading->stacks, &amounts);
    } else {
        *is_good = !*at || (*at == 't' && at[1 + strspn(at + 1, "0123456789")] == ':');
    }
    return NULL;
}

static pconv_error *read_jemalloc(pconv_builder *builder, const pconv_input *input)
{
    SCOPED(reading_deinit) struct reading reading = {{builder, input}, {.to_integer = round}};
    SCOPED(line_reader_deinit) struct line_reader lines = {input};
    struct bad_lines bad = {0};
    TRY(address_stacks_find_maps(&reading.stacks));
    for (struct line_span line;;) {
        TRY(line_reader_next(&lines, &line));
        if (!line.text || line.offset >= reading.stacks.end)
            break;
        bool is_good;
        TRY(read_line(&reading, scan_blanks(line.text), &is_good));
        if (!is_good)
            bad_lines_note(&bad, line.offset);
    }
    TRY(bad_lines_report(&bad, input, builder_feedback(builder), "part of a jemalloc heap dump"));
    if (reading.stacks.end < input->size)
        return NULL;
    return feedback_damage(builder_feedback(builder),
                           "%s: the dump ends at offset %" PRIu64
                           " without its mappings, so it may be cut short; --maps supplies them",
                           input->name, input->size);
}

const pconv_format jemalloc_format = {
    .size = sizeof(pconv_format),
    .name = "jemalloc",
    .description = "jemalloc's heap dumps",
    .recognize = recognize_jemalloc,
    .read = read_jemalloc,
};
