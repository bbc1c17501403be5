/*
 * Feeding a builder from one thread, a frame and a sample at a time. A reader that does so need not
 * seal the builder: addresses wait until it is finished, and mappings may come at any time before.
 */
#pragma once

#include "base/decimal.h"
#include "ingest/builder.h"
#include "model/samples.h"
#include "model/stack_limits.h"

#define DEEPEST_INLINING 1024

/* One step of an inline chain. Its strings are copied, and may be NULL. */
struct line_spec {
    const char *function, *system_name, *file;
    uint32_t number, start_line;
    bool is_mangled; /* perhaps; it is then demangled like a name from a symbol table */
    /* The file that defines the function. NULL if that is likely `file`, and "" if `file` is only
     * the line's and may be that of any inlined code. */
    const char *home;
    uint32_t column;
};

/* Where a frame's code lies, as far as the input says. */
struct place_spec {
    const char *module, *build_id; /* may be NULL */
    uint64_t address, offset;      /* as recorded */
    const struct mapping *extent;  /* the start, size and offset of its mapping; may be NULL */
    const char *anchor;            /* as in struct module */
    const char *reason;            /* why it has no name, if the input knows */
    const char *written;           /* as in struct location */
    enum frame_kind kind;
    bool is_return, is_inlined, is_inferred;
};

/* A frame that is never named again. The lines run from the innermost; without any it is unnamed.
 */
MUST_CHECK pconv_error *builder_add_named_frame(pconv_builder *builder,
                                                const struct place_spec *place,
                                                const struct line_spec *lines, size_t count,
                                                uint32_t *frame);

/* An address of a process, whose pid may be UNKNOWN, or of the kernel. */
MUST_CHECK pconv_error *builder_add_address(pconv_builder *builder, int32_t pid, enum side side,
                                            uint64_t address, bool is_return, uint32_t *frame);
/* An address that comes with its own mapping. */
MUST_CHECK pconv_error *builder_add_mapped_address(pconv_builder *builder,
                                                   const struct map_record *mapping,
                                                   uint64_t address, bool is_return,
                                                   uint32_t *frame);
/* A place in the file that has this build id. */
MUST_CHECK pconv_error *builder_add_file_offset(pconv_builder *builder, const struct build_id *id,
                                                uint64_t offset, bool is_return, uint32_t *frame);

/* Whether the options say what bare addresses of text are. If not, they stay the names that they
 * were written as. */
bool builder_can_place_addresses(const pconv_builder *builder);
/* Whether the options give new places to look for the symbols that an earlier conversion lacked. */
bool builder_has_more_symbols(const pconv_builder *builder);

MUST_CHECK pconv_error *builder_add_thread(pconv_builder *builder, struct task_ids ids,
                                           const char *comm, uint32_t labels, uint32_t *thread);

/* An event whose input has one number for a stack. --unit overrides `unit`, and a NULL name follows
 * from it. */
MUST_CHECK pconv_error *builder_add_text_event(pconv_builder *builder, const char *name,
                                               const char *unit, uint32_t *event);

/* A sample without a time, that counts once. */
static inline struct new_sample plain_sample(const frame_list *frames, uint32_t thread,
                                             uint32_t event, struct decimal weight)
{
    return (struct new_sample){frames->items,        (uint32_t)MIN(frames->count, UINT32_MAX),
                               .thread = thread,     .event = event,
                               .cpu = UNKNOWN,       .time = NO_TIME,
                               .count = 1,           .weight = weight.digits,
                               .scale = weight.scale};
}

/* It need not have its hash. Its frames are counted. */
MUST_CHECK pconv_error *builder_add_sample(pconv_builder *builder, struct new_sample sample);

static inline void frames_reverse(uint32_t *frames, size_t count)
{
    for (size_t i = 0; i < count / 2; i++) {
        uint32_t frame = frames[i];
        frames[i] = frames[count - 1 - i];
        frames[count - 1 - i] = frame;
    }
}

/* For builder.c: around sealing, the addresses that waited get their processes and then their
 * regions. */
MUST_CHECK pconv_error *builder_announce_processes(pconv_builder *builder);
MUST_CHECK pconv_error *builder_place_addresses(pconv_builder *builder);
