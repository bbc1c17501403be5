/* Makes records for threads and mappings that predate the recording. The kernel sends none. */
#pragma once

#include "events/system.h"

/* The kernel and its modules. */
MUST_CHECK pconv_error *existing_add_kernel(struct text *records);
/* A process's threads and its mappings of code, and on request those of other files. */
MUST_CHECK pconv_error *existing_add_process(struct text *records, int pid, bool with_data);

/*
 * Makes the modules' records from the text of /proc/modules, which it modifies. That may be NULL.
 */
MUST_CHECK pconv_error *existing_add_modules(struct text *records, char *list);
