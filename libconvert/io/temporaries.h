/*
 * The outputs' temporary files that have names, so that a process which is told to end can remove
 * them. A signal handler has no argument to find them by, so this list is the process's.
 */
#pragma once

#include "base/error.h"

#include <signal.h>
#include <sys/queue.h>

struct temporary {
    LIST_ENTRY(temporary) link;
    char path[];
};

/* While one is held, pconv_abandon_outputs waits. Making, renaming and removing a file, and
 * changing the list, happen under one. Allocating and freeing do not. */
struct grace {
    sigset_t signals;
    bool is_held;
};

/* Fails once the outputs are abandoned. Call grace_end whether or not it succeeds. */
MUST_CHECK pconv_error *grace_begin(struct grace *grace);
void grace_end(struct grace *grace);

void temporaries_add(struct temporary *temporary);
void temporaries_remove(struct temporary *temporary);
