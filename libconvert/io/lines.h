/* Reading text by lines: an input from any offset, a stream, or a file that was read whole. */
#pragma once

#include "base/text.h"
#include "io/input.h"

#define LONGEST_LINE ((size_t)64 << 20)

/* A zeroed one with its input set reads from the start. */
struct line_reader {
    const pconv_input *input;
    uint64_t buffer_start; /* in the input */
    struct text buffer;
    size_t next;
    uint64_t number; /* of the line last read, counted from where reading began */
    /* Set is_stream for a pipe or a file of /proc. Only the input's name and fd are then used. */
    bool is_stream, has_ended;
    ssize_t (*read)(struct line_reader *, void *bytes, size_t size); /* for a stream; may be NULL */
};

/*
 * One line, NUL-terminated and without its line end or trailing blanks. The caller may change the
 * text, which is valid until the next line is read.
 */
struct line_span {
    char *text; /* NULL at the end of the input */
    size_t length;
    uint64_t offset;
    bool lacks_end; /* it is the last and has no line end, so it may be cut short */
};

MUST_CHECK pconv_error *line_reader_next(struct line_reader *reader, struct line_span *line);
/* Moves to the first line that starts at the offset or after it. */
MUST_CHECK pconv_error *line_reader_seek(struct line_reader *reader, uint64_t offset);

static inline void line_reader_deinit(struct line_reader *reader)
{
    free(reader->buffer.data);
}

/*
 * A reader over text in memory that has been through text_recode. Its lines point into that text
 * and stay valid as long as it does. It needs no deinit.
 */
static inline struct line_reader line_reader_over(const struct text *content)
{
    return (struct line_reader){.buffer = *content};
}

/* The next line of such a reader, which cannot fail. False after the last. */
bool line_reader_take(struct line_reader *reader, struct line_span *line);

/* Lines that could not be read. A zeroed struct has none. */
struct bad_lines {
    uint64_t count;
    uint64_t first; /* an offset inside the first bad line */
    /* The number of all records, good and bad. It stays 0 if the reader counts by lines. */
    uint64_t records;
    bool is_cut;
};

static inline void bad_lines_note(struct bad_lines *bad, uint64_t offset)
{
    bad->first = bad->count++ ? MIN(bad->first, offset) : offset;
}

/* Call this for a line that would still parse if it were cut short, as 1200 cut to 12 would. */
static inline void bad_lines_note_if_cut(struct bad_lines *bad, const struct line_span *line)
{
    bad->is_cut |= line->lacks_end;
}

/* Adds the bad lines of a later part of the input to `to`, and empties `from`. */
static inline void bad_lines_move(struct bad_lines *to, struct bad_lines *from)
{
    *to = (struct bad_lines){to->count + from->count, to->count ? to->first : from->first,
                             to->records + from->records, to->is_cut || from->is_cut};
    *from = (struct bad_lines){0};
}

/* Whether so much is unreadable that the rest may parse only by chance. A few lines never are. */
static inline bool is_too_much_unread(uint64_t unread, uint64_t all)
{
    return unread > 5 && unread > all / 4;
}

/*
 * Every reader of text ends with this call. It refuses the input if too large a share of it is
 * unreadable. Otherwise it reports the bad lines, and a last line that was cut, as damage.
 * `expected` completes the phrase "lines that are not".
 */
MUST_CHECK pconv_error *bad_lines_report(const struct bad_lines *bad, const pconv_input *input,
                                         struct feedback *feedback, const char *expected);
/* Reports only that the last line has no line end. */
MUST_CHECK pconv_error *cut_line_report(const char *name, struct feedback *feedback);

/* Goes through the lines of the start of an input. The last is left out if it may be cut short. */
struct head_lines {
    const char *at, *end;
    bool is_whole;
};

/* The span is not terminated, and must not be changed. Even an empty one has a first byte. */
bool head_lines_next(struct head_lines *lines, struct line_span *line);

static inline struct head_lines head_lines_of(const uint8_t *head, size_t size)
{
    return (struct head_lines){(const char *)head, (const char *)head + size, size < HEAD_SIZE};
}
