/* Text is UTF-8 with LFs. These make it so where it has the mark of UTF-16, or only bare CRs. */
#pragma once

#include "io/input.h"

/* Keeps the head in step. */
MUST_CHECK pconv_error *input_recode_text(pconv_input *input, struct text *head);
/* For a file that was read whole. `was_recoded` may be NULL. */
MUST_CHECK pconv_error *text_recode(struct text *content, bool *was_recoded);

/* The size of the byte order mark that UTF-8 starts with, or 0. Joined files have one each. */
static inline size_t byte_order_mark_size(const char *text, size_t size)
{
    return size >= 3 && UNLIKELY(*text == '\xef') && memcmp(text, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
}
