/* Recorded processes that still run here, and what /proc shows of them. */
#pragma once

#include "process/history.h"
#include "symbols/locator.h"

/* Whether the space's pid is a process of this machine that runs the program which the space
 * mapped. */
bool live_is_running(const struct locator *locator, const struct history *history, uint32_t space);

/* The pid that a process has in its own pid namespace. */
int32_t live_inner_pid(int32_t pid);
