#include "symbolize/code_map.h"

#include "symbols/elf/binary.h"

void code_map_init(struct code_map *map, const struct symbol_options *options,
                   struct symbol_store *store)
{
    *map = (struct code_map){
        .origin = {.clock = CLOCK_OF_EACH_JIT, .lacks_kernel_map = true},
        .locator = {options, store, &map->origin, .files = &map->history.files},
    };
}

void code_map_close_sources(struct code_map *map)
{
    for (uint32_t part = 0; map->sources && part < code_map_part_count(map); part++) {
        source_close(&map->sources[part].source);
        map->sources[part].is_open = false;
    }
}

void code_map_deinit(struct code_map *map)
{
    code_map_close_sources(map);
    free(map->sources);
    elf_file_close(&map->given_file);
    jit_index_deinit(&map->jit);
    history_deinit(&map->history);
    enclosed_destroy(map->locator.enclosed);
}

pconv_error *code_map_seal(struct code_map *map)
{
    TRY(history_seal(&map->history));
    map->locator.kernel = file_table_kernel(&map->history.files);
    host_init(&map->locator.host);
    return symbol_store_list_binaries(map->locator.store, &map->locator);
}

pconv_error *code_map_open_jit(struct code_map *map, struct feedback *feedback)
{
    TRY(jit_index_open(&map->jit, &map->history, &map->locator, feedback));
    TRY_ALLOC(map->sources = calloc(code_map_part_count(map) + 1, sizeof *map->sources));
    return NULL;
}

const struct mapped_file *code_map_file(const struct code_map *map, uint32_t part)
{
    return part < code_map_file_count(map) ? &map->history.files.files.items[part] : NULL;
}

const struct jit_source *code_map_jit(const struct code_map *map, uint32_t part)
{
    uint32_t files = code_map_file_count(map);
    return part >= files && part != NO_ID ? &map->jit.sources.items[part - files] : NULL;
}

/* Generated code comes first, because V8 lists code that lies inside its own executable. */
struct found_code code_map_find(const struct code_map *map, uint32_t space, uint64_t address,
                                uint64_t when, struct validity *validity)
{
    struct found_code code = {jit_index_find(&map->jit, space, address, when, validity), NO_ID};
    if (code.generated.source != NO_ID)
        return code;
    code.region = history_find_region(&map->history, space, address, when, validity);
    if (code.region == NO_ID && !map->origin.has_times)
        code.region = history_find_later_region(&map->history, space, address);
    return code;
}

struct position code_map_position(const struct code_map *map, struct found_code code,
                                  uint64_t address)
{
    uint32_t jit = code.generated.source;
    if (jit != NO_ID)
        return (struct position){
            jit_offset(map->jit.sources.items[jit].table, code.generated.code, address),
            code_map_file_count(map) + jit};
    if (code.region == NO_ID)
        return (struct position){address, NO_ID};
    const struct region *region = &map->history.regions.items[code.region];
    return (struct position){region_offset_of(region, address), region->file};
}

static pconv_error *open_source(const struct code_map *map, uint32_t part,
                                struct symbol_source *source)
{
    const struct mapped_file *file = code_map_file(map, part);
    if (!file)
        return source_open_jit(source, code_map_jit(map, part));
    if (file->kind == CODE_ELF && map->given_file)
        return source_open_given(source, &map->locator, map->given_file);
    if (file->kind == CODE_ELF && map->given_id.size)
        return binary_load_index(source, &map->locator, map->given_id);
    return source_open(source, &map->locator, file);
}

pconv_error *code_map_source(struct code_map *map, uint32_t part,
                             const struct symbol_source **source)
{
    struct part_source *entry = &map->sources[part];
    const struct mapped_file *file = code_map_file(map, part);
    bool awaits_returns = file && file->awaits_returns;
    *source = &entry->source;
    if (entry->is_open && entry->is_provisional == awaits_returns)
        return NULL;
    /* The provisional source keeps its tables in the cache until the final one holds them. */
    struct symbol_source provisional = entry->source;
    pconv_error *error = open_source(map, part, &entry->source);
    source_close(&provisional);
    entry->is_open = !error;
    entry->is_provisional = awaits_returns;
    return error;
}
