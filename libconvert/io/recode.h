/*
 * Readers expect UTF-8 with LF line ends. These convert text that starts with UTF-16's byte order
 * mark, or whose lines end in a bare CR.
 */
#pragma once

#include "io/input.h"

/* Replaces the input with a converted copy if need be, and then reads its head again. */
MUST_CHECK pconv_error *input_recode_text(pconv_input *input, struct text *head);
/* For a file that was read whole. `was_recoded` may be NULL. */
MUST_CHECK pconv_error *text_recode(struct text *content, bool *was_recoded);

/* The size of the byte order mark that UTF-8 starts with, or 0. Joined files have one each. */
static inline size_t byte_order_mark_size(const char *text, size_t size)
{
    return size >= 3 && UNLIKELY(*text == '\xef') && memcmp(text, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
}
