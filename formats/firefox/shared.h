/* The tables that all threads of a written profile share. */
#pragma once

#include "io/sink.h"
#include "views/captions.h"

/* The first ones follow enum frame_kind. */
enum {
    CATEGORY_WAITING = FRAME_MARKER + 1,
    CATEGORIES
};

struct shared_function {
    uint32_t name, file, library; /* the first two are strings; each but the first may be NO_ID */
    uint32_t start_line;
    bool is_script;
};

struct shared_frame {
    uint32_t function, line;
    uint32_t holder; /* the function that it is inlined into, or its own */
    uint32_t depth;  /* of inlining */
    uint32_t category;
};

struct shared_stack {
    uint32_t caller, frame;
};

/* A set of numbers, which are known by their places in it. */
typedef struct {
    uint32_t id;
} shared_id;

struct shared_tables {
    const struct profile *profile;
    struct captions captions; /* its pool holds all strings */
    TABLE(struct shared_function, library) functions;
    TABLE(struct shared_frame, category) frames;
    TABLE(struct shared_stack, frame) stacks;
    TABLE(shared_id, id) libraries, files; /* the profile's modules, and strings */
    uint32_t *frame_of_caption, *stack_of; /* plus one; 0 until asked for */
    VEC(uint32_t) last_frames, last_rows;  /* of the stack that was added last, from its root */
};

/* Call shared_tables_deinit whether or not this succeeds. */
MUST_CHECK pconv_error *shared_tables_init(struct shared_tables *tables, const pconv_profile *view);
void shared_tables_deinit(struct shared_tables *tables);

/* Sets *row to NO_ID for a stack without frames. A wait's leaf is of the category for waiting. */
MUST_CHECK pconv_error *shared_tables_add_stack(struct shared_tables *tables, uint32_t stack,
                                                bool is_wait, uint32_t *row);

/* shared_json.c. Writes the members "libs" and "shared", after what is in the text. */
MUST_CHECK pconv_error *shared_tables_write(struct shared_tables *tables, struct text *text,
                                            pconv_sink *sink);
