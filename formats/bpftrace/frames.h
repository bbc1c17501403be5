/* The frames of bpftrace's stacks, in each of its stack modes. */
#pragma once

#include "formats/common/symbol_text.h"

/* The line is changed, and the frame points into it. */
struct printed_frame bpftrace_read_frame(char *line);

/* 1 if it looks like the kernel's, -1 if like a process's, and 0 if it does not show. */
int bpftrace_vote_for_kernel(const struct printed_frame *frame);

/* Appends a stack of at least one frame, which starts at its leaf. */
MUST_CHECK pconv_error *bpftrace_add_stack(pconv_builder *builder,
                                           const struct printed_frame *printed, size_t count,
                                           int32_t pid, bool in_kernel, frame_list *frames);
