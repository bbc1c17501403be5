#include "symbols/go/layout.h"

#define MAGIC_1_2 0xfffffffb
#define MAGIC_1_16 0xfffffffa
#define MAGIC_1_18 0xfffffff0
#define MAGIC_1_20 0xfffffff1

/* Places in the runtime's moduledata, in words. It starts with the address of the table. */
#define MODULE_NAMES 1
#define MODULE_FUNCTIONS 13 /* the last part of the table: its address, then its size */
#define MODULE_TEXT 22
#define MODULE_FUNCTION_DATA_1_18 38
#define MODULE_FUNCTION_DATA_1_20 40
#define MODULE_WORDS 41

bool go_is_in(const struct elf_file *file)
{
    return elf_file_section(file, ".gopclntab") || elf_file_section(file, ".go.buildinfo");
}

static bool is_header(const uint8_t *bytes, bool swap)
{
    uint32_t magic = load_u32(bytes, swap);
    return (magic == MAGIC_1_16 || magic == MAGIC_1_18 || magic == MAGIC_1_20) && !bytes[4] &&
           !bytes[5] && (bytes[6] == 1 || bytes[6] == 2 || bytes[6] == 4) &&
           (bytes[7] == 4 || bytes[7] == 8);
}

/* In a position-independent file, pointers are zero until the loader has filled them in. */
static void relocate(const struct elf_file *file, uint64_t address, char *content, size_t size)
{
    VEC_EACH (section, &file->sections) {
        Elf_Data *data =
            section->header.sh_type == SHT_RELA ? elf_section_entries(file, section) : NULL;
        GElf_Rela entry;
        for (int i = 0; data && gelf_getrela(data, i, &entry); i++) {
            uint64_t offset = entry.r_offset - address, value = (uint64_t)entry.r_addend;
            value = file->swap ? __builtin_bswap64(value) : value;
            if (!GELF_R_SYM(entry.r_info) && offset < size && size - offset >= sizeof value)
                memcpy(content + offset, &value, sizeof value);
        }
    }
}

/* Leaves *module empty if it is not in this section. */
static pconv_error *search_module(const struct elf_file *file, const struct elf_section *section,
                                  size_t word, const uint64_t wanted[2],
                                  uint64_t module[MODULE_WORDS])
{
    AUTO_FREE char *content = NULL;
    size_t size;
    TRY(elf_section_load(file, section, &content, &size));
    if (word == 8)
        relocate(file, section->header.sh_addr, content, size);
    for (size_t at = 0; at + MODULE_WORDS * word <= size; at += word) {
        struct cursor words = cursor_over(content + at, size - at, file->swap), ahead = words;
        if (cursor_word(&ahead, word) != wanted[0] ||
            cursor_word(&ahead, word) != wanted[MODULE_NAMES])
            continue;
        for (size_t i = 0; i < MODULE_WORDS; i++)
            module[i] = cursor_word(&words, word);
        break;
    }
    return NULL;
}

/* Leaves *module empty if none points to a table at this address with its names at that one. */
static pconv_error *find_module(const struct elf_file *file, size_t word, uint64_t address,
                                uint64_t names, uint64_t module[MODULE_WORDS])
{
    static const char *const places[] = {".go.module", ".noptrdata", ".data"};
    for (size_t i = 0; i < COUNT_OF(places); i++)
        VEC_EACH (section, &file->sections)
            if (!*module && section->header.sh_type != SHT_NOBITS &&
                same_text(section->name, places[i]))
                TRY(search_module(file, section, word, (uint64_t[]){address, names}, module));
    return NULL;
}

static pconv_error *read_module(struct go_table *table, const struct elf_file *file,
                                uint64_t address, uint64_t names)
{
    uint64_t module[MODULE_WORDS] = {0};
    TRY(find_module(file, table->word, address, names, module));
    if (!*module)
        return table->text
                   ? NULL
                   : error_new(PCONV_ERROR_INPUT,
                               "%s: Go's table does not say where the code starts", file->path);
    table->text = module[MODULE_TEXT];
    uint64_t data =
        module[table->version == GO_1_18 ? MODULE_FUNCTION_DATA_1_18 : MODULE_FUNCTION_DATA_1_20];
    VEC_EACH (section, &file->sections) {
        size_t size = section->header.sh_addr + section->header.sh_size - data;
        if (!(section->header.sh_flags & SHF_ALLOC) ||
            data - section->header.sh_addr >= section->header.sh_size)
            continue;
        TRY(elf_file_load_at(file, data, &table->function_data, &size));
        table->inline_trees = cursor_over(table->function_data, size, file->swap);
        table->bytes += size;
        break;
    }
    return NULL;
}

static pconv_error *read_header(struct go_table *table, const struct elf_file *file,
                                struct cursor all, uint64_t address)
{
    struct cursor header = all;
    uint32_t magic = cursor_u32(&header);
    table->version = magic == MAGIC_1_16 ? GO_1_16 : magic == MAGIC_1_18 ? GO_1_18 : GO_1_20;
    cursor_u16(&header);
    table->instruction = cursor_u8(&header);
    table->word = cursor_u8(&header);
    table->function_count = cursor_word(&header, table->word);
    cursor_word(&header, table->word); /* the number of files */
    if (table->version != GO_1_16)
        table->text = cursor_word(&header, table->word);
    struct cursor *parts[] = {&table->names, &table->units, &table->files, &table->values,
                              &table->functions};
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        *parts[i] = all;
        if (!cursor_take(parts[i], cursor_word(&header, table->word)))
            cursor_fail(&header);
    }
    if (header.overrun ||
        table->function_count >=
            table->functions.left / (table->version == GO_1_16 ? 2 * table->word : 8))
        return error_new(PCONV_ERROR_INPUT, "%s: Go's table of functions is damaged", file->path);
    return table->version == GO_1_16
               ? NULL
               : read_module(table, file, address, address + (uint64_t)(table->names.at - all.at));
}

/* The file may carry other Go programs as data. Only its own table has a module that points to it.
 */
static pconv_error *search_segment(const struct elf_file *file, const struct elf_section *segment,
                                   unsigned *tries, struct elf_section *found)
{
    AUTO_FREE char *content = NULL;
    size_t size;
    TRY(elf_section_load(file, segment, &content, &size));
    for (size_t at = -segment->header.sh_addr % 8; at + 8 <= size && *tries; at += 8) {
        const uint8_t *bytes = (const uint8_t *)content + at;
        if (!is_header(bytes, file->swap))
            continue;
        --*tries;
        struct cursor header = cursor_over(bytes + 8, size - at - 8, file->swap);
        size_t word = bytes[7];
        cursor_take_array(&header, load_u32(bytes, file->swap) == MAGIC_1_16 ? 2 : 3, word);
        uint64_t address = segment->header.sh_addr + at, module[MODULE_WORDS] = {0};
        TRY(find_module(file, word, address, address + cursor_word(&header, word), module));
        if (!*module)
            continue;
        uint64_t end = module[MODULE_FUNCTIONS] + module[MODULE_FUNCTIONS + 1];
        *found = (struct elf_section){.name = ".gopclntab",
                                      .header = {.sh_addr = address,
                                                 .sh_offset = segment->header.sh_offset + at,
                                                 .sh_size = MIN(end - address, size - at)}};
        break;
    }
    return NULL;
}

/* Leaves found->name NULL if there is no table. */
static pconv_error *find_table(const struct elf_file *file, struct elf_section *found)
{
    /* An external linker merges the table of a position-independent program into the last of these.
     */
    static const char *const places[] = {".gopclntab", ".data.rel.ro.gopclntab", ".data.rel.ro"};
    static const char *const segments[] = {".rodata", ".data", ".text"};
    for (size_t i = 0; i < COUNT_OF(places) && !found->name; i++)
        if (elf_file_section(file, places[i]))
            *found = *elf_file_section(file, places[i]);
    unsigned tries = 64;
    for (size_t i = 0; i < COUNT_OF(segments) && file->has_implied_sections; i++)
        VEC_EACH (section, &file->sections)
            if (!found->name && same_text(section->name, segments[i]))
                TRY(search_segment(file, section, &tries, found));
    return NULL;
}

pconv_error *go_table_create(const struct elf_file *file, struct go_table **created)
{
    struct elf_section section = {0};
    if (go_is_in(file))
        TRY(find_table(file, &section));
    if (!section.name)
        return NULL;
    struct go_table *table = *created = calloc(1, sizeof *table);
    TRY_ALLOC(table);
    TRY(elf_section_load(file, &section, &table->content, &table->bytes));
    for (struct cursor rest = cursor_over(table->content, table->bytes, file->swap); rest.left >= 8;
         cursor_take(&rest, 8))
        if (is_header(rest.at, file->swap))
            return read_header(table, file, rest,
                               section.header.sh_addr + table->bytes - rest.left);
    bool is_old =
        table->bytes >= 4 && load_u32((const uint8_t *)table->content, file->swap) == MAGIC_1_2;
    return error_new(PCONV_ERROR_INPUT, "%s: Go's table of functions is %s", file->path,
                     is_old ? "from before Go 1.16, and is not read" : "of an unknown version");
}

void go_table_destroy(struct go_table *table)
{
    if (!table)
        return;
    free(table->content);
    free(table->function_data);
    free(table);
}

size_t go_table_bytes(const struct go_table *table)
{
    return table ? table->bytes : 0;
}
