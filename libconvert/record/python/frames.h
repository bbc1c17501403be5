/* Turns the pieces that the BPF program sends into the part of an annex that names the frames. */
#pragma once

#include "base/cursor.h"
#include "base/text.h"
#include "record/python/build.h"
#include "record/python/scopes.h"

/* The pieces that have come through one CPU's buffer, and wait for their sample. */
struct waiting_stack {
    int tid;                  /* 0 if there are none */
    struct python_piece head; /* of the last one */
    struct text frames;
};

void waiting_stack_add(struct waiting_stack *waiting, int tid, struct cursor piece);

/* A zeroed one is ready. */
struct python_namer {
    struct text name, file, entry;
    struct python_scopes scopes;
};

struct python_sample {
    int pid;
    const struct waiting_stack *stack; /* NULL if nothing was read */
    struct loop_code loop;
};

/* Appends at most `room` bytes. */
MUST_CHECK pconv_error *python_frames_add(struct python_namer *namer, struct python_sample sample,
                                          size_t room, struct text *annex);

static inline void python_namer_deinit(struct python_namer *namer)
{
    free(namer->name.data);
    free(namer->file.data);
    free(namer->entry.data);
    python_scopes_deinit(&namer->scopes);
}
