#include "symbols/elf/binary.h"

#include "model/image_offsets.h"
#include "symbols/back_end.h"
#include "symbols/elf/identity.h"
#include "symbols/elf/locate.h"
#include "symbols/elf/plt.h"
#include "symbols/elf/relocation.h"
#include "symbols/elf/symtab.h"
#include "symbols/index/file_index.h"
#include "symbols/kernel/vdso.h"

#include <fcntl.h>

static pconv_error *load_symbol_table(const void *file, void **object)
{
    TRY_ALLOC(*object = calloc(1, sizeof(struct symbol_table)));
    return symtab_load(file, *object);
}

static pconv_error *load_stubs(const void *file, void **object)
{
    TRY_ALLOC(*object = calloc(1, sizeof(struct symbol_table)));
    TRY(plt_add_stubs(file, *object));
    return symbol_table_seal(*object);
}

static void destroy_symbol_table(void *table)
{
    symbol_table_deinit(table);
    free(table);
}

static size_t measure_symbol_table(const void *table)
{
    return symbol_table_bytes(table);
}

static const struct cache_kind symbol_table_kind = {load_symbol_table, destroy_symbol_table,
                                                    measure_symbol_table};

static const struct cache_kind stubs_kind = {load_stubs, destroy_symbol_table,
                                             measure_symbol_table};

static pconv_error *load_go(const void *file, void **object)
{
    struct go_table *table = NULL;
    pconv_error *error = go_table_create(file, &table);
    *object = table;
    return error || table ? error
                          : error_new(PCONV_ERROR_INPUT, "%s: Go's table of functions is missing",
                                      ((const struct elf_file *)file)->path);
}

static void destroy_go(void *table)
{
    go_table_destroy(table);
}

static size_t measure_go(const void *table)
{
    return go_table_bytes(table);
}

static const struct cache_kind go_kind = {load_go, destroy_go, measure_go};

static void credit(struct symbol_source *source, enum symbol_kind kind, const struct elf_file *file)
{
    source->kind = kind;
    source->file.size = 0;
    text_add(&source->file, file->path);
}

static pconv_error *hold_table(struct symbol_source *source, const struct cache_kind *kind,
                               const struct elf_file *file, void **table)
{
    struct cache_key key = cache_key_of_file(kind, &file->status, &file->build_id);
    return source_hold(source, source->locator->store->cache, &key, file, table);
}

/* A file of symbols, and its index if it has one. */
struct symbol_file {
    const struct elf_file *file;
    const struct file_index *index;
};

static pconv_error *use_code(struct symbol_source *source, struct symbol_file binary)
{
    void *table;
    if (source->kind != SYMBOLS_DWARF && go_is_in(binary.file)) {
        TRY(hold_table(source, &go_kind, binary.file, &table));
        source->back_end = &go_back_end;
        source->go = table;
        credit(source, SYMBOLS_GOPCLNTAB, binary.file);
    }
    if (!binary.index)
        TRY(hold_table(source, &stubs_kind, binary.file, &table));
    source->stubs = binary.index ? &binary.index->stubs : table;
    return NULL;
}

static pconv_error *use_symbol_table(struct symbol_source *source, struct symbol_file from)
{
    void *table;
    if (!from.index)
        TRY(hold_table(source, &symbol_table_kind, from.file, &table));
    source->symbols = from.index ? &from.index->symbols : table;
    if (source->symbols->symbols.count)
        credit(source,
               elf_file_section_of_type(from.file, SHT_SYMTAB) ? SYMBOLS_SYMTAB
               : elf_file_section(from.file, ".gnu_debugdata") ? SYMBOLS_MINIDEBUGINFO
                                                               : SYMBOLS_DYNSYM,
               from.file);
    return NULL;
}

static pconv_error *use_dwarf(struct symbol_source *source, struct symbol_file from,
                              const struct elf_file *shared)
{
    if (from.index) {
        source->chains = &from.index->chains;
    } else {
        struct cache_key key =
            cache_key_of_file(&dwarf_units_kind, &from.file->status, &from.file->build_id);
        key.variant = shared != NULL;
        void *units;
        TRY(source_hold(source, source->locator->store->cache, &key,
                        &(struct dwarf_files){from.file, shared}, &units));
        source->dwarf = units;
    }
    source->back_end = from.index ? &indexed_back_end : &dwarf_back_end;
    credit(source, SYMBOLS_DWARF, from.file);
    return NULL;
}

pconv_error *binary_load_symbols(struct symbol_source *source, const struct locator *locator,
                                 const char *path, const struct elf_file *binary)
{
    if (binary->build_id.size)
        source->build_id = binary->build_id;
    source->locator = locator;
    source->back_end = &symbol_table_back_end;
    text_add(&source->binary_path, binary->path);
    text_string(&source->binary_path);
    TRY(text_error(&source->binary_path));

    SCOPED(elf_file_close) struct elf_file *debug = NULL, *shared = NULL;
    TRY(source_absorb(source, locate_debug_file(locator, path, binary, source, &debug)));
    struct symbol_file own = {binary}, richest = {debug ? debug : binary};
    bool has_dwarf =
        elf_file_debug_section(richest.file, "info") && relocation_is_possible(richest.file);
    pconv_error *error =
        has_dwarf ? locate_shared_dwarf(locator, richest.file, source, &shared) : NULL;
    has_dwarf &= !error;
    TRY(source_absorb(source, error));
    TRY(file_index_hold(source, (struct indexed_file){richest.file, shared, has_dwarf},
                        &richest.index));
    own.index = richest.index;
    if (debug)
        TRY(file_index_hold(source, (struct indexed_file){binary}, &own.index));

    if (debug && elf_file_section_of_type(debug, SHT_SYMTAB))
        TRY(source_absorb(source, use_symbol_table(source, richest)));
    if (!source->symbols)
        TRY(source_absorb(source, use_symbol_table(source, own)));
    if (has_dwarf)
        TRY(source_absorb(source, use_dwarf(source, richest, shared)));
    if (elf_file_has_code(binary))
        TRY(source_absorb(source, use_code(source, own)));
    text_string(&source->file);
    if (source->back_end == &symbol_table_back_end &&
        !elf_file_section_of_type(richest.file, SHT_SYMTAB))
        source_explain(source, REASON_STRIPPED);
    return NULL;
}

pconv_error *binary_load_index(struct symbol_source *source, const struct locator *locator,
                               struct build_id id)
{
    *source = (struct symbol_source){.build_id = id, .locator = locator};
    const struct file_index *index;
    TRY(file_index_hold_by_id(source, &index));
    if (!index)
        return NULL;
    source->kind = index->chains.blocks.count ? SYMBOLS_DWARF : SYMBOLS_SYMTAB;
    source->back_end = &indexed_back_end;
    source->symbols = &index->symbols;
    source->stubs = &index->stubs;
    source->chains = &index->chains;
    return source_place_at(source, index->base);
}

pconv_error *binary_load_all_names(const struct symbol_source *source, struct symbol_table *table)
{
    SCOPED(elf_file_close) struct elf_file *binary = NULL, *debug = NULL;
    SCOPED(source_close) struct symbol_source search = {.build_id = source->build_id};
    if (!source->binary_path.size)
        return NULL;
    TRY(binary_reopen(source, &binary));
    TRY(source_absorb(&search, locate_debug_file(source->locator, source->binary_path.data, binary,
                                                 &search, &debug)));
    const struct elf_file *file =
        debug && elf_file_section_of_type(debug, SHT_SYMTAB) ? debug : binary;
    table->keeps_all_names = true;
    return file ? source_absorb(&search, symtab_load(file, table)) : NULL;
}

pconv_error *binary_place_segments(struct symbol_source *source, const struct elf_file *binary)
{
    source->elf_type = binary->header.e_type;
    VEC_EACH (segment, &binary->loads) {
        uint64_t size = MIN(segment->p_filesz, UINT64_MAX - segment->p_vaddr);
        struct placement placement = {segment->p_offset, saturating_add(segment->p_offset, size),
                                      segment->p_vaddr};
        if (segment->p_flags & PF_X)
            TRY(vec_push(&source->placements, placement));
    }
    return NULL;
}

/* The mapping may count its offsets as addresses, which a debug file alone can place too. */
static pconv_error *place_mapped(struct symbol_source *source, const struct elf_file *file,
                                 const struct mapped_file *mapped)
{
    uint64_t origin = image_offset_origin(mapped->map_offset);
    if (!origin)
        return binary_place_segments(source, file);
    source->elf_type = file->header.e_type;
    VEC_EACH (segment, &file->loads) {
        uint64_t start =
            segment->p_vaddr - (origin == FROM_IMAGE_START ? file->loads.items->p_vaddr : 0);
        if ((segment->p_flags & PF_X) && start < IMAGE_SIZE &&
            segment->p_memsz <= IMAGE_SIZE - start &&
            segment->p_memsz <= UINT64_MAX - segment->p_vaddr)
            TRY(vec_push(&source->placements,
                         (struct placement){origin + start, origin + start + segment->p_memsz,
                                            segment->p_vaddr}));
    }
    return NULL;
}

/* Whether the mapping is all of the segment, or the loader's first, which spans the whole file. */
static bool maps_segment(const struct mapped_file *mapped, const GElf_Phdr *segment, bool is_first,
                         uint64_t *first_page)
{
    for (uint64_t page = 4 << 10; page <= 64 << 10; page *= 4) {
        *first_page = segment->p_vaddr & -page;
        uint64_t end = (segment->p_vaddr + segment->p_memsz + page - 1) & -page;
        if (end - *first_page == mapped->map_size || (is_first && !mapped->map_offset))
            return true;
    }
    return false;
}

/* A debug file's segments have kept their addresses and sizes, but not their file offsets. */
static pconv_error *open_debug_file_alone(struct symbol_source *source,
                                          const struct locator *locator,
                                          const struct mapped_file *mapped)
{
    SCOPED(elf_file_close) struct elf_file *debug = NULL;
    TRY(locate_debug_file(locator, mapped->path, NULL, source, &debug));
    if (!debug)
        return NULL;
    if (image_offset_origin(mapped->map_offset)) {
        source->verified = true;
        TRY(place_mapped(source, debug, mapped));
        return binary_load_symbols(source, locator, mapped->path, debug);
    }
    struct placement placement = {mapped->map_offset,
                                  saturating_add(mapped->map_offset, mapped->map_size)};
    size_t matches = 0;
    VEC_EACH (segment, &debug->loads) {
        uint64_t first_page;
        if ((segment->p_flags & PF_X) &&
            maps_segment(mapped, segment, segment == debug->loads.items, &first_page)) {
            placement.address = first_page;
            matches++;
        }
    }
    if (matches != 1) {
        source_refuse(source,
                      "%s is not used: it holds no code, and the recording does not show which "
                      "part of it was mapped; supply the binary too, with --debug-dir",
                      debug->path);
        return NULL;
    }
    source->verified = true;
    TRY(vec_push(&source->placements, placement));
    return binary_load_symbols(source, locator, mapped->path, debug);
}

pconv_error *binary_locate(struct symbol_source *source, const struct locator *locator,
                           const struct mapped_file *recorded, struct elf_file **binary)
{
    source->build_id = recorded->build_id;
    if (recorded->kind == CODE_VDSO)
        return vdso_locate(source, locator, recorded, binary);
    struct mapped_file mapped = *recorded;
    bool is_of_another;
    TRY(identity_check_listed_id(locator, recorded, &is_of_another));
    if (!is_of_another) {
        TRY(locate_binary(locator, &mapped, source, binary));
        if (!source->disproves_build_id)
            return NULL;
    }
    /* The recorded id is that of another file. Drop it, or it would mislead later tools too. */
    mapped.build_id = source->build_id = (struct build_id){0};
    return locate_binary(locator, &mapped, source, binary);
}

pconv_error *binary_reopen(const struct symbol_source *source, struct elf_file **binary)
{
    const struct mapped_file *mapped = source->mapped;
    if (source->given) {
        int fd = fcntl(source->given->fd, F_DUPFD_CLOEXEC, 0);
        return elf_file_adopt(source->binary_path.data, &fd, binary);
    }
    if (mapped && mapped->kind == CODE_KERNEL && source->binary_path.size) {
        TRY(elf_file_open(source->binary_path.data, binary));
        if (*binary && source->build_id.size &&
            !build_id_equal(&(*binary)->build_id, &source->build_id))
            elf_file_close(binary);
        return NULL;
    }
    if (!mapped || (mapped->kind != CODE_ELF && mapped->kind != CODE_VDSO))
        return NULL;
    /*
     * The source already has its reason, so search with a scratch source whose reason is dropped.
     */
    SCOPED(source_close) struct symbol_source search = {0};
    return source_absorb(&search, binary_locate(&search, source->locator, mapped, binary));
}

pconv_error *binary_open(struct symbol_source *source, const struct locator *locator,
                         const struct mapped_file *mapped)
{
    SCOPED(elf_file_close) struct elf_file *binary = NULL;
    TRY(binary_locate(source, locator, mapped, &binary));
    if (locator->options->no_native) {
        source_forgive(source);
        source_explain(source, REASON_NO_NATIVE);
        source->back_end = &symbol_table_back_end; /* with no symbols, it still reads code */
        source->build_id = binary ? binary->build_id : source->build_id;
        return binary ? place_mapped(source, binary, mapped) : NULL;
    }
    if (!binary)
        return open_debug_file_alone(source, locator, mapped);
    source->verified = source->build_id.size > 0;
    TRY(place_mapped(source, binary, mapped));
    return binary_load_symbols(source, locator, mapped->path, binary);
}
