/* The folded output of bcc's tools with -d, where "-" is no function but the kernel's border. */
#include "base/scan.h"
#include "formats/bcc/bcc.h"
#include "formats/collapsed/collapsed.h"
#include "formats/collapsed/survey.h"
#include "formats/common/chunked_text.h"
#include "formats/common/symbol_text.h"
#include "io/lines.h"

/* The first character of each frame's text, which the chunk passes on to describe_frame. */
#define IN_KERNEL 'k'
#define AS_SPELLED 's'

/*
 * From the leaf, the kernel's frames come before the delimiter. offwaketime has the waker's stack
 * the other way round before "--", and there they come after it.
 */
static pconv_error *add_stack(struct chunk *chunk, const struct line_span *line,
                              struct text *marked)
{
    static const struct occasion nobody = {NO_TIME, UNKNOWN, UNKNOWN, UNKNOWN};
    TRY(chunk_begin_stack(chunk, &nobody));
    const char *start = scan_blanks(line->text), *end = line->text + line->length;
    const char *waker = strstr(start, ";--;"), *delimiter = strstr(start, ";-;");
    bool is_delimited = delimiter && (!waker || delimiter < waker);
    bool in_kernel = is_delimited && !waker;
    for (const char *separator = start < end ? end : NULL; separator; end = separator) {
        separator = memrchr(start, ';', (size_t)(end - start));
        const char *name = separator ? separator + 1 : start;
        bool is_in_waker = waker && name > waker;
        if (bytes_are(name, (size_t)(end - name), "-") &&
            (is_in_waker || !is_delimited || separator == delimiter)) {
            in_kernel = is_in_waker;
            continue;
        }
        bool is_border = waker && separator == waker;
        marked->size = 0;
        text_add_char(marked, in_kernel && !is_border ? IN_KERNEL : AS_SPELLED);
        text_add_bytes(marked, name, (size_t)(end - name));
        TRY(text_error(marked));
        TRY(chunk_add_text_frame(chunk, marked->data, marked->size));
        in_kernel = is_border ? is_delimited : in_kernel;
    }
    return NULL;
}

static pconv_error *read_chunk(const void *layout, struct text_worker *worker, struct chunk *chunk)
{
    (void)layout;
    for (struct line_span line;;) {
        TRY(line_reader_next(&worker->lines, &line));
        if (!line.text || line.offset >= worker->end)
            return NULL;
        struct decimal weight;
        if (!line.length || *line.text == '#')
            continue;
        if (!collapsed_take_number(&line, &weight)) {
            bad_lines_note(&worker->bad, line.offset);
            continue;
        }
        bad_lines_note_if_cut(&worker->bad, &line);
        TRY(add_stack(chunk, &line, &worker->scratch[0]));
        TRY(chunk_add_text_sample(chunk, "", 0, weight));
    }
}

static pconv_error *describe_frame(void *context, pconv_builder *builder, const char *text,
                                   bool is_leaf, uint32_t *frame)
{
    const char *name = text + 1;
    if (*text == AS_SPELLED || ends_with(name, "]"))
        return collapsed_describe_frame(context, builder, name, is_leaf, frame);
    return builder_add_named_frame(builder, &(struct place_spec){.kind = FRAME_KERNEL},
                                   &(struct line_spec){name}, 1, frame);
}

static pconv_error *describe_event(void *context, pconv_builder *builder, const char *text,
                                   uint32_t *event)
{
    (void)context;
    (void)text;
    return builder_add_text_event(builder, NULL, "count", event);
}

pconv_error *bcc_read_delimited(pconv_builder *builder, const pconv_input *input)
{
    struct chunked_text text = {
        input,      NULL,           "a stack and a number of at most 63 bits",
        read_chunk, describe_frame, describe_event};
    return chunked_text_read(&text, builder);
}

/* Some languages have a function named "-", so the kernel must be seen to follow it. */
static bool enters_kernel(const struct line_span *line)
{
    const char *delimiter = memmem(line->text, line->length, ";-;", 3);
    if (!delimiter)
        return false;
    const char *start = delimiter + 3, *end = line->text + line->length,
               *next = memchr(start, ';', (size_t)(end - start));
    size_t length = (size_t)((next ? next : end) - start);
    char name[128] = "";
    memcpy(name, start, length < sizeof name ? length : 0);
    return ends_with(name, "_[k]") || printed_is_kernel_entry(name);
}

bool bcc_is_delimited(const uint8_t *head, size_t size)
{
    if (!memmem(head, size, ";-;", 3))
        return false;
    struct line_span line;
    struct decimal number;
    /* A comparison of two such files has two numbers, and is left to the collapsed reader. */
    for (struct head_lines lines = head_lines_of(head, size); head_lines_next(&lines, &line);)
        if (collapsed_take_number(&line, &number) && enters_kernel(&line) &&
            !collapsed_take_number(&line, &number))
            return true;
    return false;
}
