#include "symbols/elf/plt.h"

#include "base/cursor.h"

/* A word of the global offset table, and the function whose address it gets. */
struct slot {
    uint64_t address;
    const char *name;  /* or NULL */
    uint64_t resolver; /* of an indirect function of the file's own, which has no name here */
};

struct stubs {
    const struct elf_file *file;
    struct symbol_table *table;
    VEC(struct slot) slots;
    VEC(uint64_t) lazy_slots; /* by the number that a lazy stub pushes */
    VEC(struct slot) resolvers;
};

static void stubs_deinit(struct stubs *stubs)
{
    free(stubs->slots.items);
    free(stubs->lazy_slots.items);
    free(stubs->resolvers.items);
}

bool plt_is_stub_section(const struct elf_section *section)
{
    return (section->header.sh_flags & SHF_EXECINSTR) && section->header.sh_type == SHT_PROGBITS &&
           (starts_with(section->name, ".plt") || same_text(section->name, ".iplt"));
}

static const char *symbol_name(const struct elf_file *file, const struct elf_section *symbols,
                               const GElf_Sym *symbol)
{
    return elf_strptr(file->elf, symbols->header.sh_link, symbol->st_name);
}

static pconv_error *read_relocations(struct stubs *stubs, const struct elf_section *section)
{
    const struct elf_file *file = stubs->file;
    const struct elf_section *symbols =
        &file->sections
             .items[section->header.sh_link < file->sections.count ? section->header.sh_link : 0];
    Elf_Data *entries = elf_getdata(section->handle, NULL),
             *symbol_data = elf_getdata(symbols->handle, NULL);
    bool is_x86 = file->header.e_machine == EM_X86_64,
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
                         : type == R_AARCH64_JUMP_SLOT) &&
                 gelf_getsym(symbol_data, (int)GELF_R_SYM(entry.r_info), &symbol))
            slot.name = symbol_name(file, symbols, &symbol);
        TRY(elf_library_check_memory(NULL));
        if (slot.name || slot.resolver)
            TRY(vec_push(&stubs->slots, slot));
        if (is_lazy)
            TRY(vec_push(&stubs->lazy_slots, slot.address));
    }
    return NULL;
}

static pconv_error *read_resolvers(struct stubs *stubs)
{
    const struct elf_section *symbols = elf_file_section_of_type(stubs->file, SHT_DYNSYM);
    if (!symbols)
        symbols = elf_file_section_of_type(stubs->file, SHT_SYMTAB);
    Elf_Data *data = symbols ? elf_getdata(symbols->handle, NULL) : NULL;
    GElf_Sym symbol;
    for (int i = 1; data && gelf_getsym(data, i, &symbol); i++)
        if (GELF_ST_TYPE(symbol.st_info) == STT_GNU_IFUNC &&
            symbol_name(stubs->file, symbols, &symbol))
            TRY(vec_push(
                &stubs->resolvers,
                (struct slot){symbol.st_value, symbol_name(stubs->file, symbols, &symbol)}));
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
    char *full = arena_allocate(&stubs->table->names, strlen(name) + sizeof PLT_SUFFIX);
    TRY_ALLOC(full);
    stpcpy(stpcpy(full, name), PLT_SUFFIX);
    return vec_push(&stubs->table->symbols, (struct symbol){start, saturating_add(start, size),
                                                            full, ALIAS_GLOBAL, NAME_STUB});
}

static bool skip_bytes(struct cursor *code, const char *bytes)
{
    return code->left >= strlen(bytes) && !memcmp(code->at, bytes, strlen(bytes)) &&
           cursor_take(code, strlen(bytes));
}

/* [endbr64] [bnd] jmp *SLOT(%rip); or, where that is in .plt.sec, endbr64; push $NUMBER */
static pconv_error *read_x86_stubs(struct stubs *stubs, const struct elf_section *section,
                                   struct cursor all)
{
    bool is_short =
        all.left >= 8 && !memcmp(all.at, "\xff\x25", 2) && !memcmp(all.at + 6, "\x66\x90", 2);
    size_t size = is_short ? 8 : 16;
    for (uint64_t start = section->header.sh_addr; all.left >= size; start += size) {
        struct cursor code = cursor_split(&all, size);
        bool is_marked = skip_bytes(&code, "\xf3\x0f\x1e\xfa");
        skip_bytes(&code, "\xf2");
        if (skip_bytes(&code, "\xff\x25")) {
            uint64_t distance = (uint64_t)(int32_t)cursor_u32(&code);
            TRY(add_stub(stubs, start, size, start + size - code.left + distance));
        } else if (is_marked && skip_bytes(&code, "\x68")) {
            uint32_t number = cursor_u32(&code);
            if (number < stubs->lazy_slots.count)
                TRY(add_stub(stubs, start, size, stubs->lazy_slots.items[number]));
        }
    }
    return NULL;
}

/* [bti c] adrp x16, PAGE; ldr x17, [x16, OFFSET]; ...; br x17 */
static pconv_error *read_aarch64_stubs(struct stubs *stubs, const struct elf_section *section,
                                       struct cursor code)
{
    const uint32_t bti_c = 0xd503245f, br_x17 = 0xd61f0220;
    uint64_t start = 0, page = 0, slot = 0;
    code.swap = HOST_IS_BIG_ENDIAN;
    uint32_t previous = 0;
    for (uint64_t address = section->header.sh_addr; code.left >= 4; address += 4) {
        uint32_t word = cursor_u32(&code);
        if ((word & 0x9f00001f) == 0x90000010) {
            uint64_t pages = (word >> 29 & 3) | (word >> 5 & 0x7ffff) << 2;
            page = (address & ~UINT64_C(0xfff)) + (((pages ^ 0x100000) - 0x100000) << 12);
            start = previous == bti_c ? address - 4 : address;
        } else if ((word & 0xffc003ff) == 0xf9400211) {
            slot = page + UINT64_C(8) * (word >> 10 & 0xfff);
        } else if (word == br_x17 && slot) {
            TRY(add_stub(stubs, start, address + 4 - start, slot));
            slot = 0;
        }
        previous = word;
    }
    return NULL;
}

pconv_error *plt_add_stubs(const struct elf_file *file, struct symbol_table *table)
{
    bool is_x86 = file->header.e_machine == EM_X86_64;
    if (!is_x86 && file->header.e_machine != EM_AARCH64)
        return NULL;
    SCOPED(stubs_deinit) struct stubs stubs = {file, table};
    VEC_EACH (section, &file->sections)
        if (section->header.sh_type == SHT_RELA && (section->header.sh_flags & SHF_ALLOC))
            TRY(read_relocations(&stubs, section));
    TRY(vec_sort_by_key(&stubs.slots));
    bool has_resolvers = false;
    VEC_EACH (slot, &stubs.slots)
        has_resolvers |= !slot->name;
    if (has_resolvers)
        TRY(read_resolvers(&stubs));
    VEC_EACH (section, &file->sections) {
        AUTO_FREE char *code = NULL;
        size_t size;
        if (!plt_is_stub_section(section))
            continue;
        TRY(elf_section_load(file, section, &code, &size));
        TRY((is_x86 ? read_x86_stubs : read_aarch64_stubs)(&stubs, section,
                                                           cursor_over(code, size, file->swap)));
    }
    return NULL;
}
