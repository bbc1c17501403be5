/*
 * Counting events. A pconv_counters may be used by one thread at a time, which need not be the
 * thread that is counted. If the kernel forbids counting in kernel mode, an event without modifiers
 * counts user space only, and ":u" is added to its name.
 */
#ifndef LIBCONVERT_COUNTERS_H
#define LIBCONVERT_COUNTERS_H

#include <libconvert/events.h>

#include <stdint.h>

typedef struct pconv_counters pconv_counters;

/*
 * Opens a list of events (see events.h), without starting them. If any one cannot be opened, the
 * call fails and says why.
 */
PCONV_API pconv_error *pconv_counters_open(const char *events, pconv_scope scope, int id,
                                           pconv_counters **counters);

enum {
    PCONV_COUNT_HARDWARE = 1, /* cycles, instructions, branches, ... */
    PCONV_COUNT_SOFTWARE = 2, /* task-clock, context switches, migrations, page faults */
    PCONV_COUNT_CACHES = 4,   /* loads, stores and their misses */
};

/* Opens those events of the PCONV_COUNT_* sets that the machine has, which may be none. */
PCONV_API pconv_error *pconv_counters_open_sets(unsigned sets, pconv_scope scope, int id,
                                                pconv_counters **counters);
/* Opens the events for running processes. If `events` is NULL, it opens the sets instead. */
PCONV_API pconv_error *pconv_counters_attach(const char *events, unsigned sets,
                                             const pconv_processes *processes,
                                             pconv_counters **counters);
/* Accepts NULL. */
PCONV_API void pconv_counters_free(pconv_counters *counters);

/*
 * The next three functions return NULL for an index past the last. Their strings are valid until
 * the counters are freed.
 */
PCONV_API const char *pconv_counters_name(const pconv_counters *counters, size_t index);
/*
 * An event that pconv_counters_open_sets left out because the machine lacks it. *reason says why;
 * `reason` may be NULL.
 */
PCONV_API const char *pconv_counters_missing(const pconv_counters *counters, size_t index,
                                             const char **reason);
PCONV_API const char *pconv_counters_warning(const pconv_counters *counters, size_t index);
/* The number of open events. */
PCONV_API size_t pconv_counters_size(const pconv_counters *counters);

PCONV_API pconv_error *pconv_counters_start(pconv_counters *counters);
PCONV_API pconv_error *pconv_counters_stop(pconv_counters *counters);
/* Sets the values and the times back to zero. */
PCONV_API pconv_error *pconv_counters_reset(pconv_counters *counters);

/* This struct will not change. */
typedef struct pconv_reading {
    uint64_t value;
    /*
     * When there are too few hardware counters, the kernel multiplexes: events take turns. This is
     * `value` scaled up to all of time_enabled, or 0 if the event never had a turn.
     */
    uint64_t scaled;
    uint64_t time_enabled, time_running; /* nanoseconds */
} pconv_reading;

/* Fills in one reading for each open event. The events of a group are read at the same moment. */
PCONV_API pconv_error *pconv_counters_read(pconv_counters *counters, pconv_reading *readings);

/*
 * Counts one call of `function`: resets and starts the counters, calls it, then stops and reads
 * them. Unless `cpu` is negative, the calling thread is pinned to that CPU meanwhile.
 */
PCONV_API pconv_error *pconv_counters_measure(pconv_counters *counters,
                                              void (*function)(void *context), void *context,
                                              int cpu, pconv_reading *readings);

/*
 * Attaches a loaded BPF program to the event with this index, until the counters are freed. The
 * program runs at each hit of a tracepoint, or at each sample of an event that has a period or a
 * frequency. For a tracepoint, the kernel runs it in every process, whatever the scope.
 */
PCONV_API pconv_error *pconv_counters_attach_bpf(pconv_counters *counters, size_t index,
                                                 int program_fd);

/* Reads an x86 model-specific register, through /dev/cpu/N/msr. */
PCONV_API pconv_error *pconv_msr_read(int cpu, uint32_t number, uint64_t *value);

#endif
