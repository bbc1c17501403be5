/*
 * Counting events. Counters belong to one thread at a time, which need not be the counted one.
 * Where the kernel allows no more, an event without modifiers counts user space only, and its name
 * gains ":u".
 */
#ifndef LIBCONVERT_COUNTERS_H
#define LIBCONVERT_COUNTERS_H

#include <libconvert/events.h>

#include <stdint.h>

typedef struct pconv_counters pconv_counters;

/* They start stopped. If one event cannot be opened this fails, and says why. */
PCONV_API pconv_error *pconv_counters_open(const char *events, pconv_scope scope, int id,
                                           pconv_counters **counters);

enum {
    PCONV_COUNT_HARDWARE = 1, /* cycles, instructions, branches, ... */
    PCONV_COUNT_SOFTWARE = 2, /* task-clock, context switches, migrations, page faults */
    PCONV_COUNT_CACHES = 4,   /* loads, stores and their misses */
};

/* Opens what the machine has of these sets, which may be nothing. */
PCONV_API pconv_error *pconv_counters_open_sets(unsigned sets, pconv_scope scope, int id,
                                                pconv_counters **counters);
/* Accepts NULL. */
PCONV_API void pconv_counters_free(pconv_counters *counters);

/* These three give strings that last as long as the counters, and NULL past the last. */
PCONV_API const char *pconv_counters_name(const pconv_counters *counters, size_t index);
/* An event of the sets that the machine lacks. *reason, if it is wanted, says why. */
PCONV_API const char *pconv_counters_missing(const pconv_counters *counters, size_t index,
                                             const char **reason);
PCONV_API const char *pconv_counters_warning(const pconv_counters *counters, size_t index);
PCONV_API size_t pconv_counters_size(const pconv_counters *counters);

PCONV_API pconv_error *pconv_counters_start(pconv_counters *counters);
PCONV_API pconv_error *pconv_counters_stop(pconv_counters *counters);
/* Takes the values and the times back to zero. */
PCONV_API pconv_error *pconv_counters_reset(pconv_counters *counters);

/* This struct will not change. */
typedef struct pconv_reading {
    uint64_t value;
    uint64_t scaled; /* an estimate for all of time_enabled, where events took turns; 0 if it never
                        ran */
    uint64_t time_enabled, time_running; /* nanoseconds */
} pconv_reading;

/* Fills in pconv_counters_size readings. The events of a group are read at one moment. */
PCONV_API pconv_error *pconv_counters_read(pconv_counters *counters, pconv_reading *readings);

/*
 * Resets, starts, calls the function, stops and reads. Unless `cpu` is negative, the calling thread
 * is held on that CPU meanwhile.
 */
PCONV_API pconv_error *pconv_counters_measure(pconv_counters *counters,
                                              void (*function)(void *context), void *context,
                                              int cpu, pconv_reading *readings);

/*
 * Runs a loaded BPF program at each hit of a tracepoint, or at each sample of an event that has a
 * period, until the counters are freed. The kernel runs a tracepoint's program for every process.
 */
PCONV_API pconv_error *pconv_counters_attach_bpf(pconv_counters *counters, size_t index,
                                                 int program_fd);

/* Reads an x86 model-specific register, through /dev/cpu/N/msr. */
PCONV_API pconv_error *pconv_msr_read(int cpu, uint32_t number, uint64_t *value);

#endif
