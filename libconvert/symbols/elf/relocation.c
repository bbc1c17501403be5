#include "symbols/elf/relocation.h"

#include "symbols/elf/library.h"

bool relocation_is_possible(const struct elf_file *file)
{
    return file->header.e_type != ET_REL || file->header.e_machine == EM_X86_64 ||
           file->header.e_machine == EM_AARCH64;
}

/* The bytes that a relocation fills with an address. It is 0 for the kinds that naming never reads.
 */
static size_t width_of(uint16_t machine, uint64_t type)
{
    if (machine == EM_AARCH64)
        return type == R_AARCH64_ABS64 ? 8 : type == R_AARCH64_ABS32 ? 4 : 0;
    return type == R_X86_64_64 ? 8 : type == R_X86_64_32 || type == R_X86_64_32S ? 4 : 0;
}

static void apply_all(const struct elf_file *file, const struct elf_section *relocations,
                      uint8_t *content, size_t size)
{
    Elf_Data *entries = elf_section_entries(file, relocations),
             *symbols = elf_file_entries_of_type(file, SHT_SYMTAB),
             *large_indexes = elf_file_entries_of_type(file, SHT_SYMTAB_SHNDX);
    bool is_big_endian = file->header.e_ident[EI_DATA] == ELFDATA2MSB;
    GElf_Rela entry;
    for (int i = 0; entries && symbols && gelf_getrela(entries, i, &entry); i++) {
        size_t width = width_of(file->header.e_machine, GELF_R_TYPE(entry.r_info));
        GElf_Sym symbol;
        Elf32_Word large = 0;
        if (saturating_add(entry.r_offset, width) > size ||
            !gelf_getsymshndx(symbols, large_indexes, (int)GELF_R_SYM(entry.r_info), &symbol,
                              &large))
            continue;
        size_t section = symbol.st_shndx == SHN_XINDEX ? large : symbol.st_shndx;
        uint64_t value = symbol.st_value + (uint64_t)entry.r_addend;
        if (section < file->sections.count)
            value += file->sections.items[section].header.sh_addr;
        for (size_t byte = 0; byte < width; byte++, value >>= 8)
            content[entry.r_offset + (is_big_endian ? width - 1 - byte : byte)] = (uint8_t)value;
    }
}

pconv_error *relocation_apply(const struct elf_file *file, const struct elf_section *section,
                              uint8_t *content, size_t size)
{
    if (file->header.e_type != ET_REL)
        return NULL;
    VEC_EACH (each, &file->sections)
        if (each->header.sh_type == SHT_RELA &&
            each->header.sh_info == (size_t)(section - file->sections.items))
            apply_all(file, each, content, size);
    return elf_library_check_memory(NULL);
}
