/* Keeps the folder of indexes within its limit. Several processes may do so at once. */
#include "base/sort.h"
#include "base/string_pool.h"
#include "base/wall_time.h"
#include "symbols/index/folder.h"

#include <dirent.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <unistd.h>

/* A temporary file this many seconds old was left by a process that was killed. */
#define ABANDONED_AFTER ((time_t)24 * 60 * 60)

struct listed_index {
    uint64_t last_used;
    uint64_t size;
    const char *name;
};

static pconv_error *trim(DIR *listing, uint64_t limit)
{
    SCOPED(arena_deinit) struct arena names = {0};
    AUTO_FREE VEC(struct listed_index) indexes = {0};
    uint64_t total = 0;
    for (const struct dirent *each; (each = readdir(listing));) {
        const char *name = each->d_name;
        bool is_temporary = fnmatch(".pconv-*.tmp", name, 0) == 0;
        struct stat status;
        if ((!is_temporary && !ends_with(name, INDEX_ENDING)) ||
            fstatat(dirfd(listing), name, &status, AT_SYMLINK_NOFOLLOW) != 0 ||
            !S_ISREG(status.st_mode) || status.st_uid != geteuid())
            continue;
        if (is_temporary) {
            if (time(NULL) - status.st_mtime > ABANDONED_AFTER)
                unlinkat(dirfd(listing), name, 0);
            continue;
        }
        /* A mark is tiny, but takes a whole block. */
        struct listed_index listed = {(uint64_t)nanoseconds_of(status.st_mtim),
                                      (uint64_t)MAX(status.st_size, status.st_blocks * 512),
                                      arena_copy(&names, name, strlen(name))};
        TRY_ALLOC(listed.name);
        TRY(vec_push(&indexes, listed));
        total += listed.size;
    }
    TRY(vec_sort_by_key(&indexes));
    for (size_t i = 0; i < indexes.count && total > limit; i++) {
        unlinkat(dirfd(listing), indexes.items[i].name, 0);
        total -= indexes.items[i].size;
    }
    return NULL;
}

void index_folder_trim(const struct index_folder *folder)
{
    DIR *listing = opendir(folder->path);
    if (!listing)
        return;
    pconv_error_free(trim(listing, folder->limit));
    closedir(listing);
}
