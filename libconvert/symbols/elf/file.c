#include "symbols/elf/file.h"

#include "base/cursor.h"
#include "base/pages.h"
#include "io/compression.h"
#include "io/file.h"
#include "io/size_limits.h"
#include "symbols/elf/implied.h"

#include <elfutils/libdwelf.h>
#include <errno.h>
#include <pthread.h>
#include <sys/mman.h>

#define COMPRESSED_WITH_ZSTD 2 /* ELFCOMPRESS_ZSTD, which older headers lack */

/* Deflate cannot do better than about 1000 to 1, and real debug sections reach about 10. */
#define MAX_EXPANSION 4096

/*
 * The kernel puts a module's code first, in the order of its sections. Past a section that it may
 * drop or resize, depending on how it was built, nothing is certain.
 */
static void lay_out_module(struct elf_file *file)
{
    /* The sections whose place is not certain go where no module's addresses reach. */
    uint64_t next_certain = OBJECT_BASE, next_apart = 2 * OBJECT_BASE;
    bool is_certain = true;
    VEC_EACH (section, &file->sections) {
        GElf_Shdr *header = &section->header;
        bool stays = (header->sh_flags & SHF_EXECINSTR) && !starts_with(section->name, ".init");
        if (stays && (starts_with(section->name, ".exit") || strstr(section->name, "plt") ||
                      strstr(section->name, "trampoline")))
            is_certain = false;
        uint64_t *next = stays && is_certain ? &next_certain : &next_apart;
        uint64_t alignment = MAX(header->sh_addralign, 1);
        header->sh_addr = 0;
        if (!(header->sh_flags & SHF_ALLOC))
            continue;
        header->sh_addr = (*next + alignment - 1) / alignment * alignment;
        *next = saturating_add(header->sh_addr, header->sh_size);
    }
}

static pconv_error *read_tables(struct elf_file *file)
{
    size_t names = 0, segments = 0;
    elf_getshdrstrndx(file->elf, &names);
    TRY(vec_push(&file->sections, (struct elf_section){.name = ""}));
    for (Elf_Scn *handle = NULL; (handle = elf_nextscn(file->elf, handle));) {
        struct elf_section section = {.handle = handle};
        if (!gelf_getshdr(handle, &section.header))
            break;
        const char *name = elf_strptr(file->elf, names, section.header.sh_name);
        section.name = name ? name : "";
        TRY(vec_push(&file->sections, section));
    }
    if (file->header.e_type == ET_REL)
        lay_out_module(file);
    elf_getphdrnum(file->elf, &segments);
    GElf_Phdr segment;
    for (size_t i = 0; i < segments && gelf_getphdr(file->elf, (int)i, &segment); i++)
        if (segment.p_type == PT_LOAD)
            TRY(vec_push(&file->loads, segment));
    const void *id;
    ssize_t id_size = dwelf_elf_gnu_build_id(file->elf, &id);
    if (id_size > 0)
        file->build_id = build_id_from(id, (size_t)id_size);
    if (file->sections.count == 1 && file->header.e_type != ET_CORE)
        TRY(implied_add_sections(file));
    return NULL;
}

/* Takes over the descriptor. */
static pconv_error *adopt(const char *path, int *fd, const struct stat *status,
                          struct elf_file **adopted)
{
    elf_library_start();
    struct elf_file *file = calloc(1, sizeof *file);
    TRY_ALLOC(file);
    file->fd = *fd;
    *fd = -1;
    file->status = *status;
    file->path = strdup(path);
    elf_library_watch_memory();
    /* Skip files without a size. They are in /proc, where reading one can consume its content. */
    file->elf = status->st_size ? elf_begin(file->fd, ELF_C_READ, NULL) : NULL;
    bool is_elf = file->elf && gelf_getehdr(file->elf, &file->header);
    file->swap = (file->header.e_ident[EI_DATA] == ELFDATA2MSB) != HOST_IS_BIG_ENDIAN;
    pconv_error *error = !file->path ? error_no_memory() : is_elf ? read_tables(file) : NULL;
    /* libelf has several error codes for a lack of memory here, so go by errno. */
    if (!error && errno == ENOMEM && elf_errno())
        error = error_no_memory();
    if (error || !is_elf) {
        elf_file_close(&file);
        errno = ENOEXEC;
    }
    *adopted = file;
    return error;
}

pconv_error *elf_file_open(const char *path, struct elf_file **file)
{
    *file = NULL;
    struct stat status;
    AUTO_CLOSE int fd = file_open_regular(path, &status);
    if (fd < 0 && errno_is_exhaustion(errno))
        return error_from_errno("%s: cannot open", path);
    return fd < 0 ? NULL : adopt(path, &fd, &status, file);
}

pconv_error *elf_file_adopt(const char *name, int *fd, struct elf_file **file)
{
    *file = NULL;
    struct stat status;
    if (*fd < 0)
        return NULL;
    if (fstat(*fd, &status) != 0)
        return error_from_errno("%s: cannot read", name);
    status.st_mtim = (struct timespec){0}; /* so that copies share a cache key */
    return adopt(name, fd, &status, file);
}

pconv_error *elf_file_from_memory(const char *name, const void *bytes, size_t size,
                                  struct elf_file **file)
{
    *file = NULL;
    AUTO_CLOSE int fd = memfd_create("pconv", MFD_CLOEXEC);
    if (fd < 0)
        return error_from_errno("%s: cannot make a copy", name);
    TRY(file_write(fd, name, bytes, size));
    return elf_file_adopt(name, &fd, file);
}

void elf_file_close(struct elf_file **file)
{
    if (!*file)
        return;
    elf_end((*file)->elf);
    file_close(&(*file)->fd);
    free((*file)->sections.items);
    free((*file)->loads.items);
    free((*file)->path);
    free(*file);
    *file = NULL;
}

static bool has_content(const struct elf_section *section)
{
    return section->header.sh_type != SHT_NOBITS && section->header.sh_size;
}

const struct elf_section *elf_file_section(const struct elf_file *file, const char *name)
{
    VEC_EACH (section, &file->sections)
        if (has_content(section) && same_text(section->name, name))
            return section;
    return NULL;
}

const struct elf_section *elf_file_section_of_type(const struct elf_file *file, uint32_t type)
{
    VEC_EACH (section, &file->sections)
        if (has_content(section) && section->header.sh_type == type)
            return section;
    return NULL;
}

const struct elf_section *elf_file_debug_section(const struct elf_file *file, const char *name)
{
    VEC_EACH (section, &file->sections) {
        bool is_debug =
            starts_with(section->name, ".debug_") || starts_with(section->name, ".zdebug_");
        /* In an object file, sections in groups hold only types and macros. */
        if (is_debug && has_content(section) && !(section->header.sh_flags & SHF_GROUP) &&
            same_text(strchr(section->name, '_') + 1, name))
            return section;
    }
    return NULL;
}

static bool is_code(const struct elf_section *section)
{
    return (section->header.sh_flags & SHF_EXECINSTR) && (section->header.sh_flags & SHF_ALLOC);
}

bool elf_file_has_code(const struct elf_file *file)
{
    bool lost_code = false;
    VEC_EACH (section, &file->sections) {
        if (is_code(section) && has_content(section))
            return true;
        lost_code |= is_code(section) && section->header.sh_size;
    }
    return !lost_code;
}

pconv_error *elf_file_code_ranges(const struct elf_file *file, struct range_map *code)
{
    VEC_EACH (section, &file->sections)
        if (is_code(section))
            TRY(range_map_add(code, section->header.sh_addr,
                              saturating_add(section->header.sh_addr, section->header.sh_size), 0));
    return range_map_seal(code);
}

struct packing {
    enum compression compression;
    uint64_t offset, size; /* in the file */
    uint64_t unpacked_size;
};

static pconv_error *damaged(const struct elf_file *file, const struct elf_section *section,
                            const char *how)
{
    return error_new(PCONV_ERROR_INPUT, "%s: section %s %s", file->path, section->name, how);
}

static pconv_error *read_packing(const struct elf_file *file, const struct elf_section *section,
                                 struct packing *packing)
{
    uint64_t offset = section->header.sh_offset, size = section->header.sh_size;
    *packing = (struct packing){COMPRESSION_NONE, offset, size, size};
    if (saturating_add(offset, size) > (uint64_t)file->status.st_size)
        return damaged(file, section, "lies past the end of the file");
    bool gnu_style = starts_with(section->name, ".zdebug_");
    if (!gnu_style && !(section->header.sh_flags & SHF_COMPRESSED))
        return NULL;

    uint8_t head[sizeof(Elf64_Chdr)];
    size_t head_size = MIN(size, sizeof head);
    TRY(file_read_at(file->fd, file->path, offset, head, head_size));
    struct cursor cursor =
        cursor_over(head, head_size, gnu_style ? !HOST_IS_BIG_ENDIAN : file->swap);
    uint32_t type = cursor_u32(&cursor);
    if (gnu_style) { /* "ZLIB", then a big-endian size */
        type = ELFCOMPRESS_ZLIB;
        packing->unpacked_size = cursor_u64(&cursor);
    } else {
        size_t word = file->header.e_ident[EI_CLASS] == ELFCLASS64 ? 8 : 4;
        cursor_take(&cursor, word - 4);
        packing->unpacked_size = cursor_word(&cursor, word);
        cursor_take(&cursor, word);
    }
    if (cursor.overrun || packing->unpacked_size / MAX_EXPANSION > size)
        return damaged(file, section, "has a damaged compression header");
    if (type != ELFCOMPRESS_ZLIB && type != COMPRESSED_WITH_ZSTD)
        return damaged(file, section, "is compressed in an unknown way");
    packing->compression = type == ELFCOMPRESS_ZLIB ? COMPRESSION_ZLIB : COMPRESSION_ZSTD;
    packing->offset += head_size - cursor.left;
    packing->size -= head_size - cursor.left;
    return NULL;
}

pconv_error *elf_section_size(const struct elf_file *file, const struct elf_section *section,
                              size_t *size)
{
    struct packing packing;
    TRY(read_packing(file, section, &packing));
    *size = packing.unpacked_size;
    return check_memory_limit(file->path, section->name, packing.unpacked_size);
}

pconv_error *elf_section_read(const struct elf_file *file, const struct elf_section *section,
                              void *content, size_t size)
{
    struct packing packing;
    TRY(read_packing(file, section, &packing));
    if (packing.unpacked_size != size)
        return damaged(file, section, "changed while it was read");
    if (packing.compression == COMPRESSION_NONE)
        return file_read_at(file->fd, file->path, packing.offset, content, size);
    void *packed = pages_allocate(packing.size);
    TRY_ALLOC(packed);
    pconv_error *error = file_read_at(file->fd, file->path, packing.offset, packed, packing.size);
    if (!error && !decompress_block(packing.compression, packed, packing.size, content, size))
        error = damaged(file, section, "cannot be decompressed");
    pages_free(packed, packing.size);
    return error;
}

pconv_error *elf_section_load(const struct elf_file *file, const struct elf_section *section,
                              char **content, size_t *size)
{
    TRY(elf_section_size(file, section, size));
    TRY_ALLOC(*content = malloc(*size + 1));
    (*content)[*size] = '\0';
    return elf_section_read(file, section, *content, *size);
}

Elf_Data *elf_section_entries(const struct elf_file *file, const struct elf_section *section)
{
    const GElf_Shdr *header = &section->header;
    if (section->handle || !header->sh_size)
        return elf_getdata(section->handle, NULL);
    Elf_Type type = header->sh_type == SHT_RELA     ? ELF_T_RELA
                    : header->sh_type == SHT_DYNSYM ? ELF_T_SYM
                                                    : ELF_T_HALF;
    size_t spare = header->sh_size % gelf_fsize(file->elf, type, 1, EV_CURRENT);
    return elf_getdata_rawchunk(file->elf, (int64_t)header->sh_offset, header->sh_size - spare,
                                type);
}

Elf_Data *elf_file_entries_of_type(const struct elf_file *file, uint32_t type)
{
    const struct elf_section *section = elf_file_section_of_type(file, type);
    return section ? elf_section_entries(file, section) : NULL;
}

uint64_t elf_file_find_address(const struct elf_file *file, uint64_t address, uint64_t *offset)
{
    uint64_t file_size = (uint64_t)file->status.st_size;
    VEC_EACH (segment, &file->loads) {
        uint64_t into = address - segment->p_vaddr;
        if (into < segment->p_filesz &&
            (*offset = saturating_add(segment->p_offset, into)) < file_size)
            return MIN(segment->p_filesz - into, file_size - *offset);
    }
    *offset = 0;
    return 0;
}

pconv_error *elf_file_load_at(const struct elf_file *file, uint64_t address, char **content,
                              size_t *size)
{
    uint64_t offset, available = elf_file_find_address(file, address, &offset);
    *size = (size_t)MIN(*size, available);
    TRY(check_memory_limit(file->path, "a segment", *size));
    TRY_ALLOC(*content = calloc(1, *size + 1));
    return file_read_at(file->fd, file->path, offset, *content, *size);
}

struct build_id elf_notes_build_id(const void *notes, size_t size)
{
    struct cursor cursor = cursor_over(notes, size, false);
    while (cursor.left) {
        uint64_t name_size = cursor_u32(&cursor), content_size = cursor_u32(&cursor);
        uint32_t type = cursor_u32(&cursor);
        const uint8_t *name = cursor_take(&cursor, (name_size + 3) & ~(uint64_t)3);
        const uint8_t *content = cursor_take(&cursor, (content_size + 3) & ~(uint64_t)3);
        if (!cursor.overrun && type == NT_GNU_BUILD_ID && name_size == 4 &&
            memcmp(name, "GNU", 4) == 0)
            return build_id_from(content, content_size);
    }
    return (struct build_id){0};
}
