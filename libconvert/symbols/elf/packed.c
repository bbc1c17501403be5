/* ELF files that are compressed as a whole. */
#include "io/compression.h"
#include "io/file.h"
#include "io/size_limits.h"
#include "symbols/elf/file.h"

#define LARGEST_UNPACKED ((size_t)1 << 30)

static pconv_error *append(void *context, const uint8_t *bytes, size_t size)
{
    struct text *unpacked = context;
    if (unpacked->size + size > LARGEST_UNPACKED)
        return error_new(PCONV_ERROR_INPUT,
                         "a compressed ELF file holds more than the limit of 1 GiB");
    /* The text doubles as it grows, and is then copied. */
    TRY(check_memory_limit("a compressed ELF file", "unpacking it", 3 * (unpacked->size + size)));
    text_add_bytes(unpacked, bytes, size);
    return text_error(unpacked);
}

static pconv_error *unpack(const char *name, const void *bytes, size_t size, struct elf_file **file)
{
    enum compression compression = compression_detect(bytes, size);
    if (compression == COMPRESSION_NONE)
        return NULL;
    struct decompressor *decompressor;
    AUTO_FREE struct text unpacked = {0};
    TRY(decompressor_create(compression, &decompressor));
    pconv_error *error = decompressor_feed(decompressor, bytes, size, append, &unpacked);
    if (!error && (decompressor_fault(decompressor) || !decompressor_is_whole(decompressor)))
        error = error_new(PCONV_ERROR_INPUT, "%s: the compressed data is damaged", name);
    decompressor_destroy(decompressor);
    return error ? error : elf_file_from_memory(name, unpacked.data, unpacked.size, file);
}

pconv_error *elf_file_open_packed(const char *path, struct elf_file **file)
{
    TRY(elf_file_open(path, file));
    if (*file || !(ends_with(path, ".gz") || ends_with(path, ".xz") || ends_with(path, ".zst")))
        return NULL;
    struct stat status;
    AUTO_CLOSE int fd = file_open_regular(path, &status);
    AUTO_FREE struct text packed = {0};
    if (fd < 0)
        return NULL;
    TRY(file_read_rest(fd, path, &packed));
    return unpack(path, packed.data, packed.size, file);
}

pconv_error *elf_file_open_mini_debug(const struct elf_file *outer, struct elf_file **file)
{
    const struct elf_section *section = elf_file_section(outer, ".gnu_debugdata");
    AUTO_FREE char *packed = NULL;
    size_t size;
    *file = NULL;
    if (!section)
        return NULL;
    TRY(elf_section_load(outer, section, &packed, &size));
    return unpack(outer->path, packed, size, file);
}
