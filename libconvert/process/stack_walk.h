/* What a recording says about the walk that found a stack. */
#pragma once

#include "base/common.h"

/* The user's addresses that the kernel found by following frame pointers, leaf first. */
struct frame_chain {
    const uint64_t *addresses;
    size_t count;
    bool is_full; /* it has reached the kernel's limit */
};

/* Whether an address belongs to a process or to the kernel. */
enum side {
    SIDE_USER,
    SIDE_KERNEL,
    SIDE_FOREIGN, /* a guest's or the hypervisor's, about which the input says nothing */
};

enum stack_ending {
    ENDS_WHOLE,
    ENDS_WITH_COPY,             /* the rest of the stack was not copied */
    ENDS_WITHOUT_RULE,          /* no unwinding rule says where the caller is */
    ENDS_AT_DEPTH_LIMIT,        /* of the kernel's own walk */
    ENDS_UNSUPPORTED,           /* stacks of this processor cannot be unwound */
    ENDS_WITHOUT_FRAME_POINTER, /* the kernel's walk stopped or lost the chain in compiled code */
    ENDS_IN_GENERATED_CODE,     /* the same in a JIT's code */
    STACK_ENDINGS,
};
