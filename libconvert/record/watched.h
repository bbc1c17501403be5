/*
 * The recorded processes that run a language runtime or generate code, and the files in which they
 * name that code. A container's files are kept open, since they can be reached only while it runs.
 */
#pragma once

#include "base/table.h"
#include "process/runtime.h"
#include "record/enclosures.h"

#include <libconvert/recorder.h>

struct watched_process {
    int pid;

    const struct runtime *runtime; /* or NULL */
    bool is_looked_at;             /* so the following members are filled in */
    uid_t owner;
    char *map_path, *dump_path; /* as the process sees them; the second may be NULL */
    int temporary_folder;       /* its /tmp, if that is not ours; else -1 */
    int map, dump;              /* -1 unless they are not at those paths for us */
    uint64_t go_start, go_size; /* the code of a Go program */
};

/* A zeroed one is empty. */
struct watched {
    TABLE(struct watched_process, pid) processes;
    int64_t next_look;
};

/* The result is valid until the next process is noted. NULL if it is of no interest. */
static inline struct watched_process *watched_find(const struct watched *watched, int pid)
{
    uint32_t at = table_find(&watched->processes, &pid);
    return at == NO_ID ? NULL : &watched->processes.items[at];
}

MUST_CHECK pconv_error *watched_note_mapping(struct watched *watched, const struct map_record *map,
                                             bool is_go);
MUST_CHECK pconv_error *watched_note_fork(struct watched *watched, int child, int parent);

/* Opens the perf maps that containers have written by now. Call it often; it looks only seldom. */
void watched_look_again(struct watched *watched);
MUST_CHECK pconv_error *watched_enclose(struct watched *watched, struct enclosures *enclosures);

void watched_describe(const struct watched_process *process, pconv_recorded_runtime *description);
void watched_deinit(struct watched *watched);
