/* Which function a PLT stub leads to, among the files that an input has frames in. */
#pragma once

#include "symbolize/chains/recorded_code.h"

#include <pthread.h>

struct export;

/* Zeroed, with its code and its lock set, it is ready. The first thread that asks fills it. */
struct exports {
    const struct recorded_code *code;
    pthread_mutex_t lock;
    VEC(struct export) list; /* by the hashes of the names */
    bool is_filled;
};

/* Of a symbol's name without its version, or of a stub's without "@plt". */
static inline uint64_t export_hash(const char *name)
{
    return XXH3_64bits(name, strcspn(name, "@"));
}

/* Sets *is_found if just one of the files in the frame's process has a function of that name. */
MUST_CHECK pconv_error *exports_find(struct exports *exports, const struct symbol *stub,
                                     const struct raw_frame *in_process, struct code_place *place,
                                     bool *is_found);

static inline void exports_deinit(struct exports *exports)
{
    free(exports->list.items);
}
