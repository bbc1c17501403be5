/* Language runtimes, known by the files that a process maps. */
#pragma once

#include "process/history.h"

struct runtime {
    const char *name;
    const char *files[3];      /* patterns for their names */
    const char *advice;        /* how to make it name its code */
    const char *advice_if_cut; /* how to make it finish its jitdump; or NULL */
    bool never_forks;          /* except to exec, so no other process shares its addresses */
    bool writes_snapshots;     /* its perf map lists the code of one moment, and not all that ran */
};

/* The runtime that this file belongs to, or NULL. Of two, the lower address has the JIT. */
const struct runtime *runtime_of_file(const char *path);

/* What an address space has mapped, itself or through a fork. */
struct space_traits {
    const struct runtime *runtime; /* or NULL */
    bool has_anonymous_code, has_files;
    bool generates_code;     /* it mapped anonymous code itself, and did not only inherit some */
    uint32_t last_with_code; /* the last space with anonymous code, back through execs; or NO_ID */
};

/* Describes each space of a sealed history. The caller frees the array. */
MUST_CHECK pconv_error *runtime_survey(const struct history *history, struct space_traits **traits);
