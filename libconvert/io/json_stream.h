/*
 * Reads a JSON input of any size, one value at a time. Asking for the wrong kind of value skips it.
 * After a syntax error or the end of the input, every container looks empty, so a reader need only
 * check for errors once, at the end. But a record that was cut short arrives half filled, so ask
 * json_is_sound before using one.
 */
#pragma once

#include "base/decimal.h"
#include "io/json_head.h"
#include "io/lines.h"

struct json_stream;

/* Starts at the first line that opens an object or an array. Destroy *stream whether or not this
 * succeeds. */
MUST_CHECK pconv_error *json_stream_create(const pconv_input *input, struct feedback *feedback,
                                           struct json_stream **stream);
/* Frees the stream and sets *stream to NULL. Does nothing if it is NULL already. */
void json_stream_destroy(struct json_stream **stream);

enum json_kind {
    KIND_END, /* the end of the container, or of the input */
    KIND_OBJECT,
    KIND_ARRAY,
    KIND_STRING,
    KIND_NUMBER,
    KIND_TRUE,
    KIND_OTHER, /* false or null */
};

enum json_kind json_peek(struct json_stream *stream);
void json_skip(struct json_stream *stream);

/* Steps into the next value if it is of this kind. Otherwise skips it and returns false. */
bool json_enter(struct json_stream *stream, enum json_kind kind);
/* The next key of the object, or NULL after leaving it. Texts last until the next call. */
const char *json_key(struct json_stream *stream);
/* Whether the array has another item. If it has none, this steps out of the array. */
bool json_item(struct json_stream *stream);

#define JSON_EACH_KEY(key, stream)                                                         \
    for (const char *key = json_enter(stream, KIND_OBJECT) ? json_key(stream) : NULL; key; \
         key = json_key(stream))
#define JSON_EACH_ITEM(stream) JSON_EACH_ITEM_AT(stream, __LINE__)
/* Two steps, so that nested loops get flags of different names. */
#define JSON_EACH_ITEM_AT(stream, line) JSON_EACH_ITEM_WITH(stream, line)
#define JSON_EACH_ITEM_WITH(stream, line)                                                     \
    for (bool more_##line = json_enter(stream, KIND_ARRAY) && json_item(stream); more_##line; \
         more_##line = json_item(stream))

/* A string, or a number as it is written; "" for anything else. */
const char *json_take_text(struct json_stream *stream);
/* The same, replacing the content of a text. */
void json_copy_text(struct json_stream *stream, struct text *text);
/* These also read a number that is in a string. */
bool json_take_decimal(struct json_stream *stream, unsigned most_decimals, struct decimal *number);
/* Returns the number times ten to the power of `decimals`, or `otherwise` if it is no number. */
int64_t json_take_fixed(struct json_stream *stream, unsigned decimals, int64_t otherwise);

static inline int64_t json_take_integer(struct json_stream *stream, int64_t otherwise)
{
    return json_take_fixed(stream, 0, otherwise);
}

/* Counts the line of the value that was taken last as one that cannot be read. */
void json_reject(struct json_stream *stream);

/*
 * For an input of many values: whether there is another. A value that is malformed counts as a
 * bad line, and reading goes on at the next line that opens an object.
 */
bool json_next_document(struct json_stream *stream);
/* Whether the current document has been free of errors so far. */
bool json_is_sound(const struct json_stream *stream);

/*
 * Returns an error that is not about syntax, such as a failed read or a cancelled job.
 * json_stream_finish does this too, so call it only before that, or instead of it.
 */
MUST_CHECK pconv_error *json_stream_take_error(struct json_stream *stream);

/*
 * Reports bad lines and faults. `expected` is as for bad_lines_report. With `may_be_unclosed`, the
 * outermost array need not end, as in a Chrome trace.
 */
MUST_CHECK pconv_error *json_stream_finish(struct json_stream *stream, const char *expected,
                                           bool may_be_unclosed);
