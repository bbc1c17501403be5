/*
 * The index of this machine's kallsyms, which the kernel is slow to print. It holds for one boot
 * and one set of modules. BPF programs and trampolines come and go without a trace, so the back end
 * reads the real list for any address at which one of those could lie.
 */
#pragma once

#include "symbols/back_end.h"
#include "symbols/kernel/kallsyms.h"

/* Fills in a zeroed list from the index, if there is one or one is due. Otherwise it stays empty.
 */
MUST_CHECK pconv_error *kallsyms_index_load(const struct kallsyms_file *file,
                                            struct kallsyms *kallsyms);

/* For a source whose symbols are those of an index, or of perf's copy. */
extern const struct back_end indexed_kallsyms_back_end;
