/* One stack as bcc and libbpf-tools print it: a frame a line, the kernel's first, from the leaf. */
#pragma once

#include "formats/common/symbol_text.h"

enum sides {
    BOTH_SIDES,
    KERNEL_ONLY,
    USER_ONLY,
};

struct bcc_frame {
    struct printed_frame printed;
    bool in_kernel;
};

/* A zeroed one is empty. */
struct bcc_stack {
    struct arena texts;
    VEC(struct bcc_frame) lines;
    frame_list frames;
};

void bcc_stack_deinit(struct bcc_stack *stack);
/* Keeps `frames`. */
void bcc_stack_forget_lines(struct bcc_stack *stack);

MUST_CHECK pconv_error *bcc_stack_add_line(struct bcc_stack *stack, const char *line);

/* Whether its leaf is a tracer that the scheduler called when it switched the thread out. */
bool bcc_stack_is_of_switch(const struct bcc_stack *stack);

struct bcc_stack_context {
    int32_t pid;
    enum sides sides;
    bool is_traced; /* and not sampled, so a BPF program at its leaf is the tool's own */
    bool has_waker; /* offwaketime's: the waker's stack from its root, "--", then the target's */
};

/* Makes `frames` of the lines. */
MUST_CHECK pconv_error *bcc_stack_make_frames(struct bcc_stack *stack, pconv_builder *builder,
                                              struct bcc_stack_context context);

/* Some versions print Python's bytes as they are: b'name'. */
char *bcc_unwrap(char *text);
