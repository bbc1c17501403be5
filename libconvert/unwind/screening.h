/*
 * libdw makes room for every register up to the one that an instruction names, so a damaged number
 * costs it gigabytes and seconds at each look-up. These skim the instructions before it runs them.
 */
#pragma once

#include "symbols/elf/synthetic.h"

/* Whether the entry that the search table gives for an address is harmless. */
bool screening_passes_address(const struct synthetic_section *header,
                              const struct synthetic_section *eh_frame, uint64_t address);

bool screening_passes_section(const struct synthetic_section *section, bool is_eh_frame);
