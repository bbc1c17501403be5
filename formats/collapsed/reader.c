#include "ingest/reader.h"
#include "base/scan.h"
#include "formats/collapsed/collapsed.h"
#include "formats/collapsed/survey.h"
#include "formats/common/chunked_text.h"
#include "model/quantity.h"

#define BASE_COLUMN "base"

/* The length of the whole frames that both start with, each with its separator. */
static size_t length_of_shared_callers(const char *text, size_t length, const struct text *previous)
{
    const size_t block = 32;
    size_t shared = 0, most = MIN(length, previous->size);
    while (shared + block <= most && memcmp(text + shared, previous->data + shared, block) == 0)
        shared += block;
    while (shared < most && text[shared] == previous->data[shared])
        shared++;
    const char *separator = memrchr(text, ';', shared);
    return separator ? (size_t)(separator + 1 - text) : 0;
}

/* Collapsed text is mostly sorted, so a line starts with the frames of the line before. */
struct previous_stack {
    struct text *text;
    VEC(size_t) starts; /* of its frames, from the root */
};

static void previous_stack_deinit(struct previous_stack *previous)
{
    free(previous->starts.items);
}

static pconv_error *add_stack(struct chunk *chunk, struct line_span line,
                              struct previous_stack *previous)
{
    static const struct occasion nobody = {NO_TIME, UNKNOWN, UNKNOWN, UNKNOWN};
    size_t indent = bytes_span(line.text, line.length, " \t"), length = line.length - indent;
    const char *text = line.text + indent;
    size_t shared = length_of_shared_callers(text, length, previous->text);
    while (previous->starts.count && *vec_last(&previous->starts) >= shared)
        previous->starts.count--;
    size_t repeated = previous->starts.count;
    for (const char *at = length ? text + shared : NULL; at;) {
        TRY(vec_push(&previous->starts, (size_t)(at - text)));
        const char *separator = memchr(at, ';', length - (size_t)(at - text));
        at = separator ? separator + 1 : NULL;
    }
    TRY(chunk_begin_stack(chunk, &nobody));
    for (size_t i = previous->starts.count, end = length; i-- > repeated;) {
        size_t start = previous->starts.items[i];
        TRY(chunk_add_text_frame(chunk, text + start, end - start));
        end = start - 1;
    }
    previous->text->size = shared;
    text_add_bytes(previous->text, text + shared, length - shared);
    TRY(text_error(previous->text));
    return chunk_repeat_callers(chunk, repeated);
}

/* A run of zeros is what a crash leaves in place of lost text. A single one can be part of a name.
 */
static bool has_hole(const struct line_span *line)
{
    return memchr(line->text, '\0', line->length) && memmem(line->text, line->length, "\0\0", 2);
}

static bool take_weights(const struct collapsed_survey *layout, struct line_span *line,
                         struct decimal *weight, struct decimal *base)
{
    return line->offset >= layout->title_end && !has_hole(line) &&
           collapsed_take_number(line, weight) &&
           (!layout->has_two_columns || collapsed_take_number(line, base)) &&
           !(layout->has_callers && collapsed_is_message(line));
}

static pconv_error *read_chunk(const void *context, struct text_worker *worker, struct chunk *chunk)
{
    const struct collapsed_survey *layout = context;
    SCOPED(previous_stack_deinit) struct previous_stack previous = {worker->scratch};
    previous.text->size = 0;
    for (;;) {
        struct line_span line;
        TRY(line_reader_next(&worker->lines, &line));
        if (!line.text || line.offset >= worker->end)
            return NULL;
        if (!line.length || collapsed_is_comment(&line))
            continue;
        struct decimal weight, base = {0};
        if (!take_weights(layout, &line, &weight, &base)) {
            bad_lines_note(&worker->bad, line.offset);
            continue;
        }
        bad_lines_note_if_cut(&worker->bad, &line);
        TRY(add_stack(chunk, line, &previous));
        TRY(chunk_add_text_sample(chunk, "", 0, weight));
        if (layout->has_two_columns)
            TRY(chunk_add_text_sample(chunk, BASE_COLUMN, strlen(BASE_COLUMN), base));
    }
}

static pconv_error *describe_event(void *context, pconv_builder *builder, const char *column,
                                   uint32_t *event)
{
    (void)context;
    const char *unit =
        unit_named(builder_options(builder)->unit ? builder_options(builder)->unit : "count");
    struct event_spec spec = {unit_event_name(unit), unit,
                              .lacks_counts = true,  .is_bare_type = true,
                              .is_base = *column,    .may_repeat = true};
    return builder_add_event(builder, &spec, event);
}

static bool recognize(const uint8_t *head, size_t size)
{
    return collapsed_survey(head, size).is_collapsed;
}

pconv_error *collapsed_read(pconv_builder *builder, const pconv_input *input)
{
    AUTO_FREE struct text head = {0};
    TRY(input_read_head(input, &head));
    struct collapsed_survey layout = collapsed_survey((const uint8_t *)head.data, head.size);
    layout.has_two_columns &= !builder_options(builder)->one_column;
    if (layout.has_two_columns)
        TRY(feedback_warn(
            builder_feedback(builder),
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
