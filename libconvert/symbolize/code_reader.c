#include "symbolize/code_reader.h"

#include "symbolize/routines.h"
#include "symbols/jit/discover.h"

/* No real function is larger, and a symbol without a size can seem to be. */
#define LARGEST_ROUTINE ((uint64_t)16 << 20)

static pconv_error *read_routine(const struct routine *routine, struct machine_code *code)
{
    const struct jit_source *jit = code_map_jit(routine->map, routine->part);
    const struct symbol_source *source;
    SCOPED(code_window_deinit) struct code_window window = {0};
    SCOPED(source_close) struct symbol_source failure = {0};
    *code = (struct machine_code){0};
    TRY(code_map_source(routine->map, routine->part, &source));
    uint64_t address;
    if (!source_address_of(source, routine->offset_in_part, &address))
        return NULL;
    TRY(source_absorb(
        &failure,
        source_read_code(source, address, (size_t)MIN(routine->size, LARGEST_ROUTINE), &window)));
    /* A debug file has the addresses of the code, but not its bytes. */
    if (!window.size || (!jit && !elf_file_has_code(window.binary)))
        return NULL;
    *code = (struct machine_code){jit ? (uint16_t)jit->table->header.machine
                                      : window.binary->header.e_machine,
                                  jit ? routine->offset : address, window.bytes, window.size};
    window.bytes = NULL;
    return NULL;
}

/* Where a JIT has reused an address, nothing says which code a jump to it meant. */
static bool was_reused(const struct jit_table *table, uint64_t address)
{
    size_t last = range_history_find_before(&table->ranges, address, table->ranges.ranges.count);
    return last != SIZE_MAX && range_history_find_before(&table->ranges, address, last) != SIZE_MAX;
}

static struct position place_from_generated(const struct routine *routine, uint64_t address)
{
    const struct code_map *map = routine->map;
    if (address - routine->offset < routine->size)
        return (struct position){routine->offset_in_part + (address - routine->offset),
                                 routine->part};
    uint32_t space = jit_space_of_pid(&map->jit, code_map_jit(map, routine->part)->pid);
    struct found_code code = code_map_find(map, space, address, JIT_LATEST, &ALWAYS);
    if (code.generated.source != NO_ID &&
        was_reused(map->jit.sources.items[code.generated.source].table, address))
        return (struct position){.part = NO_ID};
    return code_map_position(map, code, address);
}

static struct position place_in_file(const struct symbol_source *source, uint32_t part,
                                     uint64_t address)
{
    VEC_EACH (placement, &source->placements)
        if (address - placement->address < placement->end - placement->offset)
            return (struct position){address - placement->address + placement->offset, part};
    return (struct position){.part = NO_ID};
}

static pconv_error *copy_text(struct code_description *description, const char **text)
{
    if (*text)
        TRY_ALLOC(*text = arena_copy(&description->texts, *text, strlen(*text)));
    return NULL;
}

static pconv_error *describe_address(const struct routine *routine, uint64_t address,
                                     struct code_description *description)
{
    struct code_map *map = routine->map;
    const struct symbol_source *source;
    code_description_deinit(description);
    *description = (struct code_description){0};
    TRY(code_map_source(map, routine->part, &source));
    struct position position = code_map_jit(map, routine->part)
                                   ? place_from_generated(routine, address)
                                   : place_in_file(source, routine->part, address);
    if (position.part == NO_ID)
        return NULL;

    SCOPED(answers_deinit) struct answers answers = {map->locator.options};
    TRY(code_map_source(map, position.part, &source));
    TRY(source_look_up(source, &position.offset, 1, &answers));
    VEC_EACH (found, &answers.lines) {
        const struct answer_function *function = &answers.functions.items[found->function];
        struct code_line line = {function->name, function->origin.file, found->number};
        TRY(copy_text(description, &line.function));
        TRY(copy_text(description, &line.file));
        TRY(vec_push(&description->lines, line));
    }

    struct extent extent;
    const struct mapped_file *file = code_map_file(map, position.part);
    TRY(routines_find_extent(map, position, &extent));
    description->has_start = extent.size;
    description->start_offset = extent.start;
    description->distance = position.offset - extent.start;
    description->module = file ? file->path : NULL;
    return NULL;
}

const struct code_reader symbolizer_code_reader = {read_routine, describe_address};
