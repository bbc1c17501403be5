/*
 * The model that every reader fills and every emitter reads. All of it is interned and known by
 * index; a uint32_t that is called a name, a path or a unit is an index into `strings`.
 *
 *     moment -> sample -> stack -> frame -> location -> line -> function
 *                      -> thread                     -> mapping -> module
 *                      -> event
 *
 * Frames are numbered as threads happen to meet them, so no output may depend on their order.
 * Everything else is numbered the same way on every run.
 */
#pragma once

#include "base/arena.h"
#include "base/string_pool.h"
#include "base/table.h"

/* A pid, tid or CPU that the input does not give. */
#define UNKNOWN (-1)
#define NO_TIME UINT64_MAX

enum frame_kind {
    FRAME_NATIVE,
    FRAME_KERNEL,
    FRAME_JIT,
    FRAME_INTERPRETER,
    FRAME_MARKER, /* stands for no code */
};

struct module {
    uint32_t path;
    uint32_t build_id;    /* in hex */
    uint32_t anchor;      /* the kernel symbol that offsets count from */
    uint32_t source;      /* the kind of symbols that named it, such as "dwarf" */
    uint32_t symbol_file; /* where they were */
    uint32_t reason;      /* why names are missing, and what to do */
    uint32_t verified;    /* the symbols are shown to be of the code that ran */
    uint32_t kind;        /* enum frame_kind */

    uint64_t named, unnamed; /* frames, over all samples; set by profile_tally */
};

/* A stretch of a module that was mapped, by any number of processes. */
struct mapping {
    uint64_t offset, size;
    uint32_t module;

    uint64_t start; /* where the first of them had it */
};

struct function {
    uint32_t name;
    uint32_t system_name; /* as the linker knows it; may be empty */
    uint32_t file;
    uint32_t start_line;
};

struct line {
    uint32_t function;
    uint32_t number;
    uint32_t discriminator;
    uint32_t caller; /* the line that this one's function is inlined at, or NO_ID */
};

struct location {
    uint64_t offset;  /* in the module, as looked up; the address if there is no mapping */
    uint32_t mapping; /* or NO_ID */
    uint32_t line;    /* the innermost; NO_ID when unnamed */
    uint32_t kind;    /* enum frame_kind */

    uint64_t uses; /* over all samples; set by profile_tally */
};

struct frame {
    uint64_t address; /* as recorded */
    uint32_t location;
    bool is_return; /* so the location is one byte back */
};

struct stack {
    const uint32_t *frames; /* leaf first */
    uint32_t depth;
};

struct thread {
    int32_t pid, tid;
    uint32_t comm;
};

struct event {
    uint32_t name;
    uint32_t unit; /* of the weights */

    bool is_cpu_time;
    int64_t period;         /* between samples, where that is fixed; else 0 */
    int64_t count, weight;  /* of its samples */
    uint64_t weight_extent; /* bounds the size of any sum of its weights */
};

/* All occurrences of one stack in one thread for one event. */
struct sample {
    uint32_t stack, thread, event;

    int64_t count, weight;
};

/* One occurrence. */
struct moment {
    uint64_t time;
    int64_t weight;
    uint32_t sample;
    int32_t cpu;
};

struct profile {
    struct string_pool strings;
    TABLE(struct module) modules;
    TABLE(struct mapping) mappings;
    TABLE(struct function) functions;
    TABLE(struct line) lines;
    TABLE(struct location) locations;
    VEC(struct frame) frames;
    TABLE(struct stack) stacks;
    struct arena stack_frames;
    TABLE(struct thread) threads;
    TABLE(struct event) events;
    TABLE(struct sample) samples;

    bool keeps_timeline;
    VEC(struct moment) timeline;

    int64_t start_time; /* nanoseconds since 1970, or 0 */
    int64_t duration;   /* nanoseconds */
    uint64_t samples_read, samples_lost, samples_truncated;
};

/* A zeroed profile is empty. */
void profile_deinit(struct profile *profile);

MUST_CHECK pconv_error *profile_add_module(struct profile *, const struct module *, uint32_t *id);
MUST_CHECK pconv_error *profile_add_mapping(struct profile *, const struct mapping *, uint32_t *id);
MUST_CHECK pconv_error *profile_add_function(struct profile *, const struct function *,
                                             uint32_t *id);
MUST_CHECK pconv_error *profile_add_line(struct profile *, const struct line *, uint32_t *id);
MUST_CHECK pconv_error *profile_add_location(struct profile *, const struct location *,
                                             uint32_t *id);
MUST_CHECK pconv_error *profile_add_thread(struct profile *, const struct thread *, uint32_t *id);
MUST_CHECK pconv_error *profile_add_event(struct profile *, const struct event *, uint32_t *id);

static inline const char *profile_text(const struct profile *profile, uint32_t string)
{
    return pool_text(&profile->strings, string);
}

static inline const struct location *profile_location_of(const struct profile *profile,
                                                         uint32_t frame)
{
    return &profile->locations.items[profile->frames.items[frame].location];
}

/* NULL for an address outside every mapping. */
static inline const struct module *profile_module_of(const struct profile *profile,
                                                     const struct location *location)
{
    if (location->mapping == NO_ID)
        return NULL;
    return &profile->modules.items[profile->mappings.items[location->mapping].module];
}

/* The innermost line; NULL for an unnamed location. */
static inline const struct line *profile_first_line(const struct profile *profile,
                                                    const struct location *location)
{
    return location->line == NO_ID ? NULL : &profile->lines.items[location->line];
}

/* NULL after the function that holds the code. */
static inline const struct line *profile_next_line(const struct profile *profile,
                                                   const struct line *line)
{
    return line->caller == NO_ID ? NULL : &profile->lines.items[line->caller];
}

const char *frame_kind_name(enum frame_kind kind);
