#include "symbols/index/origins.h"

#include "base/hash_index.h"
#include "base/wall_time.h"
#include "io/file.h"

#define STEP ((size_t)256 << 10)

uint64_t origins_shape(const struct index_request *request)
{
    uint64_t hash = 0;
    for (size_t i = 0; i < MOST_INDEXED_FILES; i++) {
        const struct elf_file *file = request->files[i];
        int64_t size = file ? file->status.st_size : -1;
        hash = XXH3_64bits_withSeed(&size, sizeof size, hash);
        if (file)
            VEC_EACH (section, &file->sections)
                hash = XXH3_64bits_withSeed(&section->header, sizeof section->header, hash);
    }
    return hash;
}

pconv_error *origins_hash(const struct index_request *request, uint64_t *content)
{
    AUTO_FREE char *buffer = malloc(STEP);
    TRY_ALLOC(buffer);
    *content = 0;
    for (size_t i = 0; i < MOST_INDEXED_FILES; i++) {
        const struct elf_file *file = request->files[i];
        size_t got = STEP;
        for (uint64_t offset = 0; file && got == STEP; offset += got) {
            TRY(file_read_some(file->fd, file->path, offset, buffer, STEP, &got));
            *content = XXH3_64bits_withSeed(buffer, got, *content);
        }
    }
    return NULL;
}

/* A second write within one tick of the file system's clock would leave the times as they are. */
static bool has_settled(const struct stat *status)
{
    const int64_t tick = status->st_ctim.tv_nsec ? 20000000 : 2000000000;
    return nanoseconds_of(status->st_ctim) < clock_now(CLOCK_REALTIME) - tick;
}

uint64_t origins_stamp(const struct index_request *request, uint64_t content)
{
    uint64_t stamp = content | 1;
    for (size_t i = 0; i < MOST_INDEXED_FILES; i++) {
        if (!request->files[i])
            continue;
        /* A file without a name is a temporary copy, whose inode will soon be another's. */
        const struct stat *status = &request->files[i]->status;
        if (!status->st_nlink || !has_settled(status))
            return 0;
        int64_t facts[] = {(int64_t)status->st_dev, (int64_t)status->st_ino, status->st_size,
                           nanoseconds_of(status->st_mtim), nanoseconds_of(status->st_ctim)};
        stamp = XXH3_64bits_withSeed(facts, sizeof facts, stamp);
    }
    return stamp;
}
