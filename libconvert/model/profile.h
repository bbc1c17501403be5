/*
 * The model that every reader fills and every emitter reads. All of it is interned and known by
 * index; a uint32_t that is called a name, a path or a unit is an index into `strings`.
 *
 *     moment -> sample -> stack -> frame -> location -> line -> function
 *                      -> thread -> labels           -> mapping -> module
 *                      -> event
 *
 * Frames are numbered as threads happen to meet them, so no output may depend on their order.
 * Everything else is numbered the same way on every run.
 */
#pragma once

#include "base/arena.h"
#include "base/string_pool.h"
#include "base/table.h"
#include "model/symbol_status.h"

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
    uint32_t identity; /* the path, or only the file's name if there is a build id */
    uint32_t build_id; /* in hex */
    uint32_t kind;     /* enum frame_kind */

    /* The rest comes from the first input that has the module, or that has symbols for it. */
    uint32_t path;
    uint32_t anchor; /* the kernel symbol that offsets count from */
    enum symbol_kind source;
    uint32_t symbol_file;   /* where the symbols were */
    enum gap_reason reason; /* why names are missing */
    uint32_t detail;        /* for a reason that has one */
    uint32_t verified;      /* the symbols are shown to be of the code that ran */

    uint64_t named, unnamed; /* frames, over all samples; set by profile_tally */
    bool is_ambiguous;       /* some of the unnamed ones list the functions that they may be */
};

/* A range of a module that was mapped, by any number of processes. */
struct mapping {
    uint64_t offset;
    uint32_t module;
    uint64_t size;
    uint64_t start; /* its address in the first of those processes */

    uint16_t elf_type; /* 0 unless the file was found */
    uint64_t segment_offset, segment_address;
};

/* A function's code from one source file. A macro can give one function lines in several. */
struct function {
    uint32_t name;
    uint32_t system_name; /* as the linker knows it; may be empty */
    uint32_t file;        /* that its lines are in */
    uint32_t start_line;  /* in that file; 0 if it is not known, or the function starts elsewhere */
    uint32_t start_column; /* of an anonymous function that shares its first line; else 0 */
    /* The file that defines it. A reader leaves 0 if `file` is likely that, and gives NO_ID if
     * `file` says nothing about it. In a finished profile it is 0 where it is not known. */
    uint32_t home;

    /* profile_identify_functions sets the rest. Both names are unique in the profile. */
    uint32_t label;       /* for outputs that show a name alone: "work (a.c)", "f (pkg/a.py)" */
    uint32_t unique_name; /* for those that have the file beside it: "work (a.c)", "f" */
    uint32_t short_file;  /* the file that the label shows, if the label needs no module */
};

struct line {
    uint32_t function;
    uint32_t number;
    uint32_t discriminator;
    uint32_t caller; /* the line that this one's function is inlined at, or NO_ID */
    uint32_t column; /* 0 unless the input gives it */
};

/* The machine code of one function, or of one part or version of it. */
struct routine {
    uint64_t offset; /* of its start, as a location's offset counts */
    uint32_t module;
    uint32_t version; /* tells apart what a JIT has put at one address */
    uint64_t size;    /* UINT64_MAX if only the start is known */
    /* Where the symbolizer found it. The map is NULL for one that came with the input. */
    struct code_map *map;
    uint32_t part;
    uint64_t offset_in_part;
};

struct location {
    uint64_t offset;  /* in the module, as looked up; the address if there is no mapping */
    uint32_t module;  /* NO_ID if there is no mapping; profile_add_location sets it */
    uint32_t line;    /* the innermost; NO_ID when unnamed */
    uint32_t written; /* the text that collapsed input had for it, where that is not its name */
    uint16_t kind;    /* enum frame_kind */
    bool is_inlined;  /* even its outermost function is inlined, into the next frame */
    /* A caller that the recording skipped, recovered from the call instruction. Where in the
     * function it was is not known, so it lies at the function's start and has no line number. */
    bool is_inferred;

    uint32_t mapping; /* or NO_ID */
    uint32_t routine; /* its number plus one, or 0; named code has one only if the job shows code */
    uint64_t uses;    /* over all samples; set by profile_tally */
    uint64_t weight;  /* the absolute weight of the shown samples that end here; likewise */
};

struct frame {
    uint64_t address; /* as recorded */
    uint32_t location;
    bool is_return; /* so the location is one byte back */
};

struct known_frame {
    uint64_t address;
    uint32_t location, is_return;
    uint32_t frame;
};

typedef VEC(uint32_t) frame_list;

struct stack {
    const uint32_t *frames; /* leaf first */
    uint32_t depth;
    uint32_t first_sample; /* a shortcut, valid only if that sample exists and has this stack */
};

/* A set of labels is known by its first, and 0 is the empty set. Label n is labels.items[n - 1]. */
struct label {
    int64_t number;
    uint32_t key;
    uint32_t text;   /* NO_ID for a number */
    uint32_t unit;   /* of a number */
    uint32_t next;   /* the rest of the set, or 0 */
    bool is_pointer; /* the number is an address in the kernel */
};

/* The thread that a sample was taken in, together with the sample's labels. */
struct thread {
    int32_t pid, tid;
    uint32_t comm;
    uint32_t labels;
};

/* The most decimals that a weight keeps. */
#define LARGEST_SCALE 9
#define MOST_EVENTS 4096

/* A sampling period as an input stated it. Its type may differ from that of every event. */
struct stated_period {
    uint32_t type, unit;
    int64_t value;
};

struct event {
    uint32_t name;
    uint32_t unit; /* of the weights */
    int32_t run;   /* in a comparison, negative for the base; else 0 */

    bool is_cpu_time;
    bool is_default;   /* its input names it as the one to show */
    bool lacks_counts; /* its input has only weights, so `count` counts the input's entries */
    bool is_bare_type; /* in a pprof it is one sample type, with no count beside it */
    bool is_as_stated; /* all inputs state its period, so a pprof keeps that and its name */
    unsigned scale;    /* its weights are multiplied by ten to this power */
    int64_t period;    /* between samples, where that is fixed; else 0 */
    struct stated_period stated_period;
    int64_t count, weight;                /* of its samples */
    uint64_t count_extent, weight_extent; /* sums of absolute values, to detect overflow */

    /* profile_add_event sets these. */
    uint32_t counted;  /* its name without the modifiers that do not change what is counted */
    size_t last_input; /* the last input that had it */
    bool has_twin;     /* one input has another event with this `counted`, so neither is merged */
};

/* All occurrences of one stack in one thread for one event. */
struct sample {
    uint32_t stack, thread, event;

    int64_t count, weight;
};

/* One occurrence. */
struct moment {
    uint64_t time;
    int64_t count, weight;
    uint32_t sample;
    int32_t cpu;
};

/* Something that an input says about itself, which only the emitter of its format understands. */
struct note {
    uint32_t key, text;

    size_t inputs, last_input; /* how many have it, and the last of those */
};

struct profile {
    struct string_pool strings;
    TABLE(struct module, kind) modules;
    TABLE(struct mapping, module) mappings;
    TABLE(struct function, short_file) functions;
    TABLE(struct line, column) lines;
    TABLE(struct location, is_inferred) locations;
    TABLE(struct routine, version) routines;
    VEC(struct frame) frames;
    TABLE(struct known_frame, is_return) known_frames; /* an index of the frames that came named */
    TABLE(struct stack, frames) stacks; /* samples.c finds them by what `frames` points to */
    struct arena stack_frames;
    TABLE(struct label, is_pointer) labels;
    TABLE(struct thread, labels) threads;
    TABLE(struct event, run) events;
    TABLE(struct sample, event) samples;

    size_t inputs;         /* how many inputs have been started */
    bool has_woven_frames; /* an interpreter's frames stand between the native ones that ran them */
    bool keeps_timeline;
    VEC(struct moment) timeline;

    int64_t start_time;   /* nanoseconds since 1970, or 0 */
    int64_t duration;     /* nanoseconds */
    uint64_t start_clock; /* the start on the samples' clock, or NO_TIME; of the last input */
    size_t time_spans;    /* how many inputs gave a start or a duration */
    TABLE(struct note, text) notes;

    uint64_t frames_dropped; /* addresses that came after the zero that ends a stack */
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
/* The same for many, which is faster. */
MUST_CHECK pconv_error *profile_add_locations(struct profile *, struct location *, size_t count,
                                              uint32_t *ids);
/* Equal frames get one number. The address is kept only if the profile keeps a timeline. */
MUST_CHECK pconv_error *profile_add_frame(struct profile *, struct frame, uint32_t *id);
/* The same in two steps, for a caller that chooses the number. The first may give NO_ID. */
uint32_t profile_find_frame(const struct profile *, struct frame);
MUST_CHECK pconv_error *profile_add_frame_as(struct profile *, struct frame, uint32_t id);
/* Stores a frame without interning it. The caller must also set any numbers that it skips. */
MUST_CHECK pconv_error *profile_set_frame(struct profile *, uint32_t id, struct frame);
/* Adds a frame that has a name and stands for no code. */
MUST_CHECK pconv_error *profile_add_marker(struct profile *, const char *name, uint32_t *id);
MUST_CHECK pconv_error *profile_add_thread(struct profile *, const struct thread *, uint32_t *id);
MUST_CHECK pconv_error *profile_check_event_count(size_t count);
MUST_CHECK pconv_error *profile_add_event(struct profile *, const struct event *, uint32_t *id);

/* Updates `merged` so that its traits hold for the samples of both events. */
void event_merge_traits(struct event *merged, const struct event *event);

/* As in pprof, the earliest start is kept and the durations add up. A start of 0 is unknown. */
void profile_add_time_span(struct profile *profile, int64_t start, uint64_t start_clock,
                           uint64_t duration);

static inline const char *profile_text(const struct profile *profile, uint32_t string)
{
    return pool_text(&profile->strings, string);
}

static inline const struct location *profile_location_of(const struct profile *profile,
                                                         uint32_t frame)
{
    return &profile->locations.items[profile->frames.items[frame].location];
}

/* For a loop over the samples. It starts loading the stacks that come soon after this one's. */
PREFETCHER void profile_prefetch_after(const struct profile *profile, size_t sample)
{
    const size_t ahead = 8;
    if (sample + 2 * ahead >= profile->samples.count)
        return;
    const struct sample *samples = &profile->samples.items[sample];
    const struct stack *soon = &profile->stacks.items[samples[ahead].stack];
    __builtin_prefetch(&profile->stacks.items[samples[2 * ahead].stack]);
    __builtin_prefetch(soon->frames);
    __builtin_prefetch(soon->frames + soon->depth / 2);
    __builtin_prefetch(soon->frames + soon->depth);
}

/* NULL for an address outside every mapping. */
static inline const struct module *profile_module_of(const struct profile *profile,
                                                     const struct location *location)
{
    return location->module == NO_ID ? NULL : &profile->modules.items[location->module];
}

/* NULL if it is not known. A kernel's location may have been moved out of its routine, to hide it.
 */
static inline const struct routine *profile_routine_of(const struct profile *profile,
                                                       const struct location *location)
{
    const struct routine *routine =
        location->routine ? &profile->routines.items[location->routine - 1] : NULL;
    return routine && location->offset >= routine->offset &&
                   location->offset - routine->offset < routine->size
               ? routine
               : NULL;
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

/* The line of the function that holds the code; NULL for an unnamed location. */
static inline const struct line *profile_outer_line(const struct profile *profile,
                                                    const struct location *location)
{
    const struct line *line = profile_first_line(profile, location);
    while (line && line->caller != NO_ID)
        line = profile_next_line(profile, line);
    return line;
}

static inline const char *profile_line_name(const struct profile *profile, const struct line *line)
{
    return profile_text(profile, profile->functions.items[line->function].name);
}

/* The file and the line to show with a frame: its own with `by_line`, and else its function's. */
static inline uint32_t function_shown_file(const struct function *function, bool by_line)
{
    return function->home && !by_line ? function->home : function->file;
}

static inline uint32_t line_shown_number(const struct line *line, const struct function *function,
                                         bool by_line)
{
    if (!by_line && function->start_line)
        return function->start_line;
    return function_shown_file(function, by_line) == function->file ? line->number : 0;
}

/* NULL for the empty set. */
static inline const struct label *profile_label(const struct profile *profile, uint32_t labels)
{
    return labels ? &profile->labels.items[labels - 1] : NULL;
}

static inline int64_t power_of_ten(unsigned exponent)
{
    int64_t power = 1;
    while (exponent--)
        power *= 10;
    return power;
}

/* The number of samples. For an input with only weights, in the unit "count", it is the weight. */
static inline int64_t event_samples(const struct profile *profile, const struct event *event,
                                    int64_t count, int64_t weight)
{
    bool weighs_samples =
        event->lacks_counts && same_text(profile_text(profile, event->unit), "count");
    return weighs_samples ? weight / power_of_ten(event->scale) : count;
}

/* Whether the name lists the functions that a frame may be, as "[ambiguous: a | b]" does. */
static inline bool name_is_ambiguous(const char *function)
{
    return starts_with(function, "[ambiguous");
}

const char *frame_kind_name(enum frame_kind kind);
/* The kind of a name that pconv makes up, such as "[truncated]"; else FRAME_NATIVE. */
enum frame_kind frame_kind_of_name(const char *function);
/* FRAME_NATIVE for a name that is unknown. */
enum frame_kind frame_kind_named(const char *name);
