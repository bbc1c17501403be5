/*
 * Building a profile from samples that the caller has. A program such as an eBPF agent makes its
 * own builder; the reader of a plug-in (plugin.h) is given one.
 *
 * A builder may be used by one thread at a time. Mappings and samples may be added in any order,
 * because addresses are named only when the builder finishes, using the mappings and JIT code known
 * by then. For the same reason, you need a new builder when a process calls exec or a pid is
 * reused. Strings and arrays are copied. A call that fails with PCONV_ERROR_USAGE leaves the
 * builder unchanged.
 *
 * Each struct here starts with `size`, so that later releases can add members. Set it to the
 * struct's sizeof, and zero the members that you do not use.
 */
#ifndef LIBCONVERT_BUILDER_H
#define LIBCONVERT_BUILDER_H

#include <libconvert/profile.h>

typedef struct pconv_builder pconv_builder;

/*
 * Makes a builder for samples taken on this machine, as it is running now. The options and the
 * cache are borrowed until the profile is freed, and may be NULL. The options "no-jit" and
 * "no-native" leave JIT code and ELF files unnamed. Options that ask for further inputs or outputs
 * ("diff", "split-by", "report", "pack") are refused.
 */
PCONV_API pconv_error *pconv_builder_new(const pconv_options *options, pconv_cache *cache,
                                         pconv_builder **builder);
/*
 * Names the addresses and returns the profile. Frees the builder, even on failure. A plug-in's
 * reader must not call this or pconv_builder_free, since it does not own its builder.
 */
PCONV_API pconv_error *pconv_builder_finish(pconv_builder *builder, pconv_profile **profile);
/* Discards a builder without making a profile. Accepts NULL. */
PCONV_API void pconv_builder_free(pconv_builder *builder);

/*
 * Sets the event for the samples that are added after this call. A sample's `value` of 1 stands for
 * `period` units. The event "cpu" in "nanoseconds" means CPU time. Without this call, values are
 * plain counts of samples.
 */
PCONV_API pconv_error *pconv_builder_set_event(pconv_builder *builder, const char *name,
                                               const char *unit, int64_t period);
/* Sets when the capture began, in nanoseconds since 1970, and how many nanoseconds it lasted. */
PCONV_API void pconv_builder_set_capture(pconv_builder *builder, int64_t start, int64_t duration);

/*
 * Reads a process's current mappings from /proc. The process may exit before the builder finishes.
 */
PCONV_API pconv_error *pconv_builder_read_process(pconv_builder *builder, int pid);
/*
 * Adds an executable mapping, which replaces any that it overlaps. A pid of -1 stands for every
 * process that has no mappings of its own. The path is absolute, or empty for anonymous memory. The
 * build id is in hex, or NULL. Without a build id, a program's own builder trusts the file at the
 * path. A reader's builder does not, because its input may come from another machine.
 */
PCONV_API pconv_error *pconv_builder_add_mapping(pconv_builder *builder, int pid, uint64_t start,
                                                 uint64_t limit, uint64_t offset, const char *path,
                                                 const char *build_id);

/*
 * There are two ways to give a sample its stack. You can add frames, make a stack of their numbers,
 * and put the stack's number in the sample; this works for names, addresses and any mix of the two.
 * Or you can put arrays of addresses in the sample itself, as BPF delivers them.
 */
typedef struct pconv_raw_frame {
    size_t size;
    const char *kind; /* as in pconv_answer; NULL for "native" */

    /* For a frame whose name you know. All but `function` may be left zero. */
    const char *function, *file, *module;
    uint32_t line, start_line;
    bool is_inlined; /* into its caller, the next frame of the stack */

    /*
     * For a frame whose `function` is NULL: an address to be named. It is an address in the process
     * `pid`, or in the kernel if `kind` is "kernel".
     */
    int32_t pid; /* or -1 */
    uint64_t address;
    bool is_return; /* a return address, as all of a stack's addresses are but the leaf */
} pconv_raw_frame;

/* Equal frames get the same number. A number is valid only in the builder that gave it. */
PCONV_API pconv_error *pconv_builder_add_frame(pconv_builder *builder, const pconv_raw_frame *frame,
                                               uint32_t *number);
/*
 * Makes a stack of frame numbers, leaf first. Equal stacks get the same number, which is never 0.
 * Adding a sample by its stack's number takes the same time at any depth.
 */
PCONV_API pconv_error *pconv_builder_add_stack(pconv_builder *builder, const uint32_t *frames,
                                               size_t depth, uint32_t *number);

/* An interpreted function. The entries of a sample's `interpreter` array refer to it by `id`. */
typedef struct pconv_interpreter_symbol {
    size_t size;
    uint32_t id, start_line;
    const char *module; /* may be NULL; otherwise the function is named MODULE::NAME */
    const char *name, *file;
    const char *kind; /* as in pconv_answer; NULL for "interpreter" */
} pconv_interpreter_symbol;

/* A later symbol with the same id replaces an earlier one. */
PCONV_API pconv_error *pconv_builder_add_interpreter_symbol(pconv_builder *builder,
                                                            const pconv_interpreter_symbol *symbol);

/* An entry of a sample's `interpreter` array. */
#define PCONV_INTERPRETER_FRAME(id, line) ((uint64_t)(line) << 32 | (uint32_t)(id))

/*
 * Each array is leaf first. In `kernel` and `user`, every address but the first is a return
 * address, and a zero ends the stack, so BPF's padding can stay. The profile's stack has the kernel
 * frames at the leaf, then the interpreter frames, then the user frames.
 */
typedef struct pconv_raw_sample {
    size_t size;
    int32_t pid, tid; /* or -1 */
    bool has_cpu;
    int32_t cpu;
    const char *comm; /* the thread's name; may be NULL */
    const uint64_t *kernel, *interpreter, *user;
    size_t kernel_depth, interpreter_depth, user_depth;
    int64_t value;  /* how often the stack was seen; with 0, nothing is added */
    int64_t weight; /* the total, in the event's unit; 0 means `value` times the period */
    uint64_t time;  /* nanoseconds on any one clock; 0 or PCONV_NO_TIME if unknown */
    const pconv_label *labels;
    size_t label_count;
    uint32_t stack; /* from pconv_builder_add_stack, instead of the three arrays; or 0 */
} pconv_raw_sample;

PCONV_API pconv_error *pconv_builder_add_sample(pconv_builder *builder,
                                                const pconv_raw_sample *sample);

/*
 * Reports that samples were lost or could not be read. The message becomes a warning in the report.
 * Under the option "strict" it is returned as an error instead.
 */
PCONV_API pconv_error *pconv_builder_note_damage(pconv_builder *builder, const char *message);

#endif
