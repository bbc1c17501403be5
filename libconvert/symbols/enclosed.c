#include "symbols/enclosed.h"

#include "base/cursor.h"
#include "io/compression.h"
#include "io/file.h"
#include "io/size_limits.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>

#define STEP (256 << 10)
/* A binary can be nearly all zeros. */
#define MOST_EXPANSION 5000

static struct enclosure_head take_head(struct cursor bytes)
{
    struct enclosure_head head = {.packed_size = cursor_u64(&bytes)};
    head.size = cursor_u64(&bytes);
    head.modified = (int64_t)cursor_u64(&bytes);
    head.inode = cursor_u64(&bytes);
    head.role = cursor_u32(&bytes);
    head.pid = cursor_u32(&bytes);
    head.path_size = cursor_u32(&bytes);
    head.build_id_size = cursor_u32(&bytes);
    memcpy(head.build_id, bytes.at, sizeof head.build_id);
    return head;
}

/* Moves the section's start past the file, or leaves it if the file does not fit in the section. */
static pconv_error *read_file(struct enclosing_section *section, struct enclosed *enclosed)
{
    uint8_t bytes[sizeof(struct enclosure_head)];
    if (section->size < sizeof bytes)
        return NULL;
    TRY(file_read_at(section->fd, section->name, section->offset, bytes, sizeof bytes));
    struct enclosure_head head = take_head(cursor_over(bytes, sizeof bytes, section->swap));
    uint64_t before = sizeof bytes + head.path_size;
    if (head.path_size > PATH_MAX || head.build_id_size > BUILD_ID_MAX || before > section->size ||
        head.packed_size > section->size - before)
        return NULL;
    TRY(vec_push(&enclosed->files,
                 (struct enclosed_file){head, .offset = section->offset + before, .fd = -1}));
    struct enclosed_file *file = vec_last(&enclosed->files);
    TRY_ALLOC(file->path = calloc(head.path_size + 1, 1));
    TRY(file_read_at(section->fd, section->name, section->offset + sizeof bytes, file->path,
                     head.path_size));
    struct text name = {0};
    text_format(&name, "%s:%s", section->name, file->path);
    file->name = name.data;
    section->offset += before + head.packed_size;
    section->size -= before + head.packed_size;
    return text_error(&name);
}

pconv_error *enclosed_read(struct enclosing_section section, struct feedback *feedback,
                           struct enclosed **read)
{
    char tag[sizeof ENCLOSURES_TAG - 1] = {0};
    TRY(file_read_at(section.fd, section.name, section.offset, tag, MIN(sizeof tag, section.size)));
    if (memcmp(tag, ENCLOSURES_TAG, sizeof tag) != 0)
        return NULL;
    struct enclosed *enclosed = *read = malloc(sizeof *enclosed);
    TRY_ALLOC(enclosed);
    *enclosed =
        (struct enclosed){fcntl(section.fd, F_DUPFD_CLOEXEC, 0), .lock = PTHREAD_MUTEX_INITIALIZER};
    if (enclosed->fd < 0)
        return error_from_errno("%s: cannot open", section.name);
    section.offset += sizeof tag;
    section.size -= sizeof tag;
    for (uint64_t before = 0; section.size && section.size != before;) {
        before = section.size;
        TRY(read_file(&section, enclosed));
    }
    return section.size ? feedback_damage(feedback,
                                          "%s: the list of the files that it encloses is damaged, "
                                          "so some frames may have no names",
                                          section.name)
                        : NULL;
}

struct enclosed_file *enclosed_by_build_id(const struct enclosed *enclosed,
                                           enum enclosure_role role, const struct build_id *id)
{
    for (size_t i = 0; enclosed && i < enclosed->files.count; i++) {
        struct enclosed_file *file = &enclosed->files.items[i];
        struct build_id own = build_id_from(file->head.build_id, file->head.build_id_size);
        if (file->head.role == role && build_id_equal(&own, id))
            return file;
    }
    return NULL;
}

struct enclosed_file *enclosed_by_inode(const struct enclosed *enclosed, uint64_t inode,
                                        uint32_t generation, const char *path)
{
    for (size_t i = 0; enclosed && i < enclosed->files.count; i++) {
        struct enclosed_file *file = &enclosed->files.items[i];
        /* The kernel adds " (deleted)" to the path of such a file. */
        if (file->head.role == ENCLOSED_BINARY && file->head.inode == inode &&
            (file->head.generation == generation || !file->head.generation || !generation) &&
            starts_with(file->path, path))
            return file;
    }
    return NULL;
}

struct enclosed_file *enclosed_by_pid(const struct enclosed *enclosed, enum enclosure_role role,
                                      int32_t pid)
{
    for (size_t i = 0; enclosed && i < enclosed->files.count; i++) {
        struct enclosed_file *file = &enclosed->files.items[i];
        if (file->head.role == role && file->head.pid == (uint32_t)pid)
            return file;
    }
    return NULL;
}

struct unpacking {
    const struct enclosed_file *file;
    struct decompressor *decompressor;
    int spool;
    uint64_t size;
};

static void unpacking_deinit(struct unpacking *unpacking)
{
    decompressor_destroy(unpacking->decompressor);
    file_close(&unpacking->spool);
}

static pconv_error *deliver(void *context, const uint8_t *bytes, size_t size)
{
    struct unpacking *unpacking = context;
    unpacking->size += size;
    TRY(check_expansion_limit(unpacking->file->name, unpacking->file->head.packed_size,
                              unpacking->size, MOST_EXPANSION, "record again"));
    return file_write(unpacking->spool, SPOOL_NAME, bytes, size);
}

static pconv_error *unpack(const struct enclosed *enclosed, struct enclosed_file *file)
{
    SCOPED(unpacking_deinit) struct unpacking unpacking = {file, .spool = -1};
    AUTO_FREE uint8_t *buffer = malloc(STEP);
    TRY_ALLOC(buffer);
    TRY(decompressor_create(COMPRESSION_ZSTD, &unpacking.decompressor));
    TRY(file_create_spool(&unpacking.spool));
    for (uint64_t done = 0; done < file->head.packed_size; done += STEP) {
        size_t size = (size_t)MIN(STEP, file->head.packed_size - done);
        TRY(file_read_at(enclosed->fd, file->name, file->offset + done, buffer, size));
        TRY(decompressor_feed(unpacking.decompressor, buffer, size, deliver, &unpacking));
    }
    if (decompressor_fault(unpacking.decompressor) ||
        !decompressor_is_whole(unpacking.decompressor) || unpacking.size != file->head.size)
        return error_new(PCONV_ERROR_INPUT, "%s: the enclosed copy is damaged", file->name);
    /* A perf map's age is evidence of whose it is. */
    const int64_t second = 1000000000;
    struct timespec modified = {file->head.modified / second, file->head.modified % second};
    futimens(unpacking.spool, (struct timespec[]){modified, modified});
    file->fd = unpacking.spool;
    unpacking.spool = -1;
    return NULL;
}

pconv_error *enclosed_open(struct enclosed *enclosed, struct enclosed_file *file, int *fd)
{
    pthread_mutex_lock(&enclosed->lock);
    pconv_error *error = file->fd < 0 ? unpack(enclosed, file) : NULL;
    if (!error && (*fd = fcntl(file->fd, F_DUPFD_CLOEXEC, 0)) < 0)
        error = error_from_errno("%s: cannot open", file->name);
    /* A JIT's file is seldom opened twice, and a recording may have thousands. */
    if (file->head.role == ENCLOSED_JITDUMP || file->head.role == ENCLOSED_PERF_MAP)
        file_close(&file->fd);
    pthread_mutex_unlock(&enclosed->lock);
    return error;
}

void enclosed_destroy(struct enclosed *enclosed)
{
    if (!enclosed)
        return;
    VEC_EACH (file, &enclosed->files) {
        free(file->path);
        free(file->name);
        file_close(&file->fd);
    }
    free(enclosed->files.items);
    file_close(&enclosed->fd);
    free(enclosed);
}
