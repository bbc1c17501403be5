/*
 * Building a profile from a program's own samples, as an eBPF agent has them.
 *
 * A builder belongs to one thread at a time. Its calls may come in any order: addresses are named
 * when it finishes, by the mappings and the JIT code that there are by then. So a process that
 * calls exec, or a pid that is used again, needs a new builder. Strings and arrays are copied.
 * After PCONV_ERROR_USAGE the builder is as it was before the call.
 *
 * The structs here start with their own size. Set it to sizeof, and zero what you do not use, so
 * that later releases can add members.
 */
#ifndef LIBCONVERT_BUILDER_H
#define LIBCONVERT_BUILDER_H

#include <libconvert/profile.h>

typedef struct pconv_builder pconv_builder;

/*
 * For samples of this machine as it runs now. The options and the cache are borrowed until the
 * profile is freed, and may be NULL. "no-jit" and "no-native" switch those kinds of naming off.
 * Options that name further inputs or outputs ("diff", "split-by", "report", "pack") are refused.
 */
PCONV_API pconv_error *pconv_builder_new(const pconv_options *options, pconv_cache *cache,
                                         pconv_builder **builder);
/* Frees the builder, whether or not it succeeds. A reader does not call this or the next. */
PCONV_API pconv_error *pconv_builder_finish(pconv_builder *builder, pconv_profile **profile);
/* Gives a builder up. Accepts NULL. */
PCONV_API void pconv_builder_free(pconv_builder *builder);

/*
 * What the samples from here on measure: each of their values stands for `period` units.
 * "cpu" in "nanoseconds" is CPU time. Without this call, a value is a number of samples.
 */
PCONV_API pconv_error *pconv_builder_set_event(pconv_builder *builder, const char *name,
                                               const char *unit, int64_t period);
/* When the capture began, in nanoseconds since 1970, and how long it lasted. */
PCONV_API void pconv_builder_set_capture(pconv_builder *builder, int64_t start, int64_t duration);

/* Takes the mappings that a process has now from /proc. It may end before the builder finishes. */
PCONV_API pconv_error *pconv_builder_read_process(pconv_builder *builder, int pid);
/*
 * An executable mapping, which replaces what it overlaps. A pid of -1 stands for every process that
 * has no mappings of its own. The path is absolute, or empty for anonymous memory. The build id is
 * in hex. If it is NULL the file at the path is trusted, though not for a reader, whose input may
 * come from another machine.
 */
PCONV_API pconv_error *pconv_builder_add_mapping(pconv_builder *builder, int pid, uint64_t start,
                                                 uint64_t limit, uint64_t offset, const char *path,
                                                 const char *build_id);

typedef struct pconv_interpreter_symbol {
    size_t size;
    uint32_t id, start_line;
    const char *module; /* may be NULL; the function is called MODULE::NAME */
    const char *name, *file;
    const char *kind; /* as in pconv_answer; NULL for "interpreter" */
} pconv_interpreter_symbol;

/* A later symbol with the same id replaces an earlier one. */
PCONV_API pconv_error *pconv_builder_add_interpreter_symbol(pconv_builder *builder,
                                                            const pconv_interpreter_symbol *symbol);

#define PCONV_INTERPRETER_FRAME(id, line) ((uint64_t)(line) << 32 | (uint32_t)(id))

/*
 * Each stack runs leaf first, and all but its first address are return addresses. A zero ends a
 * kernel or a user stack, as BPF pads them. In the profile the kernel's frames come first, then the
 * interpreter's, then the user's.
 */
typedef struct pconv_raw_sample {
    size_t size;
    int32_t pid, tid; /* or -1 */
    bool has_cpu;
    int32_t cpu;
    const char *comm; /* may be NULL */
    const uint64_t *kernel, *interpreter, *user;
    size_t kernel_depth, interpreter_depth, user_depth;
    int64_t value;  /* how often the stack was seen; with 0, nothing is added */
    int64_t weight; /* of all those times, in the event's unit; 0 for the value times the period */
    uint64_t time;  /* nanoseconds on any one clock; 0 or PCONV_NO_TIME if unknown */
    const pconv_label *labels;
    size_t label_count;
} pconv_raw_sample;

PCONV_API pconv_error *pconv_builder_add_sample(pconv_builder *builder,
                                                const pconv_raw_sample *sample);

/*
 * Says that samples were lost or could not be read. It becomes a warning in the report, or under
 * the option "strict" an error, which is returned.
 */
PCONV_API pconv_error *pconv_builder_note_damage(pconv_builder *builder, const char *message);

#endif
