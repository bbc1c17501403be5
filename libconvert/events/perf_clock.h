#pragma once

#include "base/common.h"

/* Reads the clock that perf stamps samples with by default. False where the kernel refuses. */
bool perf_clock_now(uint64_t *now);
