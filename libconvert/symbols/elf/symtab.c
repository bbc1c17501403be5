#include "symbols/elf/symtab.h"

#define HIDDEN_VERSION 0x8000

struct listing {
    const struct elf_file *file;
    Elf_Data *symbols, *versions, *large_indexes;
    bool has_locals; /* true for .symtab; .dynsym lists only exported functions */
    const char *names;
    size_t names_size;
};

static enum alias_rank rank_of(const struct listing *listing, int index, const GElf_Sym *entry,
                               const char *name)
{
    if (GELF_ST_BIND(entry->st_info) == STB_LOCAL)
        return ALIAS_LOCAL;
    GElf_Versym version = 0;
    if (listing->versions)
        gelf_getversym(listing->versions, index, &version);
    const char *at = strchr(name, '@');
    if ((version & HIDDEN_VERSION) || (at && at[1] != '@'))
        return ALIAS_OLD_VERSION;
    return GELF_ST_BIND(entry->st_info) == STB_WEAK ? ALIAS_WEAK : ALIAS_GLOBAL;
}

/* Assemblers' own labels, and the $x and $d that mark code and data on Arm and RISC-V. */
static bool is_noise(const char *name)
{
    return !*name || name[0] == '$' || starts_with(name, ".L") || starts_with(name, ".annobin");
}

/* Labels that mark where code ends, and name nothing. */
static bool is_end_label(const char *name)
{
    return ends_with(name, "etext") || ends_with(name, "_text_end") ||
           starts_with(name, "__stop_") || same_text(name, "_einittext");
}

/* In a file without section headers, a symbol's section number means nothing. Go by its address. */
static size_t implied_section_of(const struct elf_file *file, const GElf_Sym *entry)
{
    if (entry->st_shndx == SHN_UNDEF || GELF_ST_TYPE(entry->st_info) == STT_OBJECT)
        return SHN_UNDEF;
    VEC_EACH (section, &file->sections)
        if (entry->st_value - section->header.sh_addr < section->header.sh_size)
            return (size_t)(section - file->sections.items);
    return SHN_UNDEF;
}

static pconv_error *add_entry(const struct listing *listing, int index, const GElf_Sym *entry,
                              size_t section_number, struct symbol_table *table)
{
    const struct elf_file *file = listing->file;
    if (file->has_implied_sections)
        section_number = implied_section_of(file, entry);
    if (section_number >= file->sections.count || entry->st_name >= listing->names_size)
        return NULL;
    const GElf_Shdr *section = &file->sections.items[section_number].header;
    const char *name = listing->names + entry->st_name;
    int type = GELF_ST_TYPE(entry->st_info);
    bool is_function = type == STT_FUNC || type == STT_GNU_IFUNC;
    bool is_wanted_variable = table->keeps_all_names && type == STT_OBJECT &&
                              (section->sh_flags & SHF_ALLOC) && entry->st_size;
    if ((!(section->sh_flags & SHF_EXECINSTR) && !is_wanted_variable) || is_noise(name) ||
        (!is_function && type != STT_NOTYPE && type != STT_OBJECT))
        return NULL;

    struct symbol symbol = {.start = entry->st_value, .name = name};
    if (file->header.e_type == ET_REL)
        symbol.start += section->sh_addr;
    if (is_function && file->header.e_machine == EM_ARM)
        symbol.start &= ~(uint64_t)1; /* the Thumb bit */
    symbol.rank =
        is_function || is_wanted_variable ? rank_of(listing, index, entry, name) : ALIAS_LABEL;
    symbol.end = saturating_add(symbol.start, entry->st_size);
    symbol.open_ended = !entry->st_size;
    /* Without the local functions, the next symbol says nothing about where this one ends. */
    if (symbol.open_ended && listing->has_locals && symbol.start >= section->sh_addr)
        symbol.end = saturating_add(section->sh_addr, section->sh_size);
    if (symbol.open_ended && (type == STT_OBJECT || is_end_label(name)))
        symbol.end = symbol.start;
    return vec_push(&table->symbols, symbol);
}

/* Go's functions lie between two marks; C that is linked with them lies outside. */
static void mark_go_functions(struct symbol *symbols, size_t count)
{
    uint64_t start = UINT64_MAX, end = 0;
    for (size_t i = 0; i < count; i++) {
        if (symbols[i].name[0] != 'r')
            continue;
        if (same_text(symbols[i].name, "runtime.text"))
            start = symbols[i].start;
        if (same_text(symbols[i].name, "runtime.etext"))
            end = symbols[i].start;
    }
    for (size_t i = 0; i < count && start < end; i++)
        if (symbols[i].start >= start && symbols[i].start < end)
            symbols[i].style = NAME_GO;
}

static pconv_error *add_section(const struct elf_file *file, uint32_t section_type,
                                struct symbol_table *table)
{
    const struct elf_section *section = elf_file_section_of_type(file, section_type);
    if (!section)
        return NULL;
    bool is_dynamic = section_type == SHT_DYNSYM;
    struct listing listing = {
        .file = file,
        .symbols = elf_section_entries(file, section),
        .versions = is_dynamic ? elf_file_entries_of_type(file, SHT_GNU_versym) : NULL,
        .large_indexes = is_dynamic ? NULL : elf_file_entries_of_type(file, SHT_SYMTAB_SHNDX),
        .has_locals = !is_dynamic,
    };
    TRY(elf_library_check_memory(NULL));
    if (!listing.symbols || section->header.sh_link >= file->sections.count)
        return error_new(PCONV_ERROR_INPUT, "%s: section %s is damaged", file->path, section->name);

    const struct elf_section *strings = &file->sections.items[section->header.sh_link];
    TRY(elf_section_size(file, strings, &listing.names_size));
    char *names = arena_allocate(&table->names, listing.names_size + 1);
    TRY_ALLOC(listing.names = names);
    TRY(elf_section_read(file, strings, names, listing.names_size));

    size_t first = table->symbols.count;
    TRY(vec_reserve(&table->symbols, listing.symbols->d_size / sizeof(Elf64_Sym)));
    GElf_Sym entry;
    Elf32_Word large = 0;
    for (int i = 1; gelf_getsymshndx(listing.symbols, listing.large_indexes, i, &entry, &large);
         i++)
        if (entry.st_shndx < SHN_LORESERVE || entry.st_shndx == SHN_XINDEX)
            TRY(add_entry(&listing, i, &entry,
                          entry.st_shndx == SHN_XINDEX ? large : entry.st_shndx, table));
    if (table->symbols.count > first)
        mark_go_functions(table->symbols.items + first, table->symbols.count - first);
    return NULL;
}

pconv_error *symtab_load(const struct elf_file *file, struct symbol_table *table)
{
    bool has_symtab = elf_file_section_of_type(file, SHT_SYMTAB) != NULL;
    TRY(add_section(file, has_symtab ? SHT_SYMTAB : SHT_DYNSYM, table));

    /* MiniDebugInfo lists just the functions that .dynsym does not. */
    SCOPED(elf_file_close) struct elf_file *mini = NULL;
    TRY(elf_library_check_memory(NULL));
    pconv_error *error = has_symtab ? NULL : elf_file_open_mini_debug(file, &mini);
    if (mini)
        error = add_section(mini, SHT_SYMTAB, table);
    if (error_is_of_machine(error))
        return error;
    pconv_error_free(error);
    return symbol_table_seal(table);
}

static bool find_address(const struct elf_file *file, uint32_t table, const char *name,
                         uint64_t *address)
{
    const struct elf_section *section = elf_file_section_of_type(file, table);
    Elf_Data *symbols = section ? elf_getdata(section->handle, NULL) : NULL;
    GElf_Sym entry;
    for (int i = 1; symbols && gelf_getsym(symbols, i, &entry); i++) {
        const char *candidate = elf_strptr(file->elf, section->header.sh_link, entry.st_name);
        if (candidate && entry.st_shndx != SHN_UNDEF && same_text(candidate, name)) {
            *address = entry.st_value;
            return true;
        }
    }
    return false;
}

bool symtab_address_of(const struct elf_file *file, const char *name, uint64_t *address)
{
    return find_address(file, SHT_DYNSYM, name, address) ||
           find_address(file, SHT_SYMTAB, name, address);
}
