/* Takes apart a key, which bpftrace prints with commas between its parts and without quotes. */
#pragma once

#include "formats/common/symbol_text.h"

enum piece_kind {
    PIECE_EMPTY, /* an empty stack, or an empty string */
    PIECE_STACK,
    PIECE_NUMBER,
    PIECE_TEXT,
};

/* What lies between two commas. A string with commas of its own makes several. */
struct key_piece {
    enum piece_kind kind;
    char *start, *end; /* not terminated */
    const char *field; /* its name in a record, or NULL */
    int64_t number;
    size_t first_frame, frame_count;
};

/* A zeroed one is ready, and can be used again. */
struct key {
    VEC(struct key_piece) pieces;
    VEC(struct printed_frame) frames;
    struct text lines;
    struct text outline;    /* the key with one line end in the place of each stack */
    VEC(size_t) stack_ends; /* in the frames */
};

void key_deinit(struct key *key);

/* Tuples and records are flattened. Text has a space after each comma between parts; JSON has not.
 */
MUST_CHECK pconv_error *key_split(struct key *key, const char *printed, bool is_json);

/* Whether a line after the first of a key is no frame, but goes on with the key. */
static inline bool key_line_ends_stack(const char *line)
{
    return (*line && strchr(",])}", *line)) || starts_with(line, " }");
}
