#include "base/scan.h"
#include "formats/collapsed/collapsed.h"
#include "formats/common/chunked_text.h"
#include "ingest/direct.h"
#include "profile/quantity.h"

#include <ctype.h>

#define BASE_COLUMN "base"

struct layout {
    bool has_two_columns;
    uint64_t title_end; /* lines before this offset are no stacks, whatever they end in */
};

/* Takes the last word off the line if it is a number, with the blanks before it. */
static bool take_number(struct line_span *line, struct decimal *number)
{
    size_t start = line->length;
    while (start && !is_blank(line->text[start - 1]))
        start--;
    if (!start || !decimal_parse(line->text + start, line->length - start, LARGEST_SCALE, number))
        return false;
    while (start && is_blank(line->text[start - 1]))
        start--;
    line->length = start;
    return true;
}

/* JavaScript's private methods start the same way. */
static bool is_comment(const struct line_span *line)
{
    return line->length && *line->text == '#' &&
           (line->length < 2 || !isalpha((unsigned char)line->text[1]) ||
            !memchr(line->text, ';', line->length));
}

static pconv_error *add_stack(struct batch *batch, struct line_span line)
{
    static const struct occasion nobody = {0, NO_TIME, UNKNOWN, UNKNOWN, UNKNOWN};
    TRY(batch_begin_text_stack(batch, &nobody, "", 0));
    const char *start = line.text, *end = start + line.length;
    while (start < end && is_blank(*start))
        start++;
    for (const char *separator = start < end ? end : NULL; separator; end = separator) {
        separator = memrchr(start, ';', (size_t)(end - start));
        const char *name = separator ? separator + 1 : start;
        TRY(batch_add_text_frame(batch, name, (size_t)(end - name)));
    }
    return NULL;
}

static pconv_error *read_chunk(const void *context, struct text_worker *worker, struct batch *batch)
{
    const struct layout *layout = context;
    for (;;) {
        struct line_span line;
        TRY(line_reader_next(&worker->lines, &line));
        if (!line.text || line.offset >= worker->end)
            return NULL;
        if (!line.length || is_comment(&line))
            continue;
        struct decimal weight, base;
        if (line.offset < layout->title_end || !take_number(&line, &weight) ||
            (layout->has_two_columns && !take_number(&line, &base))) {
            bad_lines_note(&worker->bad, line.offset);
            continue;
        }
        TRY(add_stack(batch, line));
        TRY(batch_add_text_sample(batch, "", 0, weight));
        if (layout->has_two_columns)
            TRY(batch_add_text_sample(batch, BASE_COLUMN, strlen(BASE_COLUMN), base));
    }
}

static pconv_error *describe_event(void *context, pconv_builder *builder, const char *column,
                                   uint32_t *event)
{
    (void)context;
    const char *unit = unit_named(builder->options->unit ? builder->options->unit : "count");
    struct event_spec spec = {unit_event_name(unit), unit,
                              .lacks_counts = true,  .is_bare_type = true,
                              .is_base = *column,    .may_repeat = true};
    return builder_add_event(builder, &spec, event);
}

struct survey {
    size_t stacks, others, with_two_numbers, with_separators;
    bool repeats; /* taken for two columns, two lines in a row have one stack */
    uint64_t title_end;
};

/* Words that end in a number, such as a year, with an empty line under them and nowhere else. */
static uint64_t find_title_end(const uint8_t *head, size_t size)
{
    struct head_lines lines = head_lines_of(head, size);
    struct line_span title, gap, next;
    struct decimal number;
    if (!head_lines_next(&lines, &title) || !head_lines_next(&lines, &gap) || gap.length ||
        !take_number(&title, &number) || memchr(title.text, ';', title.length) ||
        !memchr(title.text, ' ', title.length))
        return 0;
    while (head_lines_next(&lines, &next) && !next.length)
        continue;
    bool is_spaced_out = head_lines_next(&lines, &next) && !next.length &&
                         head_lines_next(&lines, &next) && next.length;
    return is_spaced_out ? 0 : (uint64_t)(gap.text - (const char *)head);
}

static struct survey survey_head(const uint8_t *head, size_t size)
{
    struct survey survey = {.title_end = find_title_end(head, size)};
    struct head_lines lines = head_lines_of(head, size);
    lines.at += survey.title_end;
    struct line_span line, previous = {0};
    for (struct decimal number; head_lines_next(&lines, &line);) {
        if (!line.length || is_comment(&line))
            continue;
        if (memchr(line.text, '\0', line.length) || !take_number(&line, &number)) {
            survey.others++;
            continue;
        }
        survey.stacks++;
        survey.with_separators += memchr(line.text, ';', line.length) != NULL;
        survey.with_two_numbers += take_number(&line, &number) && line.length;
        survey.repeats |= previous.text && line.length == previous.length &&
                          !memcmp(line.text, previous.text, line.length);
        previous = line;
    }
    return survey;
}

static bool recognize(const uint8_t *head, size_t size)
{
    struct survey survey = survey_head(head, size);
    bool is_one_long_line = !survey.stacks && !survey.others && size == HEAD_SIZE &&
                            memchr(head, ';', size) && !memchr(head, '\0', size);
    return survey.stacks > survey.others ||
           (survey.with_separators && 3 * survey.stacks >= survey.others) || is_one_long_line;
}

pconv_error *collapsed_read(pconv_builder *builder, const pconv_input *input)
{
    AUTO_FREE struct text head = {0};
    TRY(input_read_head(input, &head));
    struct survey survey = survey_head((const uint8_t *)head.data, head.size);
    struct layout layout = {survey.stacks > 1 && survey.with_two_numbers == survey.stacks &&
                                !survey.repeats && !builder->options->one_column,
                            survey.title_end};
    if (layout.has_two_columns)
        TRY(feedback_warn(
            builder->feedback,
            "%s: every line ends in two numbers, which are taken for before and after; --one-column takes the first for part of the name",
            input->name));
    struct chunked_text text = {input,
                                &layout,
                                "a stack and a number of at most 63 bits",
                                read_chunk,
                                collapsed_describe_frame,
                                describe_event};
    return chunked_text_read(&text, builder);
}

const pconv_format collapsed_format = {
    .size = sizeof(pconv_format),
    .name = "collapsed",
    .description = "a line for each stack, as flame graph tools take it",
    .recognize = recognize,
    .read = collapsed_read,
    .write = collapsed_write,
    .suffixes = {".folded", ".collapsed"},
    .traits = PCONV_FORMAT_ONE_EVENT,
};
