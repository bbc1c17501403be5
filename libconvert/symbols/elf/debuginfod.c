#include "symbols/elf/debuginfod.h"

#include "base/dynamic.h"
#include "base/file.h"

#include <elfutils/debuginfod.h>
#include <errno.h>
#include <time.h>

#define USUAL_PATIENCE 15

#define FUNCTIONS(X)    \
    X(debuginfod_begin) \
    X(debuginfod_end)   \
    X(debuginfod_find_executable) X(debuginfod_find_debuginfo) X(debuginfod_set_progressfn)

struct library {
    FUNCTIONS(DYNAMIC_MEMBER)
};

struct download {
    int64_t patience, deadline; /* nanoseconds */
    long bytes;
    bool gave_up;
};

/* The callback has no argument to carry this, and runs on the thread that asked. */
static _Thread_local struct download *current;

/* A large file may take as long as it needs, while it keeps coming. */
static int watch(debuginfod_client *client, long done, long total)
{
    (void)client;
    if (total > 0 && done != current->bytes) {
        current->bytes = done;
        current->deadline = clock_now(CLOCK_MONOTONIC) + current->patience;
    }
    return current->gave_up = clock_now(CLOCK_MONOTONIC) > current->deadline;
}

pconv_error *debuginfod_get(const struct symbolizer *symbolizer, enum served what,
                            const struct build_id *id, struct symbol_source *source,
                            struct elf_file **file)
{
    const pconv_options *options = symbolizer->options;
    if (!options->debuginfod || !id->size || symbolizer->supplies->server_is_silent)
        return NULL;
    static const char *const names[] = {FUNCTIONS(DYNAMIC_NAME)};
    struct library call;
    TRY(dynamic_load("libdebuginfod.so.1", names, COUNT_OF(names), &call));
    debuginfod_client *client = call.debuginfod_begin();
    TRY_ALLOC(client);
    unsigned seconds = options->debuginfod_timeout ? options->debuginfod_timeout : USUAL_PATIENCE;
    struct download download = {.patience = nanoseconds_of((struct timespec){seconds})};
    download.deadline = clock_now(CLOCK_MONOTONIC) + download.patience;
    current = &download;
    call.debuginfod_set_progressfn(client, watch);
    AUTO_FREE char *path = NULL;
    AUTO_CLOSE int fd =
        (what == SERVED_BINARY ? call.debuginfod_find_executable : call.debuginfod_find_debuginfo)(
            client, id->bytes, (int)id->size, &path);
    current = NULL;
    call.debuginfod_end(client);

    char cause[128];
    if (fd >= 0) {
        TRY(elf_file_adopt(path, &fd, file));
        if (*file && !build_id_equal(&(*file)->build_id, id))
            elf_file_close(file);
    } else if (download.gave_up) {
        symbolizer->supplies->server_is_silent = true;
        source_refuse(
            source,
            "debuginfod sent nothing for %u s and is not asked again; --debuginfod-timeout sets the limit",
            seconds);
    } else if (fd != -ENOENT) {
        source_refuse(source, "debuginfod failed: %s; check DEBUGINFOD_URLS",
                      strerror_r(-fd, cause, sizeof cause));
    }
    return NULL;
}
