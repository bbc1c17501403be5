#pragma once

#include "formats/format.h"

pconv_error *collapsed_read(pconv_builder *builder, const pconv_input *input);
pconv_error *collapsed_write(const pconv_profile *view, pconv_sink *sink);

/* frames.c: a frame for one name of a line, with whatever its spelling says of it. */
pconv_error *collapsed_describe_frame(void *context, pconv_builder *builder, const char *text,
                                      bool is_leaf, uint32_t *frame);
