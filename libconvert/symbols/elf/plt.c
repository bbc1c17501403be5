#include "symbols/elf/plt.h"

#include "symbols/elf/stub_code.h"

/* A word of the global offset table, and the function whose address it gets. */
struct slot {
    uint64_t address;
    const char *name;  /* or NULL */
    uint64_t resolver; /* the resolver's address, for an indirect function in this file */
};

struct symbol_list {
    Elf_Data *entries;
    char *names;
    size_t names_size;
};

struct stubs {
    const struct elf_file *file;
    struct symbol_table *table;
    struct symbol_list dynamic, complete; /* .dynsym and .symtab */
    VEC(struct slot) slots;
    VEC(uint64_t) lazy_slots; /* by the number that a lazy stub pushes */
    VEC(struct slot) resolvers;
};

static void stubs_deinit(struct stubs *stubs)
{
    free(stubs->dynamic.names);
    free(stubs->complete.names);
    free(stubs->slots.items);
    free(stubs->lazy_slots.items);
    free(stubs->resolvers.items);
}

bool plt_is_stub_section(const struct elf_section *section)
{
    return (section->header.sh_flags & SHF_EXECINSTR) && section->header.sh_type == SHT_PROGBITS &&
           (starts_with(section->name, ".plt") || same_text(section->name, ".iplt"));
}

static pconv_error *load_list(const struct elf_file *file, uint32_t type, struct symbol_list *list)
{
    const struct elf_section *section = elf_file_section_of_type(file, type);
    if (!section || section->header.sh_link >= file->sections.count)
        return NULL;
    list->entries = elf_section_entries(file, section);
    TRY(elf_library_check_memory(NULL));
    return elf_section_load(file, &file->sections.items[section->header.sh_link], &list->names,
                            &list->names_size);
}

static const char *symbol_name(const struct symbol_list *list, const GElf_Sym *symbol)
{
    return symbol->st_name < list->names_size ? list->names + symbol->st_name : NULL;
}

static pconv_error *read_relocations(struct stubs *stubs, const struct elf_section *section)
{
    Elf_Data *entries = elf_section_entries(stubs->file, section);
    bool is_x86 = stubs->file->header.e_machine == EM_X86_64,
         is_lazy = same_text(section->name, ".rela.plt");
    TRY(elf_library_check_memory(NULL));
    GElf_Rela entry;
    GElf_Sym symbol;
    for (int i = 0; entries && gelf_getrela(entries, i, &entry); i++) {
        uint64_t type = GELF_R_TYPE(entry.r_info);
        struct slot slot = {entry.r_offset};
        if (type == (is_x86 ? R_X86_64_IRELATIVE : R_AARCH64_IRELATIVE))
            slot.resolver = (uint64_t)entry.r_addend;
        else if ((is_x86 ? type == R_X86_64_JUMP_SLOT || type == R_X86_64_GLOB_DAT
                         : type == R_AARCH64_JUMP_SLOT || type == R_AARCH64_GLOB_DAT) &&
                 gelf_getsym(stubs->dynamic.entries, (int)GELF_R_SYM(entry.r_info), &symbol))
            slot.name = symbol_name(&stubs->dynamic, &symbol);
        if (slot.name || slot.resolver)
            TRY(vec_push(&stubs->slots, slot));
        if (is_lazy)
            TRY(vec_push(&stubs->lazy_slots, slot.address));
    }
    return NULL;
}

static pconv_error *add_resolvers(struct stubs *stubs, const struct symbol_list *list)
{
    GElf_Sym symbol;
    /* mold also gives this type to imports, which have no address. */
    for (int i = 1; list->entries && gelf_getsym(list->entries, i, &symbol); i++)
        if (GELF_ST_TYPE(symbol.st_info) == STT_GNU_IFUNC && symbol.st_value &&
            symbol_name(list, &symbol))
            TRY(vec_push(&stubs->resolvers,
                         (struct slot){symbol.st_value, symbol_name(list, &symbol)}));
    return NULL;
}

static pconv_error *read_resolvers(struct stubs *stubs)
{
    TRY(load_list(stubs->file, SHT_SYMTAB, &stubs->complete));
    TRY(add_resolvers(stubs, &stubs->dynamic));
    TRY(add_resolvers(stubs, &stubs->complete));
    return vec_sort_by_key(&stubs->resolvers);
}

static const char *name_of_slot(const struct stubs *stubs, uint64_t address)
{
    size_t before = vec_count_up_to(&stubs->slots, address);
    const struct slot *slot = before ? &stubs->slots.items[before - 1] : NULL;
    if (!slot || slot->address != address)
        return NULL;
    const char *best = slot->name;
    for (size_t i = vec_count_up_to(&stubs->resolvers, slot->resolver);
         i-- > 0 && stubs->resolvers.items[i].address == slot->resolver;)
        if (!best ||
            name_is_better_alias(stubs->resolvers.items[i].name, ALIAS_GLOBAL, best, ALIAS_GLOBAL))
            best = stubs->resolvers.items[i].name;
    return best;
}

static pconv_error *add_stub(struct stubs *stubs, uint64_t start, uint64_t size, uint64_t slot)
{
    const char *name = name_of_slot(stubs, slot);
    if (!name || !*name)
        return NULL;
    size_t length = strcspn(name, "@"); /* without a version */
    char *full = arena_allocate(&stubs->table->names, length + sizeof PLT_SUFFIX);
    TRY_ALLOC(full);
    stpcpy(mempcpy(full, name, length), PLT_SUFFIX);
    return vec_push(&stubs->table->symbols, (struct symbol){start, saturating_add(start, size),
                                                            full, ALIAS_GLOBAL, NAME_STUB});
}

static pconv_error *read_stubs(struct stubs *stubs, const struct elf_section *section)
{
    const struct elf_file *file = stubs->file;
    AUTO_FREE char *content = NULL;
    size_t size;
    TRY(elf_section_load(file, section, &content, &size));
    for (struct cursor code = cursor_over(content, size, file->swap); code.left;) {
        uint64_t start = section->header.sh_addr + size - code.left;
        struct stub_code stub = stub_code_read(file->header.e_machine, &code, start);
        if (stub.kind == STUB_JUMP)
            TRY(add_stub(stubs, start, stub.size, stub.target));
        if (stub.kind == STUB_NUMBER && stub.target < stubs->lazy_slots.count)
            TRY(add_stub(stubs, start, stub.size, stubs->lazy_slots.items[stub.target]));
    }
    return NULL;
}

pconv_error *plt_add_stubs(const struct elf_file *file, struct symbol_table *table)
{
    if (!stub_code_is_known(file->header.e_machine))
        return NULL;
    SCOPED(stubs_deinit) struct stubs stubs = {file, table};
    TRY(load_list(file, SHT_DYNSYM, &stubs.dynamic));
    VEC_EACH (section, &file->sections)
        if (section->header.sh_type == SHT_RELA && (section->header.sh_flags & SHF_ALLOC))
            TRY(read_relocations(&stubs, section));
    TRY(vec_sort_by_key(&stubs.slots));
    bool has_resolvers = false;
    VEC_EACH (slot, &stubs.slots)
        has_resolvers |= !slot->name;
    if (has_resolvers)
        TRY(read_resolvers(&stubs));
    VEC_EACH (section, &file->sections)
        if (plt_is_stub_section(section))
            TRY(read_stubs(&stubs, section));
    return NULL;
}
