/* The names under which frames are shown, for formats that merge frames by name. */
#pragma once

#include "views/view.h"

struct caption {
    uint32_t text;   /* in the captions' own pool, printable */
    uint32_t module; /* the module's file name, in the same pool; 0 if there is none */
    uint32_t line;   /* NO_ID for a frame without a name */
    uint16_t kind;   /* enum frame_kind */
    bool is_inlined;
};

struct caption_style {
    bool folded; /* for collapsed text, where ';' separates frames and names stay as they came */
    bool with_lines;
    bool relative_lines; /* count lines from the function's start, so two builds agree */
    bool has_files;      /* the format tells frames apart by their files, so names need not */
};

static inline struct caption_style caption_style_of(const pconv_profile *view, bool folded)
{
    return (struct caption_style){.folded = folded,
                                  .with_lines = view->options->lines,
                                  .relative_lines = view->comparison != NULL};
}

/* A process is named after its main thread, or else after its first thread that has a name. */
struct process_namer {
    int32_t pid;
    uint32_t thread;
};

typedef TABLE(struct process_namer, pid) process_namers;

MUST_CHECK pconv_error *process_namers_fill(process_namers *namers, const struct profile *profile);

struct captions {
    struct string_pool texts;
    VEC(struct caption) list;
    uint32_t *starts; /* location n has list[starts[n]] to list[starts[n + 1]], leaf first */
    struct caption_style style;
    process_namers namers; /* filled on first use */
};

/* Call captions_deinit whether or not this succeeds. */
MUST_CHECK pconv_error *captions_init(struct captions *captions, const struct profile *profile,
                                      struct caption_style style);
void captions_deinit(struct captions *captions);

typedef VEC(uint32_t) caption_ids;

/* Sets `ids` to the captions of a stack, root first, as indexes into the captions' list. */
MUST_CHECK pconv_error *captions_of_stack(const struct captions *captions,
                                          const struct profile *profile, uint32_t stack,
                                          caption_ids *ids);

/* Makes any other text printable in the same way as the captions, and interns it. */
MUST_CHECK pconv_error *captions_intern(struct captions *captions, const char *raw, uint32_t *id);
/* The caption of a thread under this grouping; 0 if it has none. */
MUST_CHECK pconv_error *captions_intern_thread(struct captions *captions,
                                               const struct profile *profile,
                                               const struct thread *thread, enum grouping grouping,
                                               uint32_t *id);

/* Whether the caption is that of unnamed code, which has the module's name in it already. */
static inline bool caption_tells_module(const char *caption, const char *module)
{
    return *caption == '[' && starts_with(caption + 1, module);
}

#define UNKNOWN_CAPTION "[unknown]"
