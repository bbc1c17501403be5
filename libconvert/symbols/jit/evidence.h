/*
 * What shows that a JIT's file is, or is not, that of a process. The pid in its name is not
 * enough, because pids are reused and these files outlive their processes.
 */
#pragma once

#include "symbols/jit/index.h"

/* How much of a sample of the table's code lies in the space's anonymous memory, and in none of its
 * mappings. */
struct jit_fit {
    size_t inside, outside;
    size_t low; /* of those inside, how many lie below 4 GB, where there is little to randomize */
};

struct jit_fit jit_source_fit(const struct history *history, const struct jit_source *source,
                              uint32_t space);

/* A process that outlived the recording may list some code in memory that it mapped later. */
static inline bool jit_fit_is_close(struct jit_fit fit)
{
    return fit.inside && fit.inside >= 9 * fit.outside;
}

/* Whether another run of a program would get the same addresses. */
enum address_layout {
    LAYOUT_UNKNOWN,
    LAYOUT_FIXED,  /* it would, as under setarch -R or a debugger */
    LAYOUT_RANDOM, /* it would not */
};

enum address_layout jit_layout_of(const struct history *history, uint32_t space,
                                  struct jit_fit fit);

/* Whether the recording holds the fork or the exec that began the space. */
bool jit_saw_start(const struct space *space);

/* Whether a loaded file was surely written before a time of the recording. */
bool jit_is_older_than(const struct locator *locator, const struct jit_source *source,
                       uint64_t time);

/*
 * Why the times of a loaded file with the process's pid show that another process wrote it, or
 * NULL. `written_as` is where this process would have written it.
 */
const char *jit_find_time_conflict(const struct locator *locator, const struct history *history,
                                   const struct jit_source *source, uint32_t space,
                                   const char *written_as);
