/* Sampling a process into a perf.data. A recorder belongs to one thread at a time, and starts none.
 */
#ifndef LIBCONVERT_RECORDER_H
#define LIBCONVERT_RECORDER_H

#include <libconvert/events.h>

#include <stdint.h>

typedef struct pconv_recorder pconv_recorder;

/* A member that is zero takes its default. */
typedef struct pconv_sampling {
    size_t size;           /* of this struct, so that later releases can add members */
    const char *events;    /* cycles, or cpu-clock where there are none */
    uint64_t frequency;    /* samples a second; 999 */
    uint64_t period;       /* events between samples, instead of a frequency */
    uint64_t stack_bytes;  /* to copy with each sample, instead of following frame pointers */
    uint64_t buffer_bytes; /* for each CPU */
    uint64_t off_cpu;      /* not zero: also record each context switch, with its stack */
} pconv_sampling;

/* Starts recording, for any scope but a CPU. `sampling` may be NULL. */
PCONV_API pconv_error *pconv_recorder_open(const pconv_sampling *sampling, pconv_scope scope,
                                           int id, const char *path, pconv_recorder **recorder);
/*
 * Waits until a buffer is half full, a signal arrives or the time is up, and moves what there is to
 * the file. Call it in a loop: what does not fit in the buffers meanwhile is lost, and counted.
 */
PCONV_API pconv_error *pconv_recorder_collect(pconv_recorder *recorder, int milliseconds);
/* Stops, and completes the file, which only now appears under its name. Call it once. */
PCONV_API pconv_error *pconv_recorder_finish(pconv_recorder *recorder);
/* Discards a file that is not finished. Accepts NULL. */
PCONV_API void pconv_recorder_free(pconv_recorder *recorder);

PCONV_API uint64_t pconv_recorder_samples(const pconv_recorder *recorder);
PCONV_API uint64_t pconv_recorder_lost(const pconv_recorder *recorder);
/* It lasts as long as the recorder. NULL past the last. */
PCONV_API const char *pconv_recorder_warning(const pconv_recorder *recorder, size_t index);

#endif
