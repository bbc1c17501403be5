/* Files from the servers in DEBUGINFOD_URLS. Nothing else in the library uses the network. */
#pragma once

#include "symbols/source.h"

enum served {
    SERVED_BINARY,
    SERVED_DEBUG_FILE,
};

/* Leaves *file NULL without the option, or where no server has it. A failure is explained to the
 * source. */
MUST_CHECK pconv_error *debuginfod_get(const struct locator *locator, enum served what,
                                       const struct build_id *id, struct symbol_source *source,
                                       struct elf_file **file);
