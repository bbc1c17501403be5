#include "symbols/dwarf/units.h"

static void reader_destroy(struct dwarf_reader *reader)
{
    function_names_deinit(&reader->names);
    free(reader->walk.path.items);
    VEC_EACH (split, &reader->splits)
        dwarf_handle_close(&split->handle);
    table_deinit(&reader->splits);
    VEC_EACH (list, &reader->file_lists)
        line_table_deinit(&list->table);
    table_deinit(&reader->file_lists);
    dwarf_handle_close(&reader->main);
    dwarf_handle_close(&reader->shared);
    free(reader);
}

static pconv_error *reader_open(struct dwarf_reader *reader, const struct dwarf_units *units)
{
    TRY(dwarf_handle_open(&reader->main, &units->image));
    if (!reader->main.dwarf)
        return error_new(PCONV_ERROR_INPUT, "its DWARF cannot be read: %s", dwarf_errmsg(-1));
    TRY(dwarf_handle_open(&reader->shared, &units->shared_image));
    if (reader->shared.dwarf)
        dwarf_setalt(reader->main.dwarf, reader->shared.dwarf);
    return NULL;
}

pconv_error *dwarf_reader_borrow(struct dwarf_units *units, struct dwarf_reader **borrowed)
{
    pthread_mutex_lock(&units->lock);
    struct dwarf_reader *reader = units->idle_readers;
    if (reader)
        units->idle_readers = reader->next;
    pthread_mutex_unlock(&units->lock);
    if (!reader) {
        TRY_ALLOC(reader = calloc(1, sizeof *reader));
        pconv_error *error = elf_library_check_memory(reader_open(reader, units));
        if (error) {
            reader_destroy(reader);
            return error;
        }
    }
    *borrowed = reader;
    return NULL;
}

void dwarf_reader_return(struct dwarf_units *units, struct dwarf_reader *reader)
{
    pthread_mutex_lock(&units->lock);
    reader->next = units->idle_readers;
    units->idle_readers = reader;
    pthread_mutex_unlock(&units->lock);
}

/* Linkers leave the ranges of discarded code at or near address 0, outside all real code. */
static pconv_error *add_live_ranges(const struct dwarf_units *units, struct die_ranges ranges,
                                    struct range_map *map, size_t value)
{
    for (; die_ranges_next(&ranges);)
        if (range_map_find(&units->code, ranges.start) != NO_ID)
            TRY(range_map_add(map, ranges.start, ranges.end, (uint32_t)value));
    return NULL;
}

static void function_index_deinit(struct function_index *index)
{
    range_map_deinit(&index->ranges);
    free(index->dies.items);
    *index = (struct function_index){0};
}

static pconv_error *add_bounds(struct die_ranges ranges, address_list *bounds)
{
    while (die_ranges_next(&ranges))
        TRY(vec_append(bounds, ((uint64_t[]){ranges.start, ranges.end}), 2));
    return NULL;
}

/* `bounds` may be NULL. It gets the ends of the ranges of all functions and inlined calls. */
static pconv_error *index_functions(const struct dwarf_units *units, struct dwarf_reader *reader,
                                    const struct unit_view *view, struct function_index *index,
                                    address_list *bounds)
{
    bool deep = index == &view->tree->all_functions;
    Dwarf_Die root, *die;
    function_index_deinit(index); /* an earlier try may have run out of memory */
    elf_library_watch_memory();
    if (dwarf_offdie(view->dwarf, view->tree->die, &root)) {
        TRY(die_walk_start(&reader->walk, &root));
        for (;;) {
            TRY(die_walk_next(&reader->walk, &die));
            if (!die)
                break;
            int tag = dwarf_tag(die);
            reader->walk.enter = deep || tag == DW_TAG_namespace || tag == DW_TAG_module;
            size_t before = index->ranges.ranges.count;
            if (tag == DW_TAG_subprogram)
                TRY(add_live_ranges(units, die_ranges_of(die, view->tree->rules), &index->ranges,
                                    index->dies.count));
            if (index->ranges.ranges.count > before)
                TRY(vec_push(&index->dies, dwarf_dieoffset(die)));
            if (bounds && (index->ranges.ranges.count > before || tag == DW_TAG_inlined_subroutine))
                TRY(add_bounds(die_ranges_of(die, view->tree->rules), bounds));
        }
    }
    TRY(elf_library_check_memory(range_map_seal(&index->ranges)));
    index->ready = true;
    return NULL;
}

static pconv_error *read_lines(const struct dwarf_units *units, struct dwarf_reader *reader,
                               struct unit *unit)
{
    Dwarf_Die root;
    line_table_deinit(&unit->lines);
    if (dwarf_offdie(reader->main.dwarf, unit->own.die, &root) &&
        dwarf_hasattr(&root, DW_AT_stmt_list)) {
        struct line_program program = {
            .image = &units->image,
            .code = &units->code,
            .offset = die_number(&root, DW_AT_stmt_list),
            .unit_folder =
                unit->link.name ? unit->link.folder : die_inherited_text(&root, DW_AT_comp_dir),
        };
        TRY(line_table_read(&unit->lines, &program));
    }
    TRY(elf_library_check_memory(NULL));
    unit->lines_ready = true;
    return NULL;
}

/* Loads the split half of a unit. A missing one is looked for again, since it may have appeared. */
static pconv_error *view_split_half(struct dwarf_units *units, struct dwarf_reader *reader,
                                    const struct split_finder *finder, struct unit_view *view)
{
    struct unit *unit = view->unit;
    if (!unit->split)
        TRY_ALLOC(unit->split = calloc(1, sizeof *unit->split));
    struct split_half *split = unit->split;
    if (!split->tree.die) {
        pconv_error *error =
            split_unit_load(&split->unit, &unit->link, &units->image, &units->package, finder);
        if (error && pconv_error_get_code(error) != PCONV_ERROR_INPUT)
            return error;
        pconv_error_free(error);
        split->tree = (struct unit_tree){split->unit.die, &split->unit.ranges};
    }
    if (!split->tree.die)
        return NULL;
    struct split_handle fresh = {unit};
    uint32_t at;
    TRY(table_intern(&reader->splits, &fresh, &at));
    struct dwarf_handle *handle = &reader->splits.items[at].handle;
    if (!handle->dwarf) {
        dwarf_handle_close(handle);
        TRY(dwarf_handle_open(handle, &split->unit.image));
        TRY_ALLOC(handle->dwarf);
    }
    *view = (struct unit_view){unit, &split->tree, handle->dwarf};
    return NULL;
}

pconv_error *unit_prepare(struct dwarf_units *units, struct dwarf_reader *reader, struct unit *unit,
                          const struct split_finder *finder, struct unit_view *view)
{
    *view = (struct unit_view){unit, &unit->own, reader->main.dwarf};
    pthread_mutex_lock(&unit->lock);
    pconv_error *error = unit->lines_ready ? NULL : read_lines(units, reader, unit);
    if (!error && unit->link.name)
        error = view_split_half(units, reader, finder, view);
    if (!error && !view->tree->top_functions.ready)
        error = index_functions(units, reader, view, &view->tree->top_functions, NULL);
    pthread_mutex_unlock(&unit->lock);
    return error;
}

static Dwarf_Off function_at(const struct function_index *index, uint64_t address)
{
    uint32_t id = range_map_find(&index->ranges, address);
    return id == NO_ID ? 0 : index->dies.items[id];
}

pconv_error *unit_find_function(struct dwarf_units *units, struct dwarf_reader *reader,
                                const struct unit_view *view, uint64_t address, Dwarf_Off *function)
{
    struct unit_tree *tree = view->tree;
    *function = function_at(&tree->top_functions, address);
    if (*function)
        return NULL;

    /* Functions inside types are rare and types make up most of a unit, so search them only now. */
    pthread_mutex_lock(&view->unit->lock);
    pconv_error *error = tree->all_functions.ready
                             ? NULL
                             : index_functions(units, reader, view, &tree->all_functions, NULL);
    pthread_mutex_unlock(&view->unit->lock);
    if (!error)
        *function = function_at(&tree->all_functions, address);
    return error;
}

static pconv_error *list_bounds(struct dwarf_units *units, struct dwarf_reader *reader,
                                struct unit *unit, address_list *bounds)
{
    struct unit_view view;
    elf_library_watch_memory();
    TRY(unit_prepare(units, reader, unit, NULL, &view));
    TRY(index_functions(units, reader, &view, &unit->own.all_functions, bounds));
    VEC_EACH (row, &unit->lines.rows)
        TRY(vec_push(bounds, row->address));
    VEC_EACH (range, &unit->lines.sequence_at.ranges)
        TRY(vec_append(bounds, ((uint64_t[]){range->start, range->end}), 2));
    return NULL;
}

pconv_error *unit_list_bounds(struct dwarf_units *units, struct unit *unit, address_list *bounds)
{
    struct dwarf_reader *reader;
    TRY(dwarf_reader_borrow(units, &reader));
    pconv_error *error = list_bounds(units, reader, unit, bounds);
    dwarf_reader_return(units, reader);
    return error;
}

static pconv_error *read_file_list(const struct dwarf_units *units,
                                   const struct dwarf_reader *reader, Dwarf_CU *unit,
                                   struct line_table *table)
{
    Dwarf_Die root;
    const Dwarf *owner = dwarf_cu_getdwarf(unit);
    if ((owner != reader->main.dwarf && owner != reader->shared.dwarf) ||
        !dwarf_cu_die(unit, &root, NULL, NULL, NULL, NULL, NULL, NULL) ||
        !dwarf_hasattr(&root, DW_AT_stmt_list))
        return NULL;
    struct line_program program = {
        .image = owner == reader->main.dwarf ? &units->image : &units->shared_image,
        .offset = die_number(&root, DW_AT_stmt_list),
        .unit_folder = die_inherited_text(&root, DW_AT_comp_dir),
        .wants_only_files = true,
    };
    return line_table_read(table, &program);
}

/* Link-time optimisation and dwz describe a function in one unit, and put its code in another. */
pconv_error *unit_find_defining_file(const struct dwarf_units *units, struct dwarf_reader *reader,
                                     const struct unit_view *view, const Dwarf_Die *die,
                                     struct defining_file file, const char **path)
{
    *path = file.unit == die->cu ? line_table_file(&view->unit->lines, file.number) : NULL;
    if (!file.unit || file.unit == die->cu)
        return NULL;
    struct file_list list = {file.unit};
    uint32_t at = table_find(&reader->file_lists, &list);
    if (at == NO_ID) {
        TRY(table_intern(&reader->file_lists, &list, &at));
        TRY(read_file_list(units, reader, file.unit, &reader->file_lists.items[at].table));
    }
    *path = line_table_file(&reader->file_lists.items[at].table, file.number);
    return NULL;
}

/* For a unit that does not state its ranges. */
static pconv_error *add_ranges_of_lines(struct dwarf_units *units, struct dwarf_reader *reader,
                                        size_t id)
{
    struct unit *unit = &units->units.items[id];
    TRY(read_lines(units, reader, unit));
    VEC_EACH (range, &unit->lines.sequence_at.ranges)
        TRY(range_map_add(&units->unit_at, range->start, range->end, (uint32_t)id));
    if (!unit->lines.sequences.count)
        line_table_deinit(&unit->lines); /* it holds only data */
    return NULL;
}

/* .debug_aranges is often absent or partial, so the units themselves are asked. */
static pconv_error *index_units(struct dwarf_units *units, struct dwarf_reader *reader)
{
    Dwarf_CU *handle = NULL;
    Dwarf_Die root;
    uint8_t type;
    while (dwarf_get_units(reader->main.dwarf, handle, &handle, NULL, &type, &root, NULL) == 0) {
        if (type != DW_UT_compile && type != DW_UT_skeleton)
            continue;
        size_t id = units->units.count;
        TRY(vec_push(&units->units, (struct unit){.lock = PTHREAD_MUTEX_INITIALIZER,
                                                  .own.die = dwarf_dieoffset(&root),
                                                  .link = split_link_of(&root)}));
        if (dwarf_hasattr(&root, DW_AT_high_pc) || dwarf_hasattr(&root, DW_AT_ranges))
            TRY(add_live_ranges(units, die_ranges_of(&root, NULL), &units->unit_at, id));
        else
            TRY(add_ranges_of_lines(units, reader, id));
    }
    return range_map_seal(&units->unit_at);
}

static pconv_error *load(const void *context, void **object)
{
    const struct dwarf_files *files = context;
    struct dwarf_units *units = *object = malloc(sizeof *units);
    TRY_ALLOC(units);
    *units = (struct dwarf_units){.lock = PTHREAD_MUTEX_INITIALIZER,
                                  .package.lock = PTHREAD_MUTEX_INITIALIZER};
    TRY(elf_file_code_ranges(files->main, &units->code));
    TRY(dwarf_image_init(&units->image, files->main, ""));
    if (files->shared)
        TRY(dwarf_image_init(&units->shared_image, files->shared, ""));
    struct dwarf_reader *reader = NULL;
    TRY(dwarf_reader_borrow(units, &reader));
    pconv_error *error = index_units(units, reader);
    dwarf_reader_return(units, reader);
    return error;
}

static void unit_tree_deinit(struct unit_tree *tree)
{
    function_index_deinit(&tree->top_functions);
    function_index_deinit(&tree->all_functions);
}

void unit_forget(struct unit *unit)
{
    line_table_deinit(&unit->lines);
    unit->lines_ready = false;
    unit_tree_deinit(&unit->own);
}

static void destroy(void *object)
{
    struct dwarf_units *units = object;
    while (units->idle_readers) {
        struct dwarf_reader *reader = units->idle_readers;
        units->idle_readers = reader->next;
        reader_destroy(reader);
    }
    VEC_EACH (unit, &units->units) {
        unit_forget(unit);
        if (unit->split) {
            unit_tree_deinit(&unit->split->tree);
            dwarf_image_deinit(&unit->split->unit.image);
        }
        free(unit->split);
    }
    split_package_deinit(&units->package);
    free(units->units.items);
    range_map_deinit(&units->unit_at);
    range_map_deinit(&units->code);
    dwarf_image_deinit(&units->image);
    dwarf_image_deinit(&units->shared_image);
    free(units);
}

static size_t function_index_bytes(const struct function_index *index)
{
    return vec_bytes(&index->ranges.ranges) + vec_bytes(&index->dies);
}

/* An estimate. The cache asks only while no reader is borrowed. */
static size_t measure(const void *object)
{
    const struct dwarf_units *units = object;
    const size_t libdw_per_unit = 2048;
    size_t bytes = units->image.size + units->shared_image.size + units->package.image.size +
                   vec_bytes(&units->units) + vec_bytes(&units->unit_at.ranges);
    VEC_EACH (unit, &units->units)
        bytes += vec_bytes(&unit->lines.rows) + unit->lines.paths.size +
                 function_index_bytes(&unit->own.top_functions) +
                 function_index_bytes(&unit->own.all_functions) +
                 (unit->split ? unit->split->unit.image.size : 0);
    for (const struct dwarf_reader *reader = units->idle_readers; reader; reader = reader->next)
        bytes += units->units.count * libdw_per_unit + table_bytes(&reader->names.named) +
                 vec_bytes(&reader->names.children) + reader->names.qualified.size;
    return bytes;
}

const struct cache_kind dwarf_units_kind = {load, destroy, measure};
