/* The formats that came before pprof's protocol buffer. gperftools writes them, and Go with
 * debug=1. */
#pragma once

#include "formats/format.h"

bool gperftools_is_cpu(const uint8_t *head, size_t size);
MUST_CHECK pconv_error *gperftools_read_cpu(pconv_builder *builder, const pconv_input *input);

bool gperftools_is_text(const uint8_t *head, size_t size);
MUST_CHECK pconv_error *gperftools_read_text(pconv_builder *builder, const pconv_input *input);

/* go_comments.c. A line of the form "#\t0x4b5210\tmain.grow+0x70\t/src/a.go:4" adds a frame. */
MUST_CHECK pconv_error *go_comment_add_frame(pconv_builder *builder, char *line,
                                             frame_list *frames);
/* One of the form `# labels: {"a":"b"}` adds labels. */
MUST_CHECK pconv_error *go_comment_add_labels(pconv_builder *builder, const char *line,
                                              uint32_t *labels);
