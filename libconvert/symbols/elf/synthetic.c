#include "symbols/elf/synthetic.h"

#include "symbols/elf/file.h"

#include <stdio.h>

#define NAME_ROOM 24

struct synthetic_head {
    Elf64_Ehdr file;
    Elf64_Shdr none, names, sections[MOST_SYNTHETIC_SECTIONS];
    char name_text[MOST_SYNTHETIC_SECTIONS + 1][NAME_ROOM];
};

static void to_file_order(void *bytes, size_t size, Elf_Type type, unsigned order)
{
    Elf_Data data = {.d_buf = bytes, .d_type = type, .d_size = size, .d_version = EV_CURRENT};
    elf64_xlatetof(&data, &data, order);
}

/* Each section gets a size of one byte, until synthetic_elf_open points it to the real content. */
static void write_head(struct synthetic_head *head, uint16_t machine, unsigned char order,
                       const struct synthetic_section *sections, size_t count)
{
    head->file = (Elf64_Ehdr){
        .e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, order, EV_CURRENT},
        .e_type = ET_DYN,
        .e_machine = machine,
        .e_version = EV_CURRENT,
        .e_shoff = offsetof(struct synthetic_head, none),
        .e_ehsize = sizeof(Elf64_Ehdr),
        .e_shentsize = sizeof(Elf64_Shdr),
        .e_shnum = (Elf64_Half)(2 + count),
        .e_shstrndx = 1,
    };
    head->names = (Elf64_Shdr){
        .sh_type = SHT_STRTAB,
        .sh_offset = offsetof(struct synthetic_head, name_text),
        .sh_size = sizeof head->name_text,
    };
    for (unsigned i = 0; i < count; i++) {
        if (!sections[i].content.left)
            continue;
        snprintf(head->name_text[i + 1], NAME_ROOM, "%s", sections[i].name);
        head->sections[i] = (Elf64_Shdr){.sh_name = (i + 1) * NAME_ROOM,
                                         .sh_type = SHT_PROGBITS,
                                         .sh_addr = sections[i].address,
                                         .sh_size = 1,
                                         .sh_addralign = 1};
    }
    to_file_order(&head->file, sizeof head->file, ELF_T_EHDR, order);
    to_file_order(&head->names, sizeof head->names, ELF_T_SHDR, order);
    to_file_order(head->sections, sizeof head->sections, ELF_T_SHDR, order);
}

pconv_error *synthetic_elf_open(struct synthetic_elf *synthetic, uint16_t machine, bool swap,
                                const struct synthetic_section *sections, size_t count)
{
    elf_library_start();
    TRY_ALLOC(synthetic->head = calloc(1, sizeof *synthetic->head));
    write_head(synthetic->head, machine, swap != HOST_IS_BIG_ENDIAN ? ELFDATA2MSB : ELFDATA2LSB,
               sections, count);
    TRY_ALLOC(synthetic->elf = elf_memory((char *)synthetic->head, sizeof *synthetic->head));
    for (size_t i = 0; i < count; i++) {
        if (!sections[i].content.left)
            continue;
        Elf_Scn *handle = elf_getscn(synthetic->elf, 2 + i);
        /* Which of the two libdw asks for depends on its version. */
        Elf_Data *raw = elf_rawdata(handle, NULL), *cooked = elf_getdata(handle, NULL);
        TRY_ALLOC(raw && cooked);
        raw->d_buf = cooked->d_buf = (void *)sections[i].content.at;
        raw->d_size = cooked->d_size = sections[i].content.left;
    }
    return NULL;
}

void synthetic_elf_close(struct synthetic_elf *synthetic)
{
    elf_end(synthetic->elf);
    free(synthetic->head);
    *synthetic = (struct synthetic_elf){0};
}
