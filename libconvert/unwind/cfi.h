/* Call-frame information, which libdw reads and this compiles into rules. For one thread at a time.
 */
#pragma once

#include "base/arena.h"
#include "symbols/elf/synthetic.h"
#include "unwind/architecture.h"

enum cfi_section {
    /* libdw uses the search table only if it comes first. Without it, libdw reads all entries in
     * turn, and stops at the terminator that BOLT leaves in the middle. */
    CFI_EH_FRAME_HDR,
    CFI_EH_FRAME,
    CFI_DEBUG_FRAME,
    CFI_SECTIONS,
};

/* A zeroed one knows nothing. */
struct cfi {
    struct synthetic_elf elf;
    Dwarf *dwarf;
    Dwarf_CFI *eh_frame, *debug_frame;
    struct synthetic_section header, entries; /* of eh_frame; the header may be empty */
};

/* The sections' names are filled in here. Call cfi_close whether or not this succeeds. */
MUST_CHECK pconv_error *cfi_open(struct cfi *cfi, const struct architecture *architecture,
                                 bool swap, struct synthetic_section sections[CFI_SECTIONS]);
void cfi_close(struct cfi *cfi);

/* Sets *rule to NULL if nothing covers the address. The rule needs only the arena to live. */
MUST_CHECK pconv_error *cfi_compile(struct cfi *cfi, const struct architecture *architecture,
                                    uint64_t address, struct arena *arena,
                                    const struct rule **rule);
