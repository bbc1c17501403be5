/*
 * Collects each file's recorded return addresses. If they do not follow calls, it is the wrong
 * file.
 */
#pragma once

#include "symbolize/capture.h"

/* Marks the files whose identity is in doubt. Call it before any of them is looked for. */
void return_sites_await(struct capture *capture);

/* Gives those files their return addresses. Call it after the last sample. */
MUST_CHECK pconv_error *return_sites_gather(struct capture *capture);
