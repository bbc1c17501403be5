#include "io/lines.h"

#include "base/scan.h"
#include "io/file.h"
#include "io/recode.h"

#include <errno.h>
#include <inttypes.h>
#include <unistd.h>

#define STEP ((size_t)128 << 10)
#define LONGEST_QUOTE 80

/* Returns how many bytes the line takes up. `end` is its LF, or NULL if it has none. */
static inline size_t cut_line(const char *text, size_t left, const char *end,
                              struct line_span *line)
{
    size_t size = end ? (size_t)(end - text) : left, start = byte_order_mark_size(text, size),
           stop = size;
    while (stop > start && (text[stop - 1] == '\r' || is_blank(text[stop - 1])))
        stop--;
    *line = (struct line_span){(char *)text + start, stop - start,
                               .lacks_end = !end && text[size - 1] != '\r'};
    return size + (end != NULL);
}

/* Reads only what has arrived, because the writer may be waiting for the answer to a line. */
static pconv_error *read_stream(struct line_reader *reader, size_t *got)
{
    char *room = text_room(&reader->buffer, STEP);
    TRY_ALLOC(room);
    ssize_t count = reader->has_ended ? 0
                    : reader->read    ? reader->read(reader, room, STEP)
                                      : TEMP_FAILURE_RETRY(read(reader->input->fd, room, STEP));
    if (count < 0)
        return error_from_errno("%s: cannot read", reader->input->name);
    reader->buffer.size += *got = (size_t)count;
    reader->has_ended = !count;
    return NULL;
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
    if (reader->is_stream)
        return read_stream(reader, got);
    uint64_t offset = reader->buffer_start + buffer->size;
    *got = (size_t)MIN(MIN(MAX(STEP, buffer->size), LONGEST_LINE + 1 - buffer->size),
                       input->size - MIN(offset, input->size));
    char *room = text_room(buffer, *got);
    TRY_ALLOC(room);
    buffer->size += *got;
    return file_read_at(input->fd, input->name, offset, room, *got);
}

static inline const char *find_line_end(const struct line_reader *reader)
{
    size_t left = reader->buffer.size - reader->next;
    return left ? memchr(reader->buffer.data + reader->next, '\n', left) : NULL;
}

static inline bool take_line(struct line_reader *reader, const char *end, struct line_span *line)
{
    uint64_t offset = reader->buffer_start + reader->next;
    size_t left = reader->buffer.size - reader->next;
    if (!left) {
        *line = (struct line_span){.offset = offset};
        return false;
    }
    reader->next += cut_line(reader->buffer.data + reader->next, left, end, line);
    reader->number++;
    line->offset = offset;
    line->text[line->length] = '\0';
    return true;
}

bool line_reader_take(struct line_reader *reader, struct line_span *line)
{
    return take_line(reader, find_line_end(reader), line);
}

pconv_error *line_reader_next(struct line_reader *reader, struct line_span *line)
{
    const char *end = NULL;
    for (size_t got = 1; got && !(end = find_line_end(reader));)
        TRY(read_more(reader, &got));
    take_line(reader, end, line);
    return NULL;
}

pconv_error *line_reader_seek(struct line_reader *reader, uint64_t offset)
{
    struct line_span partial;
    reader->buffer_start = offset - (offset > 0);
    reader->buffer.size = reader->next = 0;
    return offset ? line_reader_next(reader, &partial) : NULL;
}

/* Counts the lines that are not empty or comments. Stops once the unread ones are a small share. */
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
    do
        TRY(line_reader_next(&reader, &line));
    while (line.text && reader.buffer_start + reader.next <= offset);
    text_format(quote, "line %" PRIu64 ": \"%.*s%s\"", reader.number, LONGEST_QUOTE,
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
    return bad->is_cut ? cut_line_report(input->name, feedback) : NULL;
}

pconv_error *cut_line_report(const char *name, struct feedback *feedback)
{
    return feedback_damage(
        feedback, "%s: the last line has no line end, so its record may be cut short", name);
}

bool head_lines_next(struct head_lines *lines, struct line_span *line)
{
    size_t left = (size_t)(lines->end - lines->at);
    const char *end = memchr(lines->at, '\n', left);
    if (!left || (!end && !lines->is_whole) || left == byte_order_mark_size(lines->at, left))
        return false;
    lines->at += cut_line(lines->at, left, end, line);
    return true;
}
