/* The three layouts that the tools of bcc and libbpf-tools print their stacks in. */
#pragma once

#include "formats/format.h"

/* counts.c: each stack, then its number. */
bool bcc_is_counts(const uint8_t *head, size_t size);
/* Whether it could be that, for a user who says that the input is bcc's. */
bool bcc_may_be_counts(const uint8_t *head, size_t size);
MUST_CHECK pconv_error *bcc_read_counts(pconv_builder *builder, const pconv_input *input);

/* memleak.c */
bool bcc_is_memleak(const uint8_t *head, size_t size);
MUST_CHECK pconv_error *bcc_read_memleak(pconv_builder *builder, const pconv_input *input);

/* folded.c: collapsed text with "-" between the process's frames and the kernel's. */
bool bcc_is_delimited(const uint8_t *head, size_t size);
MUST_CHECK pconv_error *bcc_read_delimited(pconv_builder *builder, const pconv_input *input);
