#include "symbols/elf/implied.h"

#include "base/cursor.h"
#include "symbols/elf/stub_code.h"

#include <dwarf.h>

/* Real files have a handful. Past this, looking through them for each symbol would take long. */
#define MOST_SEGMENTS 64
#define LARGEST_DYNAMIC (64 << 10)
#define LARGEST_TABLE (64 << 20)
#define LARGEST_STUB 32
#define RESERVED_SLOTS 3
#define GO_BUILD_INFO "\xff Go buildinf:"

/* The entries of the dynamic segment; 0 for one that is missing. */
struct dynamic {
    uint64_t values[DT_NUM], gnu_hash, versions;
};

/* Loaded bytes, and a cursor over them. It can be declared AUTO_FREE. */
struct piece {
    char *content;
    struct cursor cursor;
};

static pconv_error *load_piece(const struct elf_file *file, uint64_t address, uint64_t most,
                               struct piece *piece)
{
    size_t size = (size_t)MIN(most, LARGEST_TABLE);
    TRY(elf_file_load_at(file, address, &piece->content, &size));
    piece->cursor = cursor_over(piece->content, size, file->swap);
    return NULL;
}

static size_t size_of(const struct elf_file *file, Elf_Type type)
{
    return gelf_fsize(file->elf, type, 1, EV_CURRENT);
}

/* Takes the address, size, type, flags and link. What the file does not hold is cut off. */
static pconv_error *add_section(struct elf_file *file, const char *name, GElf_Shdr header)
{
    uint64_t available = elf_file_find_address(file, header.sh_addr, &header.sh_offset);
    header.sh_size = MIN(header.sh_size, available);
    header.sh_type = header.sh_type ? header.sh_type : SHT_PROGBITS;
    header.sh_flags |= SHF_ALLOC;
    return vec_push(&file->sections, (struct elf_section){.name = name, .header = header});
}

/* Go puts this mark at a multiple of 16 among the data. */
static pconv_error *add_go_mark(struct elf_file *file, const GElf_Phdr *segment)
{
    const uint64_t step = 256 << 10;
    for (uint64_t at = -segment->p_vaddr % 16; at < segment->p_filesz; at += step) {
        AUTO_FREE struct piece data = {0};
        TRY(load_piece(file, segment->p_vaddr + at, step, &data));
        const char *mark =
            memmem(data.content, data.cursor.left, GO_BUILD_INFO, strlen(GO_BUILD_INFO));
        if (mark && (mark - data.content) % 16 == 0)
            return add_section(
                file, ".go.buildinfo",
                (GElf_Shdr){.sh_addr = segment->p_vaddr + at + (uint64_t)(mark - data.content),
                            .sh_size = strlen(GO_BUILD_INFO)});
        if (data.cursor.left < step)
            break;
    }
    return NULL;
}

static pconv_error *add_segment(struct elf_file *file, const GElf_Phdr *segment)
{
    bool is_code = segment->p_flags & PF_X, is_data = segment->p_flags & PF_W;
    GElf_Shdr header = {.sh_flags = (is_code ? SHF_EXECINSTR : 0) | (is_data ? SHF_WRITE : 0),
                        .sh_addr = segment->p_vaddr,
                        .sh_size = segment->p_filesz};
    TRY(add_section(file, is_code ? ".text" : is_data ? ".data" : ".rodata", header));
    return is_data ? add_go_mark(file, segment) : NULL;
}

/* Each bucket starts a chain of consecutive symbols, and a set lowest bit ends it. */
static pconv_error *count_by_gnu_hash(const struct elf_file *file, uint64_t address,
                                      uint64_t *count)
{
    AUTO_FREE struct piece head = {0}, buckets = {0}, chain = {0};
    TRY(load_piece(file, address, 12, &head));
    uint64_t bucket_count = cursor_u32(&head.cursor), first_hashed = cursor_u32(&head.cursor);
    address += 16 + cursor_u32(&head.cursor) * size_of(file, ELF_T_ADDR);
    TRY(load_piece(file, address, 4 * bucket_count, &buckets));
    uint64_t last = 0;
    while (buckets.cursor.left) {
        uint64_t start = cursor_u32(&buckets.cursor);
        last = MAX(last, start);
    }
    if (!last || last < first_hashed)
        return NULL;
    const uint64_t longest_chain = 1 << 16;
    TRY(load_piece(file, address + 4 * (bucket_count + last - first_hashed), 4 * longest_chain,
                   &chain));
    while (chain.cursor.left && !(cursor_u32(&chain.cursor) & 1))
        last++;
    *count = last + 1;
    return NULL;
}

/* No entry gives the size of the symbol table. The tables that the loader searches it with do. */
static pconv_error *count_symbols(const struct elf_file *file, const struct dynamic *dynamic,
                                  uint64_t *count)
{
    const uint64_t *values = dynamic->values;
    *count = 0;
    if (dynamic->gnu_hash)
        TRY(count_by_gnu_hash(file, dynamic->gnu_hash, count));
    if (!*count && values[DT_HASH]) {
        AUTO_FREE struct piece head = {0};
        TRY(load_piece(file, values[DT_HASH] + 4, 4, &head));
        *count = cursor_u32(&head.cursor);
    }
    if (*count)
        return NULL;
    /* A file that exports nothing hashes nothing. Its imports reach up to the next table. */
    uint64_t others[] = {values[DT_STRTAB], values[DT_RELA], values[DT_JMPREL], dynamic->gnu_hash,
                         dynamic->versions};
    uint64_t end = UINT64_MAX;
    for (size_t i = 0; i < COUNT_OF(others); i++)
        if (others[i] > values[DT_SYMTAB])
            end = MIN(end, others[i]);
    *count = end == UINT64_MAX ? 0 : (end - values[DT_SYMTAB]) / size_of(file, ELF_T_SYM);
    return NULL;
}

/*
 * Finds the PLT. In the file, the first slot of the global offset table points to the head of the
 * PLT or into the stub after it. The stubs continue from there until other code begins.
 */
static pconv_error *add_stubs(struct elf_file *file, uint64_t slots, uint64_t most_stubs)
{
    uint16_t machine = file->header.e_machine;
    AUTO_FREE struct piece slot = {0};
    TRY(load_piece(file, slots + UINT64_C(8) * RESERVED_SLOTS, 8, &slot));
    uint64_t unbound = cursor_u64(&slot.cursor) & ~UINT64_C(7);
    for (uint64_t back = 0; back <= 16 && back < unbound; back += 16) {
        AUTO_FREE struct piece code = {0};
        uint64_t start = unbound - back, size = 0;
        TRY(load_piece(file, start, (most_stubs + 2) * LARGEST_STUB, &code));
        struct stub_code stub = stub_code_read(machine, &code.cursor, start);
        if (stub.kind != STUB_HEAD)
            continue;
        for (; stub.kind != STUB_NONE; stub = stub_code_read(machine, &code.cursor, start + size))
            size += stub.size;
        return add_section(
            file, ".plt",
            (GElf_Shdr){.sh_flags = SHF_EXECINSTR, .sh_addr = start, .sh_size = size});
    }
    return NULL;
}

static pconv_error *read_dynamic(const struct elf_file *file, const GElf_Phdr *segment,
                                 struct dynamic *dynamic)
{
    AUTO_FREE struct piece entries = {0};
    TRY(load_piece(file, segment->p_vaddr, MIN(segment->p_filesz, LARGEST_DYNAMIC), &entries));
    size_t word = size_of(file, ELF_T_ADDR);
    for (uint64_t tag; (tag = cursor_word(&entries.cursor, word)) != DT_NULL;) {
        uint64_t value = cursor_word(&entries.cursor, word);
        if (tag < DT_NUM)
            dynamic->values[tag] = value;
        else if (tag == DT_GNU_HASH)
            dynamic->gnu_hash = value;
        else if (tag == DT_VERSYM)
            dynamic->versions = value;
    }
    return NULL;
}

static pconv_error *add_table(struct elf_file *file, const char *name, uint32_t type,
                              uint64_t address, uint64_t size, size_t link)
{
    return add_section(file, name,
                       (GElf_Shdr){.sh_type = type,
                                   .sh_addr = address,
                                   .sh_size = address ? size : 0,
                                   .sh_link = (uint32_t)link});
}

static pconv_error *add_dynamic(struct elf_file *file, const GElf_Phdr *segment)
{
    struct dynamic dynamic = {{0}};
    const uint64_t *values = dynamic.values;
    TRY(read_dynamic(file, segment, &dynamic));
    uint64_t count;
    TRY(count_symbols(file, &dynamic, &count));
    size_t strings = file->sections.count, symbols = strings + 1;
    TRY(add_table(file, ".dynstr", SHT_STRTAB, values[DT_STRTAB], values[DT_STRSZ], 0));
    TRY(add_table(file, ".dynsym", SHT_DYNSYM, values[DT_SYMTAB], count * size_of(file, ELF_T_SYM),
                  strings));
    TRY(add_table(file, ".dynamic", SHT_DYNAMIC, segment->p_vaddr, segment->p_filesz, strings));
    TRY(add_table(file, ".gnu.version", SHT_GNU_versym, dynamic.versions, 2 * count, symbols));
    TRY(add_table(file, ".rela.dyn", SHT_RELA, values[DT_RELA], values[DT_RELASZ], symbols));
    if (values[DT_PLTREL] != DT_RELA)
        return NULL;
    TRY(add_table(file, ".rela.plt", SHT_RELA, values[DT_JMPREL], values[DT_PLTRELSZ], symbols));
    if (!stub_code_is_known(file->header.e_machine) || !values[DT_PLTGOT])
        return NULL;
    return add_stubs(file, values[DT_PLTGOT],
                     count + values[DT_PLTRELSZ] / size_of(file, ELF_T_RELA));
}

static uint64_t take_relative(struct cursor *cursor, uint64_t base)
{
    return base + (uint64_t)(int32_t)cursor_u32(cursor);
}

/* The segment is .eh_frame_hdr. It says where .eh_frame starts, and lists the entries in it. */
static pconv_error *add_call_frames(struct elf_file *file, const GElf_Phdr *segment)
{
    uint64_t address = segment->p_vaddr;
    AUTO_FREE struct piece header = {0}, last_entry = {0};
    TRY(add_table(file, ".eh_frame_hdr", SHT_PROGBITS, address, segment->p_filesz, 0));
    TRY(load_piece(file, address, segment->p_filesz, &header));
    const uint8_t *encodings = cursor_take(&header.cursor, 4);
    if (!encodings || encodings[1] != (DW_EH_PE_pcrel | DW_EH_PE_sdata4))
        return NULL;
    uint64_t start = take_relative(&header.cursor, address + 4), last = 0;
    bool has_list =
        encodings[2] == DW_EH_PE_udata4 && encodings[3] == (DW_EH_PE_datarel | DW_EH_PE_sdata4);
    uint32_t count = has_list ? cursor_u32(&header.cursor) : 0;
    for (; count && header.cursor.left >= 8; count--) {
        cursor_u32(&header.cursor); /* the function */
        uint64_t entry = take_relative(&header.cursor, address);
        last = MAX(last, entry);
    }
    TRY(load_piece(file, last, 4, &last_entry));
    uint64_t size = last + 4 + cursor_u32(&last_entry.cursor) - start;
    return add_table(file, ".eh_frame", SHT_PROGBITS, start,
                     last > start && !count ? size : UINT64_MAX, 0);
}

static bool find_segment(const struct elf_file *file, uint32_t type, GElf_Phdr *segment)
{
    for (int i = 0; gelf_getphdr(file->elf, i, segment); i++)
        if (segment->p_type == type)
            return true;
    return false;
}

pconv_error *implied_add_sections(struct elf_file *file)
{
    file->has_implied_sections = true;
    for (size_t i = 0; i < MIN(file->loads.count, MOST_SEGMENTS); i++)
        TRY(add_segment(file, &file->loads.items[i]));
    GElf_Phdr segment;
    if (find_segment(file, PT_DYNAMIC, &segment))
        TRY(add_dynamic(file, &segment));
    return find_segment(file, PT_GNU_EH_FRAME, &segment) ? add_call_frames(file, &segment) : NULL;
}
