#include "convert/glance.h"

#include "convert/detect.h"
#include "io/compression.h"
#include "io/file.h"

#include <sys/mman.h>
#include <unistd.h>

/* Each piece is unpacked in full, and may expand a great deal, so pieces are small. */
#define PIECE_SIZE 1024
/* A zstd block yields nothing until it is whole, and has up to 128 KiB. */
#define MOST_PACKED_BYTES (1 << 20)

static pconv_error *add_to_head(void *context, const uint8_t *bytes, size_t size)
{
    struct text *head = context;
    text_add_bytes(head, bytes, MIN(size, HEAD_SIZE - head->size));
    return text_error(head);
}

static void drop_decompressor(struct decompressor **decompressor)
{
    decompressor_destroy(*decompressor);
}

static pconv_error *unpack_head(int fd, const char *path, enum compression compression,
                                struct text *head)
{
    SCOPED(drop_decompressor) struct decompressor *decompressor = NULL;
    TRY(decompressor_create(compression, &decompressor));
    uint8_t piece[PIECE_SIZE];
    size_t got = sizeof piece;
    head->size = 0;
    for (uint64_t offset = 0; got && offset < MOST_PACKED_BYTES && head->size < HEAD_SIZE &&
                              !decompressor_fault(decompressor);
         offset += got) {
        TRY(file_read_some(fd, path, offset, piece, sizeof piece, &got));
        TRY(decompressor_feed(decompressor, piece, got, add_to_head, head));
    }
    return NULL;
}

static pconv_error *ask_readers(int fd, const char *path, const pconv_options *options,
                                struct glance *glance)
{
    pconv_options unprompted = *options_or_defaults(options);
    unprompted.from = NULL;
    SCOPED(feedback_deinit) struct feedback unheard = {0};
    SCOPED(input_close) pconv_input input = {0};
    pconv_error *error = input_open_fd(&input, fd, path, &unheard);
    input.path = input.name; /* its ending can decide */
    struct detection detection = {0};
    if (!error)
        error = detect_input(&unprompted, &input, &detection);
    glance->format = error ? NULL : detection.format;
    glance->is_no_profile = detection.is_no_profile;
    if (error && pconv_error_get_code(error) != PCONV_ERROR_INPUT)
        return error;
    pconv_error_free(error);
    return NULL;
}

pconv_error *glance_at(const char *path, const pconv_options *options, struct glance *glance)
{
    struct stat status;
    struct text *head = &glance->head;
    AUTO_CLOSE int fd = file_open_regular(path, &status);
    if (fd < 0)
        return error_from_errno("%s: cannot open it to see what it holds", path);
    TRY_ALLOC(text_room(head, HEAD_SIZE));
    TRY(file_read_some(fd, path, 0, head->data, HEAD_SIZE, &head->size));
    enum compression compression = compression_detect((const uint8_t *)head->data, head->size);
    if (compression != COMPRESSION_NONE) {
        TRY(unpack_head(fd, path, compression, head));
        file_close(&fd);
        fd = memfd_create("head", MFD_CLOEXEC);
        if (fd < 0)
            return error_from_errno("%s: cannot unpack", path);
        TRY(file_write(fd, path, head->data, head->size));
        lseek(fd, 0, SEEK_SET);
    }
    return head->size ? ask_readers(fd, path, options, glance) : NULL;
}

void glance_deinit(struct glance *glance)
{
    free(glance->head.data);
}
