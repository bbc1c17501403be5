/*
 * Finds where floating addresses (see model/stand_ins.h) belong in a kallsyms. They lie a
 * multiple of 2 MiB from their place, and only at the right one do stacks start at kernel entries.
 */
#pragma once

#include "symbols/kernel/kallsyms.h"
#include "symbols/locator.h"

/* The address that FLOATING_KERNEL stands for, or 0 unless exactly one fits. */
uint64_t floating_kernel_place(const struct locator *locator, const struct kallsyms *kallsyms);
