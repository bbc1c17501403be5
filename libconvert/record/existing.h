/* Records for what was there before the recording began, of which the kernel says nothing. */
#pragma once

#include "base/build_id.h"
#include "events/system.h"

/* The kernel and its modules. */
MUST_CHECK pconv_error *existing_add_kernel(struct text *records);
/* A process's threads and its mappings of code, and on request those of other files. */
MUST_CHECK pconv_error *existing_add_process(struct text *records, int tid, bool with_data);

/* Empty unless the process still leads to that very file. */
struct build_id existing_build_id(int pid, const char *path, uint64_t inode);

/* Its part for the text of /proc/modules, which it cuts up. The list may be NULL. */
MUST_CHECK pconv_error *existing_add_modules(struct text *records, char *list);
