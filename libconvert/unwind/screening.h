/*
 * libdw allocates room for every register up to the highest that an instruction names, so one
 * damaged number can cost gigabytes and seconds at each look-up. These functions scan the
 * instructions for such numbers before libdw runs them.
 */
#pragma once

#include "symbols/elf/synthetic.h"

/* Whether the entry that the search table gives for an address is harmless. */
bool screening_passes_address(const struct synthetic_section *header,
                              const struct synthetic_section *eh_frame, uint64_t address);

bool screening_passes_section(const struct synthetic_section *section, bool is_eh_frame);
