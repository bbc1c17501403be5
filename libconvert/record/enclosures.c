#include "record/enclosures.h"

#include "io/file.h"

#include <unistd.h>

#define STEP (256 << 10)

pconv_error *enclosures_add(struct enclosures *enclosures, struct enclosure enclosure, int *fd)
{
    enclosure.fd = *fd;
    TRY(vec_push(&enclosures->queue, enclosure));
    *fd = -1;
    return NULL;
}

static pconv_error *write_at(const struct enclosures *enclosures, uint64_t offset,
                             const void *bytes, size_t size)
{
    if (lseek(enclosures->spool, (off_t)offset, SEEK_SET) < 0)
        return error_from_errno("%s: cannot write", SPOOL_NAME);
    return file_write(enclosures->spool, SPOOL_NAME, bytes, size);
}

static uint64_t head_offset(const struct enclosures *enclosures)
{
    return MAX(enclosures->size, strlen(ENCLOSURES_TAG));
}

static uint64_t content_offset(const struct enclosures *enclosures, const struct enclosure *file)
{
    return head_offset(enclosures) + sizeof(struct enclosure_head) + strlen(file->path);
}

/* A JIT's file may well grow meanwhile. */
static bool has_changed(const struct enclosure *file)
{
    if (file->role == ENCLOSED_JITDUMP || file->role == ENCLOSED_PERF_MAP)
        return false;
    pconv_error *change = file_check_unchanged(file->fd, file->path, (uint64_t)file->status.st_size,
                                               nanoseconds_of(file->status.st_mtim));
    pconv_error_free(change);
    return change != NULL;
}

static pconv_error *finish_file(struct enclosures *enclosures, struct enclosure *file)
{
    struct enclosure_head head = {.packed_size = enclosures->packed,
                                  .size = enclosures->copied,
                                  .modified = nanoseconds_of(file->status.st_mtim),
                                  .inode = file->status.st_ino,
                                  .role = file->role,
                                  .pid = (uint32_t)file->pid,
                                  .path_size = (uint32_t)strlen(file->path),
                                  .build_id_size = file->id.size};
    if (file->role == ENCLOSED_BINARY)
        head.generation = file->generation;
    memcpy(head.build_id, file->id.bytes, BUILD_ID_MAX);
    if (!has_changed(file)) {
        TRY(write_at(enclosures, head_offset(enclosures), &head, sizeof head));
        TRY(file_write(enclosures->spool, SPOOL_NAME, file->path, head.path_size));
        enclosures->size = content_offset(enclosures, file) + enclosures->packed;
    }
    file_close(&file->fd);
    enclosures->copied = enclosures->packed = 0;
    enclosures->next++;
    return NULL;
}

static pconv_error *copy_step(struct enclosures *enclosures, uint8_t *buffer, struct text *packed)
{
    struct enclosure *file = &enclosures->queue.items[enclosures->next];
    size_t got, wanted = (size_t)MIN(STEP, (uint64_t)file->status.st_size - enclosures->copied);
    TRY(file_read_some(file->fd, file->path, enclosures->copied, buffer, wanted, &got));
    bool is_last = got < STEP;
    packed->size = 0;
    TRY(packer_add(&enclosures->packer, buffer, got, is_last ? ZSTD_e_end : ZSTD_e_continue,
                   packed));
    TRY(write_at(enclosures, content_offset(enclosures, file) + enclosures->packed, packed->data,
                 packed->size));
    enclosures->copied += got;
    enclosures->packed += packed->size;
    return is_last ? finish_file(enclosures, file) : NULL;
}

static pconv_error *copy_steps(struct enclosures *enclosures, uint64_t budget)
{
    if (!enclosures->has_spool) {
        TRY(file_create_spool(&enclosures->spool));
        enclosures->has_spool = true;
        TRY(write_at(enclosures, 0, ENCLOSURES_TAG, strlen(ENCLOSURES_TAG)));
    }
    AUTO_FREE uint8_t *buffer = malloc(STEP);
    AUTO_FREE struct text packed = {0};
    TRY_ALLOC(buffer);
    for (; budget >= STEP && enclosures_are_waiting(enclosures); budget -= STEP)
        TRY(copy_step(enclosures, buffer, &packed));
    return NULL;
}

pconv_error *enclosures_copy(struct enclosures *enclosures, uint64_t budget)
{
    pconv_error *error = enclosures_are_waiting(enclosures) ? copy_steps(enclosures, budget) : NULL;
    if (error) {
        /* The file that failed is given up, so that the others can follow. */
        file_close(&enclosures->queue.items[enclosures->next++].fd);
        enclosures->copied = enclosures->packed = 0;
        ZSTD_freeCCtx(enclosures->packer);
        enclosures->packer = NULL;
    }
    return error;
}

void enclosures_deinit(struct enclosures *enclosures)
{
    VEC_EACH (file, &enclosures->queue)
        file_close(&file->fd);
    free(enclosures->queue.items);
    ZSTD_freeCCtx(enclosures->packer);
    if (enclosures->has_spool)
        file_close(&enclosures->spool);
}
