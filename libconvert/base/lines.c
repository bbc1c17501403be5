#include "base/lines.h"

#include "base/file.h"

#include <inttypes.h>

#define STEP ((size_t)128 << 10)
#define LONGEST_QUOTE 80

static size_t trimmed_length(const char *text, size_t length)
{
    while (length &&
           (text[length - 1] == '\r' || text[length - 1] == ' ' || text[length - 1] == '\t'))
        length--;
    return length;
}

/* Sets *got to 0 at the end of the input. */
static pconv_error *read_more(struct line_reader *reader, size_t *got)
{
    const pconv_input *input = reader->input;
    struct text *buffer = &reader->buffer;
    if (reader->next) {
        buffer->size -= reader->next;
        memmove(buffer->data, buffer->data + reader->next, buffer->size);
        reader->buffer_start += reader->next;
        reader->next = 0;
    }
    if (buffer->size > LONGEST_LINE)
        return error_new(PCONV_ERROR_INPUT,
                         "%s: the line at byte %" PRIu64 " is longer than the limit of 64 MiB",
                         input->name, reader->buffer_start);
    uint64_t offset = reader->buffer_start + buffer->size;
    *got = (size_t)MIN(MIN(MAX(STEP, buffer->size), LONGEST_LINE + 1 - buffer->size),
                       input->size - MIN(offset, input->size));
    char *room = text_room(buffer, *got);
    TRY_ALLOC(room);
    buffer->size += *got;
    return file_read_at(input->fd, input->name, offset, room, *got);
}

pconv_error *line_reader_next(struct line_reader *reader, struct line_span *line)
{
    struct text *buffer = &reader->buffer;
    const char *end = NULL;
    for (size_t got = 1;
         got && (reader->next == buffer->size ||
                 !(end = memchr(buffer->data + reader->next, '\n', buffer->size - reader->next)));)
        TRY(read_more(reader, &got));
    *line = (struct line_span){.offset = reader->buffer_start + reader->next};
    if (reader->next == buffer->size)
        return NULL;
    line->text = buffer->data + reader->next;
    size_t length = end ? (size_t)(end - line->text) : buffer->size - reader->next;
    reader->next += length + (end != NULL);
    line->lacks_end = !end && line->text[length - 1] != '\r';
    /* Files that were joined have a mark at the start of each. */
    if (UNLIKELY(*line->text == '\xef') && length >= 3 &&
        memcmp(line->text, "\xef\xbb\xbf", 3) == 0) {
        line->text += 3;
        length -= 3;
    }
    line->length = trimmed_length(line->text, length);
    line->text[line->length] = '\0';
    return NULL;
}

pconv_error *line_reader_seek(struct line_reader *reader, uint64_t offset)
{
    struct line_span partial;
    reader->buffer_start = offset - (offset > 0);
    reader->buffer.size = reader->next = 0;
    return offset ? line_reader_next(reader, &partial) : NULL;
}

/* Counts the lines that hold something, but only until they outweigh the unread ones. */
static pconv_error *count_lines(const pconv_input *input, uint64_t unread, uint64_t *count)
{
    SCOPED(line_reader_deinit) struct line_reader reader = {input};
    for (struct line_span line; is_too_much_unread(unread, *count);) {
        TRY(line_reader_next(&reader, &line));
        if (!line.text)
            break;
        *count += line.length && *line.text != '#';
    }
    return NULL;
}

/* Adds `line N: "TEXT"` for the line that holds the offset. */
static pconv_error *quote_line(const pconv_input *input, uint64_t offset, struct text *quote)
{
    SCOPED(line_reader_deinit) struct line_reader reader = {input};
    struct line_span line;
    uint64_t number = 0;
    do {
        TRY(line_reader_next(&reader, &line));
        number++;
    } while (line.text && reader.buffer_start + reader.next <= offset);
    text_format(quote, "line %" PRIu64 ": \"%.*s%s\"", number, LONGEST_QUOTE,
                line.text ? line.text : "", line.length > LONGEST_QUOTE ? "..." : "");
    return text_error(quote);
}

static pconv_error *report_unread(const struct bad_lines *bad, const pconv_input *input,
                                  struct feedback *feedback, const char *expected)
{
    AUTO_FREE struct text first = {0};
    TRY(quote_line(input, bad->first, &first));
    uint64_t all = bad->records;
    if (!all)
        TRY(count_lines(input, bad->count, &all));
    if (is_too_much_unread(bad->count, all))
        return error_new(PCONV_ERROR_INPUT,
                         "%s: too much of it cannot be read: %" PRIu64 " of %" PRIu64
                         " %s are not %s; the first is %s",
                         input->name, bad->count, MAX(all, bad->count),
                         bad->records ? "records" : "lines", expected, first.data);
    return feedback_damage(feedback, "%s: skipped %" PRIu64 " line%s not %s; the first is %s",
                           input->name, bad->count, bad->count == 1 ? " that is" : "s that are",
                           expected, first.data);
}

pconv_error *bad_lines_report(const struct bad_lines *bad, const pconv_input *input,
                              struct feedback *feedback, const char *expected)
{
    if (bad->count)
        TRY(report_unread(bad, input, feedback, expected));
    if (!bad->is_cut)
        return NULL;
    return feedback_damage(
        feedback, "%s: the last line has no line end, so its record may be cut short", input->name);
}

bool head_lines_next(struct head_lines *lines, struct line_span *line)
{
    if (lines->end - lines->at >= 3 && memcmp(lines->at, "\xef\xbb\xbf", 3) == 0)
        lines->at += 3;
    const char *end = memchr(lines->at, '\n', (size_t)(lines->end - lines->at));
    if (lines->at == lines->end || (!end && !lines->is_whole))
        return false;
    *line = (struct line_span){
        (char *)lines->at,
        trimmed_length(lines->at, (size_t)((end ? end : lines->end) - lines->at))};
    lines->at = end ? end + 1 : lines->end;
    return true;
}
