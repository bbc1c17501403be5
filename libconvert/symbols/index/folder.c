#include "symbols/index/folder.h"

#include "base/hash_index.h"
#include "base/pages.h"
#include "base/wall_time.h"
#include "io/file.h"
#include "io/output.h"
#include "io/size_limits.h"
#include "symbols/index/origins.h"

#include <dirent.h>
#include <elfutils/libdwfl.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/file.h>
#include <unistd.h>

#define MAGIC "pconvidx"
#define KNOWN_COPIES 8
/* After a failure to build or store an index, it is not tried again for this many seconds. */
#define PAUSE_AFTER_FAILURE ((time_t)24 * 60 * 60)
/* Marks are small, so the folder is measured only for about one in this many. */
#define MARKS_PER_TRIM 64

enum state {
    STATE_MARKED = 1,
    STATE_FAILED,
    STATE_BUILT,
};

/* The start of every file in the folder. Only a built index has a body after it. */
struct header {
    char magic[8];
    uint64_t state;
    uint64_t run; /* that wrote it */
    uint64_t release, key;
    uint64_t content; /* the hash of the files that it was built from */
    uint64_t size;
    uint64_t checksum; /* of all the above, and of the body */
    /*
     * The stamps of copies of those files that are known to have that content, which spares hashing
     * them again. They are updated in place. One that is damaged just matches nothing.
     */
    uint64_t known[KNOWN_COPIES];
};

/* One name in the folder, while it is being read or built. */
struct entry {
    const struct index_folder *folder;
    const struct index_request *request; /* NULL if any content will do */
    struct text path;
    int fd;
    struct stat status;
    struct header header;
};

static void entry_deinit(struct entry *entry)
{
    file_close(&entry->fd);
    free(entry->path.data);
}

void index_body_deinit(struct index_body *body)
{
    pages_free(body->bytes, body->size);
    *body = (struct index_body){0};
}

/* Changes with anything that could change an index: our sources, libdw, or the size of a word. */
static uint64_t this_release(void)
{
    static const char sources[] =
#include "source_checksum.inc"
        ;
    const char *libdw = dwfl_version(NULL);
    return XXH3_64bits_withSeed(sources, sizeof sources,
                                XXH3_64bits_withSeed(libdw, strlen(libdw), sizeof(void *)));
}

static uint64_t checksum_of(const struct header *header, const void *body)
{
    return XXH3_64bits_withSeed(body, header->size,
                                XXH3_64bits(header, offsetof(struct header, checksum)));
}

static struct header new_header(const struct entry *entry, enum state state)
{
    struct header header = {.state = state,
                            .run = entry->folder->run,
                            .release = this_release(),
                            .key = entry->request->key};
    memcpy(header.magic, MAGIC, sizeof header.magic);
    return header;
}

/* Others may be able to write to the folder, so only a file that is ours alone is believed. */
static bool open_entry(struct entry *entry)
{
    const int flags = O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY;
    if ((entry->fd = open(entry->path.data, O_RDWR | flags)) < 0 && errno != ENOENT)
        entry->fd = open(entry->path.data, O_RDONLY | flags);
    const struct stat *status = &entry->status;
    if (entry->fd < 0 || fstat(entry->fd, &entry->status) != 0 || !S_ISREG(status->st_mode) ||
        !file_is_ours_alone(status))
        return false;
    struct header *header = &entry->header;
    if (pread(entry->fd, header, sizeof *header, 0) != sizeof *header ||
        memcmp(header->magic, MAGIC, sizeof header->magic) != 0 ||
        header->release != this_release() || (entry->request && header->key != entry->request->key))
        *header = (struct header){0};
    return true;
}

static bool write_in_place(const struct entry *entry, const void *bytes, size_t size, size_t offset)
{
    return pwrite(entry->fd, bytes, size, (off_t)offset) == (ssize_t)size;
}

static pconv_error *check_content(const struct entry *entry, bool *is_same)
{
    const struct header *header = &entry->header;
    uint64_t stamp = origins_stamp(entry->request, header->content), content;
    size_t slot = stamp % KNOWN_COPIES;
    if ((*is_same = stamp && header->known[slot] == stamp))
        return NULL;
    TRY(origins_hash(entry->request, &content));
    *is_same = content == header->content;
    if (*is_same && stamp)
        write_in_place(entry, &stamp, sizeof stamp, offsetof(struct header, known[slot]));
    return NULL;
}

/* Leaves the body empty unless the entry is a sound index of the requested files. */
static pconv_error *read_body(const struct entry *entry, struct index_body *body)
{
    const struct header *header = &entry->header;
    bool is_current = header->state == STATE_BUILT &&
                      header->size == (uint64_t)entry->status.st_size - sizeof *header;
    if (is_current && entry->request)
        TRY(check_content(entry, &is_current));
    if (!is_current)
        return NULL;
    TRY(check_memory_limit(entry->path.data, "the index", header->size));
    SCOPED(index_body_deinit) struct index_body read = {pages_allocate(header->size), header->size};
    TRY_ALLOC(read.bytes);
    TRY(file_read_at(entry->fd, entry->path.data, sizeof *header, read.bytes, read.size));
    if (checksum_of(header, read.bytes) != header->checksum)
        return NULL;
    futimens(entry->fd, NULL); /* the time of modification says when it was last used */
    *body = read;
    read.bytes = NULL;
    return NULL;
}

static pconv_error *leave_mark(struct entry *entry)
{
    const int flags = O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC;
    if ((entry->fd = open(entry->path.data, flags, S_IRUSR | S_IWUSR)) < 0 && errno == ENOENT) {
        TRY(file_create_folders(entry->path.data, S_IRWXU));
        entry->fd = open(entry->path.data, flags, S_IRUSR | S_IWUSR);
    }
    struct header header = new_header(entry, STATE_MARKED);
    if (entry->fd >= 0 && !write_in_place(entry, &header, sizeof header, 0))
        unlink(entry->path.data);
    if (entry->fd >= 0 && header.key % MARKS_PER_TRIM == 0)
        index_folder_trim(entry->folder);
    return NULL;
}

static pconv_error *store(const struct entry *entry, struct output *output, struct header header,
                          const struct index_body *body)
{
    if (sizeof header + body->size > entry->folder->limit)
        return error_new(PCONV_ERROR_INPUT,
                         "the index takes %zu bytes, which is more than --cache-limit allows",
                         body->size);
    header.size = body->size;
    header.checksum = checksum_of(&header, body->bytes);
    TRY(output_write(output, &header, sizeof header));
    TRY(output_write(output, body->bytes, body->size));
    TRY(output_publish(output));
    index_folder_trim(entry->folder);
    return NULL;
}

/* The body is usable even if storing it fails. */
static pconv_error *build(const struct entry *entry, struct index_body *body)
{
    const struct index_request *request = entry->request;
    SCOPED(output_close) struct output output = {0};
    TRY(file_create_folders(entry->path.data, S_IRWXU));
    TRY(output_open_entry(&output, entry->path.data));

    struct header header = new_header(entry, STATE_BUILT);
    AUTO_FREE struct text built = {0};
    uint64_t content_afterwards;
    TRY(origins_hash(request, &header.content));
    TRY(request->build(request->context, &built));
    TRY(text_error(&built));
    uint64_t stamp = origins_stamp(request, header.content);
    TRY(origins_hash(request, &content_afterwards));
    if (content_afterwards != header.content)
        return error_new(PCONV_ERROR_INPUT, "the file changed while it was indexed");
    header.known[stamp % KNOWN_COPIES] = stamp;

    TRY_ALLOC(body->bytes = pages_allocate(built.size));
    memcpy(body->bytes, built.data, body->size = built.size);
    return store(entry, &output, header, body);
}

static bool is_due(const struct entry *entry)
{
    const struct header *header = &entry->header;
    if (header->state == STATE_FAILED)
        return imaxabs(time(NULL) - entry->status.st_mtime) > PAUSE_AFTER_FAILURE;
    return header->state != STATE_MARKED || header->run != entry->folder->run;
}

static pconv_error *get(struct entry *entry, struct index_body *body)
{
    const struct index_request *request = entry->request;
    text_format(&entry->path, "%s/%s-%016" PRIx64 ".%s" INDEX_ENDING, entry->folder->path,
                request->build_id.size ? build_id_text(&request->build_id).hex : "none",
                request->key ^ this_release(), request->kind);
    TRY(text_error(&entry->path));
    bool is_open = open_entry(entry);
    if (is_open)
        TRY(read_body(entry, body));
    if (body->bytes)
        return NULL;
    if (entry->folder->must_build)
        return build(entry, body);
    if (entry->fd < 0 && errno == ENOENT)
        return leave_mark(entry);
    /* While another process builds it, this one reads the files instead of waiting. */
    if (!is_open || !is_due(entry) || (flock(entry->fd, LOCK_EX | LOCK_NB) && errno == EWOULDBLOCK))
        return NULL;
    pconv_error *error = build(entry, body);
    struct header failed = new_header(entry, STATE_FAILED);
    if (error && entry->status.st_nlink == 1)
        write_in_place(entry, &failed, sizeof failed, 0);
    return error;
}

pconv_error *index_folder_get(const struct index_folder *folder,
                              const struct index_request *request, struct index_body *body)
{
    SCOPED(entry_deinit) struct entry entry = {folder, request, .fd = -1};
    pconv_error *error = get(&entry, body);
    if (folder->must_build)
        return error;
    pconv_error_free(error);
    return NULL;
}

static pconv_error *keep_if_larger(const struct index_folder *folder, const char *name,
                                   struct index_body *body)
{
    SCOPED(entry_deinit) struct entry entry = {folder, .fd = -1};
    struct index_body larger = {0};
    text_format(&entry.path, "%s/%s", folder->path, name);
    TRY(text_error(&entry.path));
    if (open_entry(&entry) && entry.header.size > body->size)
        TRY(read_body(&entry, &larger));
    if (larger.bytes) {
        index_body_deinit(body);
        *body = larger;
    }
    return NULL;
}

pconv_error *index_folder_find(const struct index_folder *folder, const char *kind,
                               const struct build_id *id, struct index_body *body)
{
    char start[sizeof(struct build_id_text) + 1], ending[64];
    snprintf(start, sizeof start, "%s-", build_id_text(id).hex);
    snprintf(ending, sizeof ending, ".%s" INDEX_ENDING, kind);
    DIR *listing = opendir(folder->path);
    if (!listing)
        return NULL;
    pconv_error *error = NULL;
    for (const struct dirent *each; !error && (each = readdir(listing));)
        if (starts_with(each->d_name, start) && ends_with(each->d_name, ending))
            error = keep_if_larger(folder, each->d_name, body);
    closedir(listing);
    return error;
}
