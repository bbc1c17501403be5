/* What the name of a kernel's function says about its place in a stack. */
#pragma once

#include "base/common.h"

/* Whether stacks enter the kernel there, so that it is the last of their kernel frames. */
bool kernel_name_is_entry(const char *name);

/* Whether this function of the kernel lies between a traced place and the taking of its stack. */
bool kernel_name_is_tracers(const char *name);
