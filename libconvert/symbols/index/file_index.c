#include "symbols/index/file_index.h"

#include "symbols/elf/library.h"
#include "symbols/elf/plt.h"
#include "symbols/elf/symtab.h"
#include "symbols/go/table.h"
#include "symbols/index/origins.h"

#define KIND "symbols"

struct loading {
    const struct index_folder *folder;
    struct indexed_file indexed; /* its file is NULL to go by the build id alone */
    struct index_request request;
};

void file_index_unpack(struct file_index *index)
{
    struct cursor body = cursor_over(index->body.bytes, index->body.size, false);
    struct packed_strings strings = parts_take_strings(&body);
    index->base = cursor_u64(&body);
    parts_take_symbols(&body, strings, &index->symbols);
    parts_take_symbols(&body, strings, &index->stubs);
    if (body.left)
        chain_table_take(&index->chains, &body, strings);
    if (body.overrun)
        index_body_deinit(&index->body);
}

/* The DWARF is loaded outside the cache, because building uses it up. */
static pconv_error *add_chains(const struct loading *loading, struct string_packer *strings,
                               struct text *parts)
{
    void *units = NULL;
    pconv_error *error = elf_library_check_memory(dwarf_units_kind.load(
        &(struct dwarf_files){loading->indexed.file, loading->indexed.shared}, &units));
    if (!error)
        error = chain_table_build(units, loading->folder->threads, strings, parts);
    if (units)
        dwarf_units_kind.destroy(units);
    return error;
}

/* A damaged file fails here and gets no index, so every run still warns of it. */
static pconv_error *build(const void *context, struct text *body)
{
    const struct loading *loading = context;
    const struct elf_file *file = loading->indexed.file;
    SCOPED(symbol_table_deinit) struct symbol_table symbols = {0}, stubs = {0};
    elf_library_watch_memory();
    TRY(symtab_load(file, &symbols));
    if (elf_file_has_code(file))
        TRY(plt_add_stubs(file, &stubs));
    TRY(elf_library_check_memory(symbol_table_seal(&stubs)));

    SCOPED(string_packer_deinit) struct string_packer strings = {0};
    AUTO_FREE struct text parts = {0};
    text_add_bytes(&parts, &(uint64_t){elf_file_base(file)}, sizeof(uint64_t));
    TRY(parts_add_symbols(&parts, &strings, &symbols));
    TRY(parts_add_symbols(&parts, &strings, &stubs));
    if (loading->indexed.has_dwarf)
        TRY(add_chains(loading, &strings, &parts));
    return parts_join(body, &strings, &parts);
}

/* Having no index is remembered too, so that the folder is asked once however many jobs follow. */
static pconv_error *load(const void *context, void **object)
{
    const struct loading *loading = context;
    struct file_index *index = *object = calloc(1, sizeof *index);
    TRY_ALLOC(index);
    if (loading->indexed.file)
        TRY(index_folder_get(loading->folder, &loading->request, &index->body));
    else
        TRY(index_folder_find(loading->folder, KIND, &loading->request.build_id, &index->body));
    elf_library_watch_memory(); /* a build that ran out of memory has only cost time */
    file_index_unpack(index);
    return NULL;
}

static void destroy(void *object)
{
    index_body_deinit(&((struct file_index *)object)->body);
    free(object);
}

static size_t measure(const void *object)
{
    return sizeof(struct file_index) + ((const struct file_index *)object)->body.size;
}

static const struct cache_kind index_kind = {load, destroy, measure};

static pconv_error *hold(struct symbol_source *source, const struct loading *loading,
                         const struct stat *status, const struct file_index **index)
{
    const char *folder = loading->folder->path;
    struct cache_key key = cache_key_of_file(&index_kind, status, &loading->request.build_id);
    key.variant = XXH3_64bits_withSeed(folder, strlen(folder),
                                       loading->request.key + loading->folder->must_build);
    void *object;
    TRY(source_hold(source, source->locator->store->cache, &key, loading, &object));
    *index = ((struct file_index *)object)->body.bytes ? object : NULL;
    return NULL;
}

/* Go's own table needs no parsing, and the files that perf inject --jit writes never come again. */
static bool is_worth_an_index(struct indexed_file indexed)
{
    return (indexed.has_dwarf || !go_is_in(indexed.file)) &&
           !starts_with(file_name_of(indexed.file->path), "jitted-");
}

pconv_error *file_index_hold(struct symbol_source *source, struct indexed_file indexed,
                             const struct file_index **index)
{
    struct loading loading = {&source->locator->store->indexes, indexed,
                              .request = {.kind = KIND,
                                          .build_id = indexed.file->build_id,
                                          .files = {indexed.file, indexed.shared},
                                          .build = build,
                                          .context = &loading}};
    *index = NULL;
    if (!loading.folder->path || !is_worth_an_index(indexed))
        return NULL;
    loading.request.key = origins_shape(&loading.request) + indexed.has_dwarf;
    return hold(source, &loading, &indexed.file->status, index);
}

pconv_error *file_index_hold_by_id(struct symbol_source *source, const struct file_index **index)
{
    struct loading loading = {&source->locator->store->indexes,
                              .request.build_id = source->build_id};
    *index = NULL;
    return loading.folder->path ? hold(source, &loading, &(struct stat){0}, index) : NULL;
}
