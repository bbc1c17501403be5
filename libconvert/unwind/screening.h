/*
 * libdw makes room for every register up to the one that an instruction names, so a damaged number
 * costs it gigabytes and seconds at each look-up. These skim the instructions before it runs them.
 */
#pragma once

#include "symbols/elf/synthetic.h"

/* Whether .eh_frame_hdr has a search table of the one form that linkers write. */
bool screening_can_search(struct cursor header);

/* Whether the entry that the search table gives for an address is harmless. */
bool screening_passes_address(const struct synthetic_section *header,
                              const struct synthetic_section *eh_frame, uint64_t address);

bool screening_passes_section(struct cursor section, bool is_eh_frame);
