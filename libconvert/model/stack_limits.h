/* How large a stack may be, with its inlined frames and its names spelled out. */
#pragma once

#include "model/profile.h"

/* Well above what any profiler records; a runaway recursion stays below it. */
#define DEEPEST_STACK (1 << 20)

MUST_CHECK pconv_error *stack_check_depth(uint64_t depth);

/* Call this once every frame has its name. */
MUST_CHECK pconv_error *profile_check_stacks(const struct profile *profile);
