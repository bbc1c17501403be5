/* The vDSO, which has no file: the user's copy, perf's, or the one that is mapped into us. */
#pragma once

#include "symbols/source.h"

/* The image that ran, or NULL with the reason given to the source. */
MUST_CHECK pconv_error *vdso_locate(struct symbol_source *source, const struct locator *locator,
                                    const struct mapped_file *mapped, struct elf_file **image);

MUST_CHECK pconv_error *vdso_open(struct symbol_source *source, const struct locator *locator,
                                  const struct mapped_file *mapped);
