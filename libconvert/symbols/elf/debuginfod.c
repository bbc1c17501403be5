#include "symbols/elf/debuginfod.h"

#include "base/dynamic_library.h"
#include "io/file.h"

#include <elfutils/debuginfod.h>
#include <errno.h>
#include <time.h>
#include <unistd.h>

#define USUAL_PATIENCE 15

#define FUNCTIONS(X)      \
    X(debuginfod_begin)   \
    X(debuginfod_end)     \
    X(debuginfod_get_url) \
    X(debuginfod_find_executable) X(debuginfod_find_debuginfo) X(debuginfod_set_progressfn)

struct library {
    FUNCTIONS(DYNAMIC_MEMBER)
};

struct download {
    const struct library *call;
    int64_t patience, deadline; /* nanoseconds */
    long bytes;
    bool gave_up;
};

/* The callback has no argument to carry this, and runs on the thread that asked. */
static _Thread_local struct download *current;

/* A large file may take as long as it needs, while it keeps coming. */
static int watch(debuginfod_client *client, long done, long total)
{
    (void)total;
    /* Until a server sends the file, there is no URL, and `done` counts the rounds of waiting. */
    if (current->call->debuginfod_get_url(client) && done != current->bytes) {
        current->bytes = done;
        current->deadline = clock_now(CLOCK_MONOTONIC) + current->patience;
    }
    return current->gave_up = clock_now(CLOCK_MONOTONIC) > current->deadline;
}

/* The library has no call that tells where its cache is. This is the order in its manual. */
static void find_cache(struct text *path)
{
    const char *chosen = getenv(DEBUGINFOD_CACHE_PATH_ENV_VAR), *caches = getenv("XDG_CACHE_HOME"),
               *home = getenv("HOME") ? getenv("HOME") : "";
    if (chosen && *chosen) {
        text_add(path, chosen);
        return;
    }
    text_format(path, "%s/.debuginfod_client_cache", home);
    if (access(text_string(path), F_OK) == 0)
        return;
    path->size = 0;
    if (caches && *caches)
        text_format(path, "%s/debuginfod_client", caches);
    else
        text_format(path, "%s/.cache/debuginfod_client", home);
}

/*
 * An empty file in the cache means "not found" for ten minutes. The library also leaves one after a
 * download that broke off and, up to version 0.188, after one that was cancelled.
 */
static pconv_error *forget_miss(enum served what, const struct build_id *id)
{
    AUTO_FREE struct text path = {0};
    find_cache(&path);
    text_format(&path, "/%s/%s", build_id_text(id).hex,
                what == SERVED_BINARY ? "executable" : "debuginfo");
    struct stat status;
    if (lstat(text_string(&path), &status) == 0 && S_ISREG(status.st_mode) && !status.st_size)
        unlink(text_string(&path));
    return text_error(&path);
}

pconv_error *debuginfod_get(const struct locator *locator, enum served what,
                            const struct build_id *id, struct symbol_source *source,
                            struct elf_file **file)
{
    const struct symbol_options *options = locator->options;
    if (!options->debuginfod || !id->size || locator->store->server_is_silent)
        return NULL;
    static const char *const names[] = {FUNCTIONS(DYNAMIC_NAME)};
    struct library call;
    TRY(dynamic_load("libdebuginfod.so.1", names, COUNT_OF(names), &call));
    debuginfod_client *client = call.debuginfod_begin();
    TRY_ALLOC(client);
    unsigned seconds = options->debuginfod_timeout ? options->debuginfod_timeout : USUAL_PATIENCE;
    struct download download = {.call = &call,
                                .patience = nanoseconds_of((struct timespec){seconds})};
    download.deadline = clock_now(CLOCK_MONOTONIC) + download.patience;
    current = &download;
    call.debuginfod_set_progressfn(client, watch);
    AUTO_FREE char *path = NULL;
    AUTO_CLOSE int fd =
        (what == SERVED_BINARY ? call.debuginfod_find_executable : call.debuginfod_find_debuginfo)(
            client, id->bytes, (int)id->size, &path);
    current = NULL;
    bool broke_off = fd == -ENOENT && call.debuginfod_get_url(client);
    call.debuginfod_end(client);
    if (fd < 0 && (download.gave_up || broke_off))
        TRY(forget_miss(what, id));

    char cause[128];
    if (fd >= 0) {
        TRY(elf_file_adopt(path, &fd, file));
        if (*file && !build_id_equal(&(*file)->build_id, id))
            elf_file_close(file);
    } else if (download.gave_up) {
        locator->store->server_is_silent = true;
        source_refuse(
            source,
            "debuginfod sent nothing for %u s and is not asked again; --debuginfod-timeout sets the limit",
            seconds);
    } else if (broke_off) {
        source_refuse(source, "the download from debuginfod broke off; try again");
    } else if (fd == -ETIME) {
        source_refuse(
            source,
            "debuginfod was too slow for DEBUGINFOD_TIMEOUT or DEBUGINFOD_MAXTIME; set them to 0 for no limit");
    } else if (fd != -ENOENT) {
        source_refuse(source, "debuginfod failed: %s; check DEBUGINFOD_URLS",
                      strerror_r(-fd, cause, sizeof cause));
    }
    return NULL;
}
