/* What the start of a text shows: whether it is collapsed stacks, and how they are laid out. */
#pragma once

#include "base/decimal.h"
#include "io/lines.h"

struct collapsed_survey {
    bool is_collapsed;
    bool has_callers; /* some stack has more than one frame */
    bool has_two_columns;
    uint64_t title_end; /* lines before this offset are no stacks, whatever they end in */
};

struct collapsed_survey collapsed_survey(const uint8_t *head, size_t size);

bool collapsed_is_comment(const struct line_span *line);
/* Takes the last word off the line if it is a number, with the blanks before it. */
bool collapsed_take_number(struct line_span *line, struct decimal *number);
/* Whether what stands before a number is a log's message or a heading, such as "Samples:". */
bool collapsed_is_message(const struct line_span *stack);
