/*
 * An open ELF file, for one thread. It is read and never mapped, so a file that shrinks gives an
 * error and not SIGBUS.
 */
#pragma once

#include "base/build_id.h"
#include "base/range_map.h"
#include "symbols/elf/library.h"

#include <gelf.h>
#include <sys/stat.h>

/*
 * An object file's sections have no addresses, so they are given some. Its code starts here and is
 * laid out as in a loaded kernel module. It does not start at 0, which in DWARF marks dead code.
 */
#define OBJECT_BASE UINT64_C(0x10000000)

struct elf_section {
    const char *name;
    Elf_Scn *handle; /* NULL for one that is implied */
    GElf_Shdr header;
};

struct elf_file {
    char *path;
    int fd;
    struct stat status;
    Elf *elf;
    GElf_Ehdr header;
    bool swap;                 /* it is in the other byte order */
    bool has_implied_sections; /* in place of section headers; see implied.h */
    struct build_id build_id;
    VEC(struct elf_section) sections; /* by section number */
    VEC(GElf_Phdr) loads;
};

/* Sets *file to NULL, and errno to the cause, if the path holds no readable ELF file. */
MUST_CHECK pconv_error *elf_file_open(const char *path, struct elf_file **file);

/* The same for an open file, which it takes over; *fd may be -1. */
MUST_CHECK pconv_error *elf_file_adopt(const char *name, int *fd, struct elf_file **file);
/* The same for a file that may be compressed, as kernel modules are. */
MUST_CHECK pconv_error *elf_file_open_packed(const char *path, struct elf_file **file);
/* The same for the xz file that MiniDebugInfo keeps in a section. */
MUST_CHECK pconv_error *elf_file_open_mini_debug(const struct elf_file *outer,
                                                 struct elf_file **file);
/* The same for a copy of bytes in memory; `name` stands in for the path. */
MUST_CHECK pconv_error *elf_file_from_memory(const char *name, const void *bytes, size_t size,
                                             struct elf_file **file);

/* Sets *file to NULL, which it also accepts. */
void elf_file_close(struct elf_file **file);

/* What is added to the addresses that users give for this file. */
static inline uint64_t elf_file_base(const struct elf_file *file)
{
    return file->header.e_type == ET_REL ? OBJECT_BASE : 0;
}

/* These find only sections that have content in this file; else NULL. */
const struct elf_section *elf_file_section(const struct elf_file *file, const char *name);
const struct elf_section *elf_file_section_of_type(const struct elf_file *file, uint32_t type);

/* The section .debug_NAME, or .zdebug_NAME. */
const struct elf_section *elf_file_debug_section(const struct elf_file *file, const char *name);

/* False for a debug-only file, whose segments have lost their file offsets. */
bool elf_file_has_code(const struct elf_file *file);

/* Adds the addresses that hold code to a map, and seals it. */
MUST_CHECK pconv_error *elf_file_code_ranges(const struct elf_file *file, struct range_map *code);

/* The size of a section's content, once decompressed. */
MUST_CHECK pconv_error *elf_section_size(const struct elf_file *file,
                                         const struct elf_section *section, size_t *size);

/* Reads that many bytes, decompressing zlib and zstd. */
MUST_CHECK pconv_error *elf_section_read(const struct elf_file *file,
                                         const struct elf_section *section, void *content,
                                         size_t size);

/* The same into new memory, with a zero byte after the end. Free it even after a failure. */
MUST_CHECK pconv_error *elf_section_load(const struct elf_file *file,
                                         const struct elf_section *section, char **content,
                                         size_t *size);

/* A table of symbols, versions or relocations for libelf's gelf_get functions, or NULL. It lasts as
 * long as the file. */
Elf_Data *elf_section_entries(const struct elf_file *file, const struct elf_section *section);
Elf_Data *elf_file_entries_of_type(const struct elf_file *file, uint32_t type);

/* How many bytes the file holds from a loaded address to the end of its segment, and where. */
uint64_t elf_file_find_address(const struct elf_file *file, uint64_t address, uint64_t *offset);

/* Reads the bytes that are loaded at an address. *size becomes as many as the file has there, if
 * that is fewer. */
MUST_CHECK pconv_error *elf_file_load_at(const struct elf_file *file, uint64_t address,
                                         char **content, size_t *size);

/* Notes as they lie in a PT_NOTE segment, or in /sys/kernel/notes. */
struct build_id elf_notes_build_id(const void *notes, size_t size);
