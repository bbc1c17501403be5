/* How much memory this process may have, and whether it is running out. */
#pragma once

#include "base/common.h"

/* In bytes. What is not limited is UINT64_MAX. */
struct memory_limits {
    uint64_t resident;  /* the machine's memory, or a control group's limit */
    uint64_t addresses; /* RLIMIT_AS */
    uint64_t data;      /* RLIMIT_DATA */
};

struct memory_limits memory_limits_read(void);

static inline uint64_t memory_usable(struct memory_limits limits)
{
    return MIN(limits.resident, MIN(limits.addresses, limits.data));
}

/* Whether the process has used more than three quarters of any of them. */
bool memory_is_short(struct memory_limits limits);

/* Hands the heap's free pages back to the kernel. */
void memory_return_unused(void);
