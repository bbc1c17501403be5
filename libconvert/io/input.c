#include "io/input.h"

#include "io/compression.h"
#include "io/file.h"
#include "io/size_limits.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <libgen.h>
#include <unistd.h>

#define MAGIC_SIZE 4
#define COPY_SIZE (256 << 10)
/*
 * The highest compression ratio that is accepted. A long profile of a tight loop reaches a third of
 * it, and the best that gzip can do is about twice as much.
 */
#define MOST_EXPANSION 500

struct spooling {
    pconv_input *input;
    struct feedback *feedback;
    int source;
    pconv_read_fn *callback; /* instead of the descriptor, or NULL */
    void *context;
    uint64_t source_size; /* 0 when unknown */
    uint64_t consumed;
    struct decompressor *decompressor;
    uint8_t *buffer;
};

static void spooling_deinit(struct spooling *spooling)
{
    file_close(&spooling->source);
    decompressor_destroy(spooling->decompressor);
    free(spooling->buffer);
}

static pconv_error *append_to_spool(void *context, const uint8_t *bytes, size_t size)
{
    pconv_input *input = context;
    input->size += size;
    return file_write(input->fd, SPOOL_NAME, bytes, size);
}

static pconv_error *append_unpacked(void *context, const uint8_t *bytes, size_t size)
{
    const struct spooling *spooling = context;
    pconv_input *input = spooling->input;
    input->packed_size = spooling->consumed;
    TRY(check_expansion_limit(input->name, spooling->consumed, input->size + size, MOST_EXPANSION,
                              "if you trust it, decompress it first"));
    return append_to_spool(input, bytes, size);
}

/* Reads at least enough bytes to recognize a compression, unless the input ends first. */
static pconv_error *read_piece(struct spooling *spooling, size_t *size)
{
    for (*size = 0; *size < MAGIC_SIZE;) {
        TRY(feedback_progress(spooling->feedback, "receiving", spooling->consumed,
                              spooling->source_size));
        size_t got = 0;
        if (spooling->callback)
            TRY(spooling->callback(spooling->context, spooling->buffer + *size, COPY_SIZE - *size,
                                   &got));
        ssize_t count = spooling->callback
                            ? (ssize_t)MIN(got, COPY_SIZE - *size)
                            : read(spooling->source, spooling->buffer + *size, COPY_SIZE - *size);
        if (count == 0)
            break;
        if (count > 0)
            *size += (size_t)count;
        else if (errno != EINTR)
            return error_from_errno("%s: cannot read", spooling->input->name);
    }
    spooling->consumed += *size;
    return NULL;
}

static pconv_error *spool_compressed(struct spooling *spooling, size_t size)
{
    pconv_input *input = spooling->input;
    while (size) {
        TRY(decompressor_feed(spooling->decompressor, spooling->buffer, size, append_unpacked,
                              spooling));
        const char *fault = decompressor_fault(spooling->decompressor);
        if (fault)
            return feedback_damage(spooling->feedback,
                                   "%s: the compressed data is damaged before byte %" PRIu64
                                   " (%s); the rest is lost",
                                   input->name, spooling->consumed, fault);
        TRY(read_piece(spooling, &size));
    }
    if (decompressor_is_whole(spooling->decompressor))
        return NULL;
    return feedback_damage(spooling->feedback,
                           "%s: the compressed data is cut short at byte %" PRIu64, input->name,
                           spooling->consumed);
}

static pconv_error *spool(pconv_input *input, pconv_read_fn *callback, void *context,
                          struct feedback *feedback)
{
    SCOPED(spooling_deinit)
    struct spooling spooling = {
        .input = input,
        .feedback = feedback,
        .source = input->fd,
        .callback = callback,
        .context = context,
        .source_size = input->size,
        .buffer = malloc(COPY_SIZE),
    };
    input->fd = -1;
    input->size = 0;
    TRY_ALLOC(spooling.buffer);
    TRY(file_create_spool(&input->fd));
    size_t size;
    TRY(read_piece(&spooling, &size));
    enum compression compression = compression_detect(spooling.buffer, size);
    if (compression != COMPRESSION_NONE) {
        TRY(decompressor_create(compression, &spooling.decompressor));
        return spool_compressed(&spooling, size);
    }
    while (size) {
        TRY(append_to_spool(input, spooling.buffer, size));
        TRY(read_piece(&spooling, &size));
    }
    return NULL;
}

/* A directory stands for its file "data", where `perf record --threads` keeps the header. */
static pconv_error *locate(pconv_input *input, const char *path)
{
    struct stat status;
    bool is_directory = stat(path, &status) == 0 && S_ISDIR(status.st_mode);
    struct text name = {0};
    text_format(&name, "%s%s", path, !is_directory ? "" : ends_with(path, "/") ? "data" : "/data");
    input->name = input->path = name.data;
    TRY(text_error(&name));
    if (is_directory && access(input->path, F_OK) != 0)
        return error_new(PCONV_ERROR_INPUT,
                         "%s: this directory holds no recording of perf record --threads", path);
    AUTO_FREE char *copy = strdup(path);
    TRY_ALLOC(copy && (input->folder = strdup(dirname(copy))));
    return NULL;
}

pconv_error *input_check_unchanged(const pconv_input *input)
{
    if (!input->is_in_place)
        return NULL;
    return file_check_unchanged(input->fd, input->name, input->size, input->modified);
}

static pconv_error *spool_file(pconv_input *input, struct feedback *feedback)
{
    AUTO_CLOSE int fd = fcntl(input->fd, F_DUPFD_CLOEXEC, 0);
    if (fd < 0)
        return error_from_errno("%s: cannot open", input->name);
    pconv_input original = *input;
    original.fd = fd;
    input->is_in_place = false;
    TRY(spool(input, NULL, NULL, feedback));
    return input_check_unchanged(&original);
}

static pconv_error *make_seekable(pconv_input *input, struct feedback *feedback)
{
    struct stat status;
    if (input->fd < 0 || fstat(input->fd, &status) != 0)
        return error_from_errno("%s: cannot open", input->name);
    input->owner = status.st_uid;
    if (!S_ISREG(status.st_mode))
        return spool(input, NULL, NULL, feedback);

    input->size = (uint64_t)status.st_size;
    input->modified = nanoseconds_of(status.st_mtim);
    /* The files of /proc have no size, and their times say nothing of their content. */
    input->is_in_place = input->size > 0;
    uint8_t head[MAGIC_SIZE];
    size_t got;
    TRY(file_read_some(input->fd, input->name, 0, head, sizeof head, &got));
    bool at_start = lseek(input->fd, 0, SEEK_CUR) == 0;
    if (input->size && at_start && compression_detect(head, got) == COMPRESSION_NONE)
        return NULL;
    return spool_file(input, feedback);
}

pconv_error *input_open_fd(pconv_input *input, int fd, const char *name, struct feedback *feedback)
{
    *input = (pconv_input){.name = strdup(name), .fd = -1};
    TRY_ALLOC(input->name);
    input->fd = fcntl(fd, F_DUPFD_CLOEXEC, 0);
    return make_seekable(input, feedback);
}

pconv_error *input_open_callback(pconv_input *input, pconv_read_fn *callback, void *context,
                                 const char *name, struct feedback *feedback)
{
    *input = (pconv_input){.name = strdup(name), .fd = -1};
    TRY_ALLOC(input->name);
    return spool(input, callback, context, feedback);
}

pconv_error *input_open(pconv_input *input, const char *path, struct feedback *feedback)
{
    if (same_text(path, "-"))
        return input_open_fd(input, STDIN_FILENO, "standard input", feedback);
    *input = (pconv_input){.fd = -1};
    TRY(locate(input, path));
    input->fd = open(input->path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    return make_seekable(input, feedback);
}

pconv_error *input_open_copy(pconv_input *input, const char *path, int copy,
                             struct feedback *feedback)
{
    *input = (pconv_input){.fd = -1};
    TRY(locate(input, path));
    struct stat status;
    input->owner = stat(path, &status) == 0 ? status.st_uid : geteuid();
    input->fd = fcntl(copy, F_DUPFD_CLOEXEC, 0);
    if (input->fd < 0 || lseek(input->fd, 0, SEEK_SET) != 0)
        return error_from_errno("%s: cannot open", input->name);
    return spool(input, NULL, NULL, feedback);
}

pconv_error *input_read_head(const pconv_input *input, struct text *head)
{
    head->size = 0;
    TRY_ALLOC(text_room(head, HEAD_SIZE));
    head->size = (size_t)MIN(input->size, HEAD_SIZE);
    head->data[head->size] = '\0';
    return file_read_at(input->fd, input->name, 0, head->data, head->size);
}

void input_close(pconv_input *input)
{
    if (input->name)
        file_close(&input->fd);
    free(input->name);
    free(input->folder);
    *input = (pconv_input){0};
}
