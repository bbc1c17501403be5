/*
 * Whether files are the ones that an index was built from. A build id is not enough: stripping, dwz
 * and damage all keep it, and some build systems give every build the same one.
 */
#pragma once

#include "symbols/index/folder.h"

/* A hash of the files' sizes and section headers. It is cheap, and tells most builds apart. */
uint64_t origins_shape(const struct index_request *request);

/* A hash of all their bytes. */
MUST_CHECK pconv_error *origins_hash(const struct index_request *request, uint64_t *content);

/*
 * A hash of their inodes and times, mixed with `content`. While it stays the same, so do their
 * bytes. It is 0 where that cannot be relied on.
 */
uint64_t origins_stamp(const struct index_request *request, uint64_t content);
