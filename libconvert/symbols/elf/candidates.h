/* Lists of paths at which a file may be. */
#pragma once

#include "base/build_id.h"
#include "base/text.h"
#include "symbols/options.h"

#define SYSTEM_DEBUG_FOLDER "/usr/lib/debug"

/* Where a candidate path comes from. That decides whether a wrong file there deserves a warning. */
enum place {
    PLACE_RECORDED, /* the path that was mapped, on this machine */
    PLACE_GIVEN,    /* under a folder that the user named */
    PLACE_RUNNING,  /* reached through the pid, which may be another process's by now */
    PLACE_LINKED,   /* named by .gnu_debuglink */
    PLACE_GUESSED,  /* of use only if the build id matches */
    PLACE_BUNDLED,  /* packed for this recording */
};

struct candidate {
    char *path;
    enum place place;
};

/* A zeroed list is empty. Check `failed` once, after proposing. */
struct candidates {
    VEC(struct candidate) list;
    bool failed;
};

void candidates_deinit(struct candidates *candidates);

PRINTF_LIKE(3, 4)
void propose(struct candidates *candidates, enum place place, const char *format, ...);
void propose_perf_cache(struct candidates *candidates, const struct build_id *id, const char *item);
void propose_by_build_id(struct candidates *candidates, const struct symbol_options *options,
                         const struct build_id *id, const char *suffix);
/* Under each --debug-dir, the whole path and the file's name alone. */
void propose_in_debug_dirs(struct candidates *candidates, const struct symbol_options *options,
                           enum place place, const char *path, const char *suffix);

/* Appends the path of an item ("elf", "kallsyms", ...) in perf's build-id cache. */
void locate_in_perf_cache(struct text *path, const struct build_id *id, const char *item);
