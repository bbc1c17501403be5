/* For a library call that needs more stack than the caller's thread is known to have. */
#pragma once

#include "base/common.h"

/*
 * Calls `work` on a thread with a stack of this size, and waits for it. Returns false when memory
 * runs out. Where the process may start no more threads, it returns true without the call.
 */
MUST_CHECK bool large_stack_call(size_t size, void (*work)(void *), void *context);
