/*
 * Sampling a process into a perf.data file. A recorder may be used by one thread at a time, and
 * starts no threads of its own.
 */
#ifndef LIBCONVERT_RECORDER_H
#define LIBCONVERT_RECORDER_H

#include <libconvert/events.h>

#include <stdint.h>

typedef struct pconv_recorder pconv_recorder;

enum {
    /*
     * Follows frame pointers, and also keeps the addresses from the top of the stack, so that
     * stacks are whole with or without frame pointers. The recording is compressed.
     */
    PCONV_CALL_GRAPH_AUTO = 1,
    PCONV_CALL_GRAPH_NONE = 2, /* a sample has only the instruction that was running */
};

/* A member that is zero takes its default. */
typedef struct pconv_sampling {
    size_t size;           /* of this struct, so that later releases can add members */
    const char *events;    /* see events.h; default cycles, or cpu-clock without that */
    uint64_t frequency;    /* samples a second; default 999 */
    uint64_t period;       /* events between samples, instead of a frequency */
    uint64_t stack_bytes;  /* stack to copy per sample; 0 follows frame pointers instead */
    uint64_t buffer_bytes; /* the size of each CPU's ring buffer */
    uint64_t off_cpu;      /* if nonzero, also record each context switch, with its stack */
    uint64_t call_graph;   /* a PCONV_CALL_GRAPH_* constant, which overrides stack_bytes */
    uint64_t python;       /* if nonzero, also read CPython's frames, where BPF is allowed */
} pconv_sampling;

/* Starts recording, in any scope except PCONV_SCOPE_CPU. `sampling` may be NULL. */
PCONV_API pconv_error *pconv_recorder_open(const pconv_sampling *sampling, pconv_scope scope,
                                           int id, const char *path, pconv_recorder **recorder);
/* The same for running processes. */
PCONV_API pconv_error *pconv_recorder_attach(const pconv_sampling *sampling,
                                             const pconv_processes *processes, const char *path,
                                             pconv_recorder **recorder);
/*
 * Gives the file its final name now, so that the samples collected survive a crash or SIGKILL. An
 * existing file of that name is renamed to NAME.old. Does nothing for a pipe or a device.
 */
PCONV_API pconv_error *pconv_recorder_publish(pconv_recorder *recorder);
/*
 * Waits until a buffer is filling up, a signal arrives or the time is up, then moves the
 * buffered records to the file. Call it in a loop: records that overflow the buffers between calls
 * are lost, and pconv_recorder_lost counts them. After a failure, such as a full disk,
 * pconv_recorder_finish still saves the samples written so far.
 */
PCONV_API pconv_error *pconv_recorder_collect(pconv_recorder *recorder, int milliseconds);
/* Takes no more samples. Call it ahead of finishing, to let a JIT write its perf map in between. */
PCONV_API pconv_error *pconv_recorder_stop(pconv_recorder *recorder);
/*
 * Stops recording, completes the file and publishes it, even if there is no room for the last
 * samples. The file encloses the perf maps and jitdumps of its processes, and the binaries that lie
 * in containers or have been deleted. If there are no samples, a warning says why. Call it only
 * once.
 */
PCONV_API pconv_error *pconv_recorder_finish(pconv_recorder *recorder);
/* Removes the file unless it was published or finished. Accepts NULL. */
PCONV_API void pconv_recorder_free(pconv_recorder *recorder);

PCONV_API uint64_t pconv_recorder_samples(const pconv_recorder *recorder);
PCONV_API uint64_t pconv_recorder_lost(const pconv_recorder *recorder);
/* The warning with this index, or NULL past the last. Valid until the recorder is freed. */
PCONV_API const char *pconv_recorder_warning(const pconv_recorder *recorder, size_t index);

/* A recorded process that runs a language runtime. Later releases may add members. */
typedef struct pconv_recorded_runtime {
    int pid;
    const char *name;   /* "the JVM", ".NET", "Node", "Erlang", "Julia", "Ruby", "PHP", ... */
    const char *advice; /* how to make it name the code that it generates */
    int names_its_code; /* nonzero if it has a perf map or a jitdump */
    /* The paths of those. Each is NULL if there is none, or if it lies in a container. */
    const char *perf_map, *jitdump;
} pconv_recorded_runtime;

/*
 * Finds the next such process. Start with *position at 0. The result is NULL after the last one,
 * and is valid until the next call with this recorder.
 */
PCONV_API const pconv_recorded_runtime *pconv_recorder_next_runtime(pconv_recorder *recorder,
                                                                    size_t *position);
/* Nonzero if Python's frames were asked for, and the system allows reading them. */
PCONV_API int pconv_recorder_reads_python(const pconv_recorder *recorder);
/* Nonzero once the finished file encloses all that it should, so that the originals may go. */
PCONV_API int pconv_recorder_has_enclosed(const pconv_recorder *recorder);

#endif
