/*
 * A list of the outputs' temporary files, so that a signal handler can remove them before the
 * process ends. A handler takes no context, so the list is global.
 */
#pragma once

#include "base/error.h"

#include <signal.h>
#include <sys/queue.h>

struct temporary {
    LIST_ENTRY(temporary) link;
    char path[];
};

/*
 * A grace is a short critical section during which pconv_abandon_outputs waits. Hold one to create,
 * rename or remove a temporary file, or to change the list. Do not allocate or free under one.
 */
struct grace {
    sigset_t signals;
    bool is_held;
};

/* Fails once the outputs are abandoned. Call grace_end whether or not it succeeds. */
MUST_CHECK pconv_error *grace_begin(struct grace *grace);
void grace_end(struct grace *grace);

void temporaries_add(struct temporary *temporary);
void temporaries_remove(struct temporary *temporary);
