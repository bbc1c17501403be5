/*
 * All that a reader sees of the library. A reader takes its format apart, and tells the builder
 * what it finds in three steps:
 *
 *   a frame    is a function's name, or an address that is named once all inputs are read;
 *   a stack    is a list of frames of any kinds, leaf first;
 *   a sample   gives a weight to a stack, a thread and an event.
 *
 * Each of these, and each thread and event, is known by the number that the builder returns. Equal
 * things get equal numbers, and a number can be used any number of times until the reader returns.
 * Using a stack again costs the same at any depth. The builder copies all strings and arrays.
 *
 * The builder's functions are for one thread at a time. A large input can be read on all threads
 * as chunks, which take the same three steps. Only a raw recording needs the last section.
 */
#pragma once

#include "base/cursor.h"
#include "base/decimal.h"
#include "base/feedback.h"
#include "base/parallel.h"
#include "ingest/options.h"
#include "io/input.h"
#include "model/labels.h"
#include "model/stack_limits.h"
#include "process/history.h"
#include "process/origin.h"
#include "process/stack_walk.h"

#include <libconvert/plugin.h>

/* The job. */

const struct reading_options *builder_options(const pconv_builder *builder);

/* Takes warnings and progress. Report whatever is skipped to feedback_damage. */
struct feedback *builder_feedback(const pconv_builder *builder);

/* Whether the input is one side of --diff, so that a comparison which it holds itself is ignored.
 */
bool builder_is_compared(const pconv_builder *builder);

/* When the recording began, in nanoseconds since 1970 or 0, and how long it lasted. */
void builder_set_time_span(pconv_builder *builder, int64_t start, uint64_t duration);

/* For samples that the input says were lost before they were recorded. */
void builder_count_lost(pconv_builder *builder, uint64_t samples);

/* Keeps something that only this format's own emitter has a use for. The key starts with its name.
 */
MUST_CHECK pconv_error *builder_add_note(pconv_builder *builder, const char *key, const char *text);

/* Events: what is measured. */

struct event_spec {
    const char *name, *unit;
    bool is_cpu_time;
    int64_t period;                              /* between samples; 0 unless it is fixed */
    bool is_default, lacks_counts, is_bare_type; /* as in struct event */
    bool is_base;    /* the input holds a comparison, and this is its earlier side */
    bool may_repeat; /* the same name is the same event; otherwise a repeated name is numbered */

    /* For a format that gives its period a type of its own, as in struct event. */
    bool is_as_stated;
    const char *stated_period_type, *stated_period_unit;
    int64_t stated_period;
};

/* Events of different inputs are one if they have the same name and unit. */
MUST_CHECK pconv_error *builder_add_event(pconv_builder *builder, const struct event_spec *spec,
                                          uint32_t *event);

/*
 * An event of an input that has one bare number for each stack. The unit is a word such as "ms",
 * "bytes" or "count", which is also what NULL means, and --unit overrides it. The name may be NULL,
 * and then follows from the unit.
 */
MUST_CHECK pconv_error *builder_add_text_event(pconv_builder *builder, const char *name,
                                               const char *unit, uint32_t *event);

const char *builder_event_name(const pconv_builder *builder, uint32_t event);

/* For an input that knows its events by name and unit alone. */
static inline bool event_name_is_cpu_time(const char *name, const char *unit)
{
    return same_text(unit, "nanoseconds") &&
           (same_text(name, "cpu") || starts_with(name, "cpu-clock") ||
            starts_with(name, "task-clock"));
}

/* Threads: whose a sample is. */

struct label_spec {
    const char *key;
    const char *text; /* NULL for a number */
    int64_t number;
    const char *unit; /* of the number; may be NULL */
};

/* Adds a label to a set. The empty set is 0, and a key may have several values. */
MUST_CHECK pconv_error *builder_add_label(pconv_builder *builder, const struct label_spec *label,
                                          uint32_t *labels);

/* The ids may be UNKNOWN, and the thread's name, which Linux calls its comm, may be NULL. */
MUST_CHECK pconv_error *builder_add_thread(pconv_builder *builder, struct task_ids ids,
                                           const char *comm, uint32_t labels, uint32_t *thread);

/* Frames. */

#define DEEPEST_INLINING 1024
/* The name of the marker that stands for the missing root of a stack. */
#define TRUNCATION_MARK "[truncated]"

enum name_spelling {
    SPELLED_AS_SHOWN,
    SPELLED_BY_LINKER, /* it may be mangled, like a name from a symbol table */
    SPELLED_BY_JIT,    /* as in a perf map, perhaps with a tier, a file and a line */
};

/* A function, and the line in it where known. All but the function's name may be left zero. */
struct line_spec {
    const char *function, *system_name, *file;
    uint32_t number, start_line, column;
    enum name_spelling spelling;
    /*
     * The file that defines the function. NULL means that this is likely `file`, and "" means that
     * `file` is only the line's, which may belong to any inlined code.
     */
    const char *home;
    uint32_t start_column; /* tells apart anonymous functions that start on one line */
};

/* Where a frame's code lies, as far as the input says. All of it may be left zero. */
struct place_spec {
    const char *module, *build_id;
    uint64_t address, offset;     /* as recorded; the offset is in the module */
    uint64_t function_offset;     /* where an unnamed frame's function starts in the module, or 0 */
    const struct mapping *extent; /* the start, size and offset of its mapping */
    const char *anchor;           /* as in struct module */
    enum gap_reason reason;       /* why it has no name */
    const char *written;          /* as in struct location */
    enum frame_kind kind;
    bool is_return;               /* the address follows a call */
    bool is_inlined, is_inferred; /* as in struct location */
};

/*
 * A frame that the input names itself. With several lines, each is inlined into the next. Without
 * any, the frame stays unnamed.
 */
MUST_CHECK pconv_error *builder_add_named_frame(pconv_builder *builder,
                                                const struct place_spec *place,
                                                const struct line_spec *lines, size_t count,
                                                uint32_t *frame);

/* A frame that stands for no code, such as "[truncated]". */
MUST_CHECK pconv_error *builder_add_marker(pconv_builder *builder, const char *name,
                                           uint32_t *frame);

/* The same named frame at another line. One whose function has no line stays as it is. */
MUST_CHECK pconv_error *builder_move_to_line(pconv_builder *builder, uint32_t line,
                                             uint32_t *frame);

/* An address of the kernel, or of a process whose pid may be UNKNOWN. */
MUST_CHECK pconv_error *builder_add_address(pconv_builder *builder, int32_t pid, enum side side,
                                            uint64_t address, bool is_return, uint32_t *frame);

/* For an input that has its own copy of /proc/self/maps. Other lines in the text are passed over.
 */
MUST_CHECK pconv_error *builder_add_maps(pconv_builder *builder, struct text *maps);

/* An address that comes with its own mapping. */
MUST_CHECK pconv_error *builder_add_mapped_address(pconv_builder *builder,
                                                   const struct map_record *mapping,
                                                   uint64_t address, bool is_return,
                                                   uint32_t *frame);

/* A place in the file that has this build id. */
MUST_CHECK pconv_error *builder_add_file_offset(pconv_builder *builder, const struct build_id *id,
                                                uint64_t offset, bool is_return, uint32_t *frame);

/* Whether the options say what bare addresses are. If not, text keeps them as its names. */
bool builder_can_place_addresses(const pconv_builder *builder);
/* Whether the options give symbols that an earlier conversion may have lacked. */
bool builder_has_more_symbols(const pconv_builder *builder);
/* Whether they give a kallsyms. */
bool builder_has_kallsyms(const pconv_builder *builder);

/* Stacks and samples. */

/* The frames run leaf first, and may be none. */
MUST_CHECK pconv_error *builder_add_stack(pconv_builder *builder, const frame_list *frames,
                                          uint32_t *stack);

/*
 * A small tree can stand for very many frames, so their number is limited by the input's size.
 * builder_add_stack counts its own. This counts the steps of a walk that ended in no stack.
 */
MUST_CHECK pconv_error *builder_count_steps(pconv_builder *builder, size_t steps);

/*
 * Once they have their names, the stacks that follow lose the outermost function that matches
 * `drop` and not `keep`, with all that it calls. Both are in Go's syntax, and `keep` may be empty.
 * A pattern that cannot be used is a PCONV_ERROR_USAGE. This does not apply to chunks.
 */
MUST_CHECK pconv_error *builder_prune_stacks(pconv_builder *builder, const char *drop,
                                             const char *keep);

/* For a format that lists the root first. */
static inline void frames_reverse(uint32_t *frames, size_t count)
{
    for (size_t i = 0; i < count / 2; i++) {
        uint32_t frame = frames[i];
        frames[i] = frames[count - 1 - i];
        frames[count - 1 - i] = frame;
    }
}

struct sample_spec {
    uint32_t stack, thread, event;
    struct decimal weight; /* in the event's unit, of all the times that it was seen */
    int64_t count;         /* how many times that was */
    uint64_t time;         /* nanoseconds on any one clock, or NO_TIME */
    int32_t cpu;           /* or UNKNOWN */
};

/* A sample that was seen once, at no known time. */
static inline struct sample_spec plain_sample(uint32_t stack, uint32_t thread, uint32_t event,
                                              struct decimal weight)
{
    return (struct sample_spec){stack, thread, event, weight, 1, NO_TIME, UNKNOWN};
}

MUST_CHECK pconv_error *builder_add_sample(pconv_builder *builder, struct sample_spec sample);

/*
 * Chunks. The reader cuts its input into pieces of a fixed size, and fills a chunk for each, on
 * many threads at once. The chunks join the profile in their order, so the result is the same with
 * any number of threads.
 *
 * For each stack, call chunk_begin_stack, add its frames leaf first, and then call chunk_add_sample
 * for each event that it counts for. A thread may not call the builder, so it gives the text of a
 * frame or an event instead of its number. Each new text is then described to the builder in turn.
 */

struct chunk;

struct chunk_reader {
    size_t count;
    void *context;
    /* A lane is a number below builder_lanes, for the reader's own buffers. One thread has it. */
    pconv_error *(*read)(void *context, unsigned lane, size_t number, struct chunk *chunk);

    /*
     * These run for one chunk at a time and in order, so they may call the builder. The text lasts
     * only for the call.
     */
    pconv_error *(*describe_frame)(void *context, pconv_builder *builder, const char *text,
                                   bool is_leaf, uint32_t *frame);
    pconv_error *(*describe_event)(void *context, pconv_builder *builder, const char *text,
                                   uint32_t *event);
    pconv_error *(*after)(void *context, unsigned lane, size_t number); /* may be NULL */
};

/* Runs a reader's tasks on the builder's threads, of which one may be loading symbols. */
MUST_CHECK pconv_error *builder_run_tasks(pconv_builder *builder, struct parallel_job job);

unsigned builder_lanes(const pconv_builder *builder);
MUST_CHECK pconv_error *builder_read_chunks(pconv_builder *builder,
                                            const struct chunk_reader *reader);

/* When and where a stack was seen. */
struct occasion {
    uint64_t time; /* as in struct sample_spec */
    int32_t pid, tid, cpu;
    const char *comm; /* need not be terminated; NULL to take it from the history */
    size_t comm_length;
    uint64_t when; /* on the history's scale; only for addresses, and for a comm that is NULL */
};

MUST_CHECK pconv_error *chunk_begin_stack(struct chunk *chunk, const struct occasion *occasion);

MUST_CHECK pconv_error *chunk_add_frame(struct chunk *chunk, uint32_t frame);
MUST_CHECK pconv_error *chunk_add_text_frame(struct chunk *chunk, const char *text, size_t length);
/* Adds the outermost frames of the chunk's previous stack again. Its leaf must not be among them.
 */
MUST_CHECK pconv_error *chunk_repeat_callers(struct chunk *chunk, size_t count);

/* Gives a number for the event that has this text, which holds only for this chunk. */
MUST_CHECK pconv_error *chunk_find_event(struct chunk *chunk, const char *text, size_t length,
                                         uint32_t *event);

/* These two change the samples that follow for this stack. model/labels.h packs the labels. */
MUST_CHECK pconv_error *chunk_set_labels(struct chunk *chunk, const struct text *packed);
void chunk_set_time(struct chunk *chunk, uint64_t time);

MUST_CHECK pconv_error *chunk_add_sample(struct chunk *chunk, uint32_t event,
                                         struct decimal weight);

/*
 * Raw recordings, in which the meaning of an address changes as processes start and map files.
 * The reader describes the machine and reports its history, calls builder_end_history, and then
 * reads chunks of addresses.
 */

struct origin *builder_origin(pconv_builder *builder);

/* For mappings, forks and build ids, in any order. It is not to be used once it has ended. */
struct history *builder_history(pconv_builder *builder);
MUST_CHECK pconv_error *builder_rename(pconv_builder *builder, uint64_t when, struct task_ids task,
                                       const char *comm, bool by_exec);

/* Says where the input holds prec's copies of files. */
MUST_CHECK pconv_error *builder_note_enclosures(pconv_builder *builder, const pconv_input *input,
                                                uint64_t offset, uint64_t size, bool swap);

/* As history_map, but a jitdump that the mapping announces is read in the meantime. */
MUST_CHECK pconv_error *builder_map(pconv_builder *builder, const struct map_record *record);

/* Says that a sample is in the kernel, so that its symbols can be loaded in the meantime. */
void builder_expect_kernel(pconv_builder *builder);

/* How the stacks of an event were recorded. */
struct stack_method {
    bool follows_frame_pointers;
    uint64_t register_mask; /* the user's registers that each sample has, as perf numbers them */
    bool has_copy;          /* of the top of the stack */
    uint32_t copy_size;
};

MUST_CHECK pconv_error *builder_expect_stacks(pconv_builder *builder, uint32_t event,
                                              struct stack_method method);

MUST_CHECK pconv_error *builder_end_history(pconv_builder *builder);

/* Any thread may ask these two of a history that has ended. An unknown comm is "". */
bool builder_knows_process(const pconv_builder *builder, int32_t pid);
const char *builder_comm_at(const pconv_builder *builder, int32_t tid, uint64_t when);

/*
 * Adds 64-bit addresses in the host's byte order, aligned or not. The first `exact` of them are
 * instructions that were running, and the rest are return addresses.
 */
MUST_CHECK pconv_error *chunk_add_addresses(struct chunk *chunk, enum side side,
                                            const void *addresses, size_t count, size_t exact);

/*
 * A hint that the next stack may start with these addresses, in the process of the present one.
 * Their look-ups then wait less for memory. A wrong hint does no harm.
 */
#define FORESEEN_ADDRESSES 6
void chunk_foresee_addresses(struct chunk *chunk, const void *addresses);

/* A sample's copy of the user's registers, and of the top of the stack. */
struct user_state {
    uint64_t register_mask; /* 0 unless they are those of a 64-bit process */
    struct cursor registers, stack;
};

/*
 * Adds the user's frames by unwinding the copy. The leaf may be NULL. It is given for a precise
 * event, whose instruction lies a little before the one in the registers.
 */
MUST_CHECK pconv_error *chunk_add_unwound(struct chunk *chunk, const struct user_state *state,
                                          const uint64_t *leaf);

/*
 * For a sample that has both a copy and a chain of frame pointers, whose first address is the leaf.
 * Unwinds the copy as far as that goes, and adds the rest of the chain if the two meet.
 */
MUST_CHECK pconv_error *chunk_add_joined(struct chunk *chunk, const struct user_state *state,
                                         struct frame_chain chain);

/*
 * Adds the user's addresses from a walk along frame pointers. That walk misses a caller which only
 * the link register holds, so the caller is taken from the registers.
 */
MUST_CHECK pconv_error *chunk_add_linked(struct chunk *chunk, const struct user_state *state,
                                         const uint64_t *addresses, size_t count);

/*
 * An interpreter's frames, leaf first, that were read at the instant of a native stack. Call
 * chunk_expect_weaving, add the native frames, and then call chunk_weave. The texts are described
 * like those of chunk_add_text_frame, with builder_add_woven_frame, and so are marks such as
 * "[...]".
 */
struct interpreted_frame {
    const char *text;
    size_t length;
};

/* One call of the interpreter's loop. */
struct interpreter_call {
    size_t end;      /* it runs the frames from the end of the call before up to here */
    uint64_t anchor; /* an address within its native frame, or 0 */
};

struct interpreted_stack {
    const struct interpreted_frame *frames;
    const struct interpreter_call *calls;
    size_t call_count;
    bool is_whole; /* if not, the last frame is a mark */
    uint64_t loop_starts[2], loop_sizes[2];
};

void chunk_expect_weaving(struct chunk *chunk);
MUST_CHECK pconv_error *chunk_weave(struct chunk *chunk, const struct interpreted_stack *stack);
/* A line without a file is a mark. */
MUST_CHECK pconv_error *builder_add_woven_frame(pconv_builder *builder,
                                                const struct line_spec *line, uint32_t *frame);

/* Says that the stack is not whole, and why. */
MUST_CHECK pconv_error *chunk_truncate_stack(struct chunk *chunk, enum stack_ending ending);
