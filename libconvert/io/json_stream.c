/*
 * yajl calls back for each token, but readers want to ask for the next one. So the input is parsed
 * 64 KiB at a time into a list of tokens, which the reader then takes one by one. After a syntax
 * error in an input of many documents, a new parser starts at the next line that opens an object.
 *
 * This is the only file that knows yajl. docs/performance.md says why no other parser replaces it.
 */
#include "io/json_stream.h"

#include "io/file.h"
#include "io/lent_memory.h"
#include "io/recode.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <yajl/yajl_parse.h>

#define STEP ((size_t)64 << 10)
#define DEEPEST_NESTING 10000
/*
 * An unclosed object swallows the lines after it, which then have to be parsed again. This bounds
 * the total work, as a multiple of the input's size.
 */
#define MOST_PASSES 16
#define COUNTED_DEPTHS 8
#define ANY_DEPTH SIZE_MAX

struct token {
    uint32_t kind;   /* enum json_kind; a key is a string */
    uint32_t text;   /* in the stream's texts */
    uint64_t offset; /* of its last byte */
};

struct json_stream {
    const pconv_input *input;
    struct feedback *feedback;
    yajl_handle parser;
    uint64_t piece_start, piece_end, last_token;
    size_t nesting;

    VEC(struct token) tokens; /* those of the piece that was parsed last */
    struct text texts;
    size_t next;

    bool is_drained; /* the parser has no more tokens to give */
    bool ran_dry;    /* the tokens ended in the middle of a value */
    size_t open;     /* how many objects and arrays the reader is inside */
    char fault[96];  /* yajl's message about a syntax error at fault_at */
    uint64_t fault_at, document_start, taken_at;
    pconv_error *error;
    struct bad_lines bad;
    /* To judge the share of rejected records, values are counted at each depth of nesting. */
    uint64_t values_at[COUNTED_DEPTHS], rejected;
    size_t record_depth;
    struct text piece;
    uint64_t bytes_parsed; /* including those parsed again after syntax errors */
    struct lent_memory memory;
};

static int add_token(struct json_stream *stream, enum json_kind kind, const void *text,
                     size_t length)
{
    stream->last_token = stream->piece_start + MAX(yajl_get_bytes_consumed(stream->parser), 1) - 1;
    struct token token = {kind, (uint32_t)stream->texts.size, stream->last_token};
    text_add_bytes(&stream->texts, text, length);
    text_add_char(&stream->texts, '\0');
    stream->nesting += (kind == KIND_OBJECT || kind == KIND_ARRAY) - (kind == KIND_END);
    if (stream->nesting > DEEPEST_NESTING)
        stream->error = error_new(
            PCONV_ERROR_INPUT, "%s: at byte %" PRIu64 " the JSON nests deeper than the limit of %d",
            stream->input->name, token.offset, DEEPEST_NESTING);
    else if (!(stream->error = text_error(&stream->texts)))
        stream->error = vec_push(&stream->tokens, token);
    return !stream->error;
}

static int on_null(void *stream)
{
    return add_token(stream, KIND_OTHER, "", 0);
}

static int on_boolean(void *stream, int value)
{
    return add_token(stream, value ? KIND_TRUE : KIND_OTHER, "", 0);
}

static int on_number(void *stream, const char *text, size_t length)
{
    return add_token(stream, KIND_NUMBER, text, length);
}

static int on_string(void *stream, const unsigned char *text, size_t length)
{
    return add_token(stream, KIND_STRING, text, length);
}

static int on_object(void *stream)
{
    return add_token(stream, KIND_OBJECT, "", 0);
}

static int on_array(void *stream)
{
    return add_token(stream, KIND_ARRAY, "", 0);
}

static int on_end(void *stream)
{
    return add_token(stream, KIND_END, "", 0);
}

static pconv_error *start_parser(struct json_stream *stream)
{
    static const yajl_callbacks callbacks = {on_null,   on_boolean, NULL,      NULL,
                                             on_number, on_string,  on_object, on_string,
                                             on_end,    on_array,   on_end};
    lent_memory_reclaim(&stream->memory);
    if (setjmp(stream->memory.without))
        return error_no_memory();
    stream->parser = yajl_alloc(
        &callbacks, &(yajl_alloc_funcs){lent_allocate, lent_resize, lent_release, &stream->memory},
        stream);
    yajl_config(stream->parser, yajl_allow_multiple_values, 1);
    yajl_config(stream->parser, yajl_dont_validate_strings, 1);
    return NULL;
}

/* Starts a new parser at the first line from `offset` on that begins with one of `openers`. */
static pconv_error *restart(struct json_stream *stream, uint64_t offset, const char *openers)
{
    char piece[4096];
    const pconv_input *input = stream->input;
    bool at_line_start = !offset, is_noted = offset, found = false;
    while (offset < input->size && !found) {
        size_t size = (size_t)MIN(sizeof piece, input->size - offset);
        TRY(file_read_at(input->fd, input->name, offset, piece, size));
        for (size_t i = 0; i < size && !found; i++, offset += !found) {
            char character = piece[i];
            if (character == '\n')
                at_line_start = true, is_noted = false;
            size_t mark = byte_order_mark_size(piece + i, size - i);
            if (mark) {
                i += mark - 1;
                offset += mark - 1;
            }
            if (!at_line_start || mark || isspace((unsigned char)character))
                continue;
            found = character && strchr(openers, character) &&
                    json_opens_document(piece + i, piece + size);
            at_line_start = false;
            if (!found && !is_noted && character != '#')
                bad_lines_note(&stream->bad, offset);
        }
    }
    stream->piece_end = stream->last_token = offset;
    stream->nesting = stream->open = stream->next = stream->tokens.count = 0;
    stream->is_drained = stream->ran_dry = false;
    *stream->fault = '\0';
    return start_parser(stream);
}

pconv_error *json_stream_create(const pconv_input *input, struct feedback *feedback,
                                struct json_stream **stream)
{
    TRY_ALLOC(*stream = calloc(1, sizeof **stream));
    (*stream)->input = input;
    (*stream)->feedback = feedback;
    (*stream)->record_depth = ANY_DEPTH;
    return restart(*stream, 0, "{[");
}

void json_stream_destroy(struct json_stream **stream)
{
    if (!*stream)
        return;
    lent_memory_reclaim(&(*stream)->memory);
    free((*stream)->piece.data);
    free((*stream)->tokens.items);
    free((*stream)->texts.data);
    pconv_error_free((*stream)->error);
    free(*stream);
    *stream = NULL;
}

static pconv_error *feed_parser(struct json_stream *stream)
{
    const uint8_t *bytes = (const uint8_t *)stream->piece.data;
    if (setjmp(stream->memory.without))
        return error_no_memory();
    bool is_faulty = yajl_parse(stream->parser, bytes, stream->piece.size) == yajl_status_error;
    size_t consumed = MAX(yajl_get_bytes_consumed(stream->parser), 1);
    stream->bytes_parsed += consumed;
    if (is_faulty) {
        const char *cause = (char *)yajl_get_error(stream->parser, 0, bytes, stream->piece.size);
        snprintf(stream->fault, sizeof stream->fault, "%.*s", (int)strcspn(cause, "\n"), cause);
        stream->fault_at = stream->piece_start + consumed - 1;
        stream->is_drained = true;
    }
    return NULL;
}

static pconv_error *parse_piece(struct json_stream *stream)
{
    const pconv_input *input = stream->input;
    /* yajl rescans an unfinished token for each piece, so use larger pieces inside a long one. */
    uint64_t unfinished = stream->piece_end - stream->last_token;
    size_t size = (size_t)MIN(MAX(STEP, MIN(unfinished, LONGEST_LINE + 1 - unfinished)),
                              input->size - stream->piece_end);
    stream->tokens.count = stream->next = stream->texts.size = 0;
    stream->piece_start = stream->piece_end;
    stream->piece_end += size;
    stream->is_drained = !size;
    if (unfinished > LONGEST_LINE)
        return error_new(PCONV_ERROR_INPUT,
                         "%s: the value after byte %" PRIu64 " is longer than the limit of 64 MiB",
                         input->name, stream->last_token);
    stream->piece.size = 0;
    TRY_ALLOC(text_room(&stream->piece, size));
    stream->piece.size = size;
    TRY(file_read_at(input->fd, input->name, stream->piece_start, stream->piece.data, size));
    if (size)
        TRY(feed_parser(stream));
    return stream->error
               ? NULL
               : feedback_progress(stream->feedback, "reading", stream->piece_end, input->size);
}

enum json_kind json_peek(struct json_stream *stream)
{
    while (UNLIKELY(stream->next == stream->tokens.count) && !stream->is_drained &&
           !stream->error) {
        pconv_error *error = parse_piece(stream);
        if (error) {
            pconv_error_free(stream->error);
            stream->error = error;
        }
    }
    if (LIKELY(stream->next < stream->tokens.count))
        return stream->tokens.items[stream->next].kind;
    stream->ran_dry |= stream->open > 0;
    return KIND_END;
}

static const char *take(struct json_stream *stream)
{
    enum json_kind kind = json_peek(stream);
    if (stream->next == stream->tokens.count)
        return "";
    stream->values_at[MIN(stream->open, COUNTED_DEPTHS - 1)] += kind != KIND_END;
    stream->open += (kind == KIND_OBJECT || kind == KIND_ARRAY) - (kind == KIND_END);
    stream->taken_at = stream->tokens.items[stream->next].offset;
    return stream->texts.data + stream->tokens.items[stream->next++].text;
}

void json_skip(struct json_stream *stream)
{
    size_t open = stream->open;
    if (json_peek(stream) != KIND_END)
        do
            take(stream);
        while (stream->open > open && !stream->ran_dry);
}

bool json_enter(struct json_stream *stream, enum json_kind kind)
{
    bool matches = json_peek(stream) == kind;
    if (matches)
        take(stream);
    else
        json_skip(stream);
    return matches;
}

bool json_item(struct json_stream *stream)
{
    if (json_peek(stream) != KIND_END)
        return true;
    take(stream);
    return false;
}

const char *json_key(struct json_stream *stream)
{
    return json_item(stream) ? take(stream) : NULL;
}

const char *json_take_text(struct json_stream *stream)
{
    enum json_kind kind = json_peek(stream);
    if (kind == KIND_STRING || kind == KIND_NUMBER)
        return take(stream);
    json_skip(stream);
    return "";
}

void json_copy_text(struct json_stream *stream, struct text *text)
{
    text->size = 0;
    text_add(text, json_take_text(stream));
    text_string(text);
    if (!stream->error)
        stream->error = text_error(text);
}

bool json_take_decimal(struct json_stream *stream, unsigned most_decimals, struct decimal *number)
{
    const char *text = json_take_text(stream);
    return decimal_parse(text, strlen(text), most_decimals, number);
}

int64_t json_take_fixed(struct json_stream *stream, unsigned decimals, int64_t otherwise)
{
    const char *text = json_take_text(stream);
    int64_t number;
    return decimal_parse_fixed(text, strlen(text), decimals, &number) ? number : otherwise;
}

void json_reject(struct json_stream *stream)
{
    if (stream->ran_dry)
        return;
    bad_lines_note(&stream->bad, stream->taken_at);
    stream->rejected++;
    stream->record_depth = MIN(stream->open, COUNTED_DEPTHS - 1);
}

bool json_is_sound(const struct json_stream *stream)
{
    return !stream->ran_dry && !stream->error;
}

bool json_next_document(struct json_stream *stream)
{
    if (!stream->rejected)
        stream->record_depth = 0;
    while (!stream->error &&
           (stream->ran_dry || (json_peek(stream) == KIND_END && *stream->fault))) {
        uint64_t bad = stream->ran_dry ? stream->document_start : stream->fault_at;
        bad_lines_note(&stream->bad, bad);
        if (stream->bytes_parsed / MOST_PASSES > stream->input->size)
            stream->error = error_new(
                PCONV_ERROR_INPUT,
                "%s: so many of its objects are never closed that reading on would take more than the limit of %d passes",
                stream->input->name, MOST_PASSES);
        else
            stream->error = restart(stream, MAX(bad, 1), "{");
    }
    if (stream->error || json_peek(stream) == KIND_END)
        return false;
    stream->document_start = stream->tokens.items[stream->next].offset;
    return true;
}

pconv_error *json_stream_take_error(struct json_stream *stream)
{
    pconv_error *error = stream->error;
    stream->error = NULL;
    return error;
}

pconv_error *json_stream_finish(struct json_stream *stream, const char *expected,
                                bool may_be_unclosed)
{
    const char *name = stream->input->name;
    bool has_more = json_peek(stream) != KIND_END;
    TRY(json_stream_take_error(stream));
    stream->bad.records = stream->bad.count - stream->rejected;
    for (size_t depth = 0; depth < COUNTED_DEPTHS; depth++)
        if (stream->record_depth == depth || stream->record_depth == ANY_DEPTH)
            stream->bad.records += stream->values_at[depth];
    TRY(bad_lines_report(&stream->bad, stream->input, stream->feedback, expected));
    if (*stream->fault && stream->ran_dry)
        return feedback_damage(stream->feedback,
                               "%s: the JSON is malformed at byte %" PRIu64
                               " (%s); what comes before is kept",
                               name, stream->fault_at, stream->fault);
    if (stream->ran_dry && !(may_be_unclosed && stream->open == 1))
        return feedback_damage(stream->feedback,
                               "%s: the JSON is cut short at byte %" PRIu64
                               "; what comes before is kept",
                               name, stream->input->size);
    if (!stream->ran_dry && (has_more || *stream->fault))
        return feedback_damage(stream->feedback,
                               "%s: skipped what follows the JSON document, after byte %" PRIu64,
                               name, stream->taken_at);
    return NULL;
}
