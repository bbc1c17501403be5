/* What the name of a kernel's function says about its place in a stack. */
#pragma once

#include "base/common.h"

/* Whether the function is an entry point of the kernel, and so a stack's outermost kernel frame. */
bool kernel_name_is_entry(const char *name);

/* Whether the function is part of the tracing machinery that recorded the stack. */
bool kernel_name_is_tracers(const char *name);
