#include "symbols/dwarf/image.h"

#include "base/pages.h"

#include <stdio.h>

#define NAME_ROOM 24
#define PADDING 16 /* keeps sections aligned, and their last string terminated */

static const char *const section_names[DEBUG_SECTIONS] = {
    [DEBUG_INFO] = "info",         [DEBUG_ABBREV] = "abbrev",
    [DEBUG_STR] = "str",           [DEBUG_STR_OFFSETS] = "str_offsets",
    [DEBUG_ADDR] = "addr",         [DEBUG_RANGES] = "ranges",
    [DEBUG_RNGLISTS] = "rnglists", [DEBUG_LINE] = "line",
    [DEBUG_LINE_STR] = "line_str",
};

struct image_head {
    Elf64_Ehdr file;
    Elf64_Shdr none, names, sections[DEBUG_SECTIONS];
    char name_text[DEBUG_SECTIONS + 1][NAME_ROOM];
};

static void to_file_order(void *bytes, size_t size, Elf_Type type, unsigned order)
{
    Elf_Data data = {.d_buf = bytes, .d_type = type, .d_size = size, .d_version = EV_CURRENT};
    elf64_xlatetof(&data, &data, order);
}

static void write_head(struct dwarf_image *image, const struct elf_file *file)
{
    struct image_head *head = (struct image_head *)image->bytes;
    unsigned char order = file->header.e_ident[EI_DATA];
    head->file = (Elf64_Ehdr){
        .e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, order, EV_CURRENT},
        .e_type = ET_DYN,
        .e_machine = file->header.e_machine,
        .e_version = EV_CURRENT,
        .e_shoff = offsetof(struct image_head, none),
        .e_ehsize = sizeof(Elf64_Ehdr),
        .e_shentsize = sizeof(Elf64_Shdr),
        .e_shnum = 2 + DEBUG_SECTIONS,
        .e_shstrndx = 1,
    };
    head->names = (Elf64_Shdr){
        .sh_type = SHT_STRTAB,
        .sh_offset = offsetof(struct image_head, name_text),
        .sh_size = sizeof head->name_text,
    };
    for (unsigned i = 0; i < DEBUG_SECTIONS; i++) {
        snprintf(head->name_text[i + 1], NAME_ROOM, ".debug_%s", section_names[i]);
        head->sections[i] = (Elf64_Shdr){
            .sh_name = (i + 1) * NAME_ROOM,
            .sh_type = image->sections[i].left ? SHT_PROGBITS : SHT_NOBITS,
            .sh_offset = (uint64_t)(image->sections[i].at - image->bytes),
            .sh_size = image->sections[i].left,
            .sh_addralign = 1,
        };
    }
    to_file_order(&head->file, sizeof head->file, ELF_T_EHDR, order);
    to_file_order(&head->names, sizeof head->names, ELF_T_SHDR, order);
    to_file_order(head->sections, sizeof head->sections, ELF_T_SHDR, order);
}

pconv_error *dwarf_image_init(struct dwarf_image *image, const struct elf_file *file)
{
    const struct elf_section *sources[DEBUG_SECTIONS];
    size_t offsets[DEBUG_SECTIONS], sizes[DEBUG_SECTIONS] = {0};
    *image = (struct dwarf_image){.size = sizeof(struct image_head)};
    for (size_t i = 0; i < DEBUG_SECTIONS; i++) {
        sources[i] = elf_file_debug_section(file, section_names[i]);
        if (sources[i])
            TRY(elf_section_size(file, sources[i], &sizes[i]));
        offsets[i] = image->size;
        image->size += (sizes[i] / PADDING + 1) * PADDING;
    }
    TRY_ALLOC(image->bytes = pages_allocate(image->size));
    for (size_t i = 0; i < DEBUG_SECTIONS; i++) {
        if (sources[i])
            TRY(elf_section_read(file, sources[i], image->bytes + offsets[i], sizes[i]));
        image->sections[i] = cursor_over(image->bytes + offsets[i], sizes[i], file->swap);
    }
    write_head(image, file);
    return NULL;
}

void dwarf_image_deinit(struct dwarf_image *image)
{
    pages_free(image->bytes, image->size);
}

Dwarf *dwarf_image_open(const struct dwarf_image *image)
{
    Elf *elf = image->bytes ? elf_memory((char *)image->bytes, image->size) : NULL;
    Dwarf *dwarf = elf ? dwarf_begin_elf(elf, DWARF_C_READ, NULL) : NULL;
    if (!dwarf)
        elf_end(elf);
    return dwarf;
}

void dwarf_image_close(Dwarf *dwarf)
{
    Elf *elf = dwarf ? dwarf_getelf(dwarf) : NULL;
    dwarf_end(dwarf);
    elf_end(elf);
}
