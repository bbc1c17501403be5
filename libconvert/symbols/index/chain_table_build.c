/*
 * Builds a chain table by asking the DWARF reader about every address at which its answer can
 * change. So the table has no rules of its own, and cannot disagree with that reader. Threads take
 * one unit at a time, and the results are merged in order.
 */
#include "base/parallel.h"
#include "base/sort.h"
#include "io/memory_limits.h"
#include "io/protobuf.h"
#include "symbols/index/chain_table.h"

#define ROWS_PER_BLOCK 32

struct unit_row {
    uint64_t address;
    struct scoped_line at;
};

struct unit_function {
    struct source_frame frame; /* the key; its strings are gone by the time of the merge */
    uint32_t name, file, home; /* in the lane's strings */
    uint32_t merged;
};

/* The result of one unit, with its own numbers for functions and scopes. */
struct lane {
    address_list bounds;
    struct string_packer strings;
    TABLE(struct unit_function, frame.style) functions;
    TABLE(struct packed_scope, call) scopes;
    VEC(struct unit_row) rows;
};

struct building {
    struct dwarf_units *units;
    struct string_packer *strings;
    struct memory_limits limits;
    address_list *starts; /* by unit: where each of its ranges starts */
    struct lane *lanes;
    unsigned lane_count;

    TABLE(struct packed_function, style) functions;
    VEC(struct packed_scope) scopes;
    VEC(struct row_block) blocks;
    struct text rows;
};

static void lane_deinit(struct lane *lane)
{
    free(lane->bounds.items);
    string_packer_deinit(&lane->strings);
    table_deinit(&lane->functions);
    table_deinit(&lane->scopes);
    free(lane->rows.items);
    *lane = (struct lane){0};
}

static void building_deinit(struct building *building)
{
    for (size_t i = 0; building->starts && i < building->units->units.count; i++)
        free(building->starts[i].items);
    for (unsigned i = 0; building->lanes && i < building->lane_count; i++)
        lane_deinit(&building->lanes[i]);
    free(building->starts);
    free(building->lanes);
    table_deinit(&building->functions);
    free(building->scopes.items);
    free(building->blocks.items);
    free(building->rows.data);
}

static pconv_error *intern_function(struct lane *lane, const struct source_frame *frame,
                                    uint32_t *id)
{
    if ((*id = table_find(&lane->functions, frame)) != NO_ID)
        return NULL;
    struct unit_function function = {*frame};
    TRY(string_packer_add(&lane->strings, frame->name, &function.name));
    TRY(string_packer_add(&lane->strings, frame->file, &function.file));
    TRY(string_packer_add(&lane->strings, frame->home, &function.home));
    return table_intern(&lane->functions, &function, id);
}

static pconv_error *add_row(void *context, uint64_t address, struct source_frame *chain,
                            size_t depth)
{
    struct lane *lane = context;
    struct unit_row row = {address, {NO_ID}};
    while (depth--) {
        const struct source_frame *frame = &chain[depth];
        struct packed_scope scope = {.call = row.at};
        row.at = (struct scoped_line){0, frame->line, frame->column, frame->discriminator};
        TRY(intern_function(lane, frame, &scope.function));
        TRY(table_intern(&lane->scopes, &scope, &row.at.scope));
    }
    return vec_push(&lane->rows, row);
}

static pconv_error *read_unit(void *context, unsigned lane_number, size_t number)
{
    struct building *building = context;
    struct lane *lane = &building->lanes[lane_number];
    struct dwarf_units *units = building->units;
    address_list *bounds = &lane->bounds;
    lane_deinit(lane);
    if (!building->starts[number].count)
        return NULL;
    TRY(vec_append(bounds, building->starts[number].items, building->starts[number].count));
    TRY(unit_list_bounds(units, &units->units.items[number], bounds));
    TRY(vec_sort_by_key(bounds));
    size_t kept = 0;
    VEC_EACH (bound, bounds)
        if ((!kept || *bound != bounds->items[kept - 1]) &&
            range_map_find(&units->unit_at, *bound) == number)
            bounds->items[kept++] = *bound;
    const char *missing_split = NULL;
    TRY(dwarf_find_chains(units, bounds->items, kept,
                          &(struct chain_request){.deliver = add_row,
                                                  .context = lane,
                                                  .missing_split = &missing_split,
                                                  .forgets_names = true}));
    unit_forget(&units->units.items[number]);
    return NULL;
}

static pconv_error *merge_function(struct building *building, const struct lane *lane,
                                   struct unit_function *function)
{
    struct packed_strings own = {lane->strings.bytes.data, lane->strings.bytes.size};
    struct packed_function packed = {.start_line = function->frame.start_line,
                                     .style = function->frame.style};
    TRY(string_packer_add(building->strings, packed_string(own, function->name), &packed.name));
    TRY(string_packer_add(building->strings, packed_string(own, function->file), &packed.file));
    TRY(string_packer_add(building->strings, packed_string(own, function->home), &packed.home));
    return table_intern(&building->functions, &packed, &function->merged);
}

/* Writes the difference as a signed LEB128 number. */
static uint8_t *put_change(uint8_t *at, uint32_t from, uint32_t to)
{
    int32_t change = (int32_t)(to - from);
    for (; change < -64 || change > 63; change >>= 7)
        *at++ = (uint8_t)(change | 0x80);
    *at++ = change & 0x7f;
    return at;
}

static pconv_error *encode_row(struct building *building, struct unit_row *last,
                               struct unit_row row)
{
    uint8_t bytes[5 * MAX_VARINT], *at = put_varint(bytes, row.address - last->address);
    at = put_change(at, last->at.scope, row.at.scope);
    at = put_change(at, last->at.line, row.at.line);
    at = put_varint(put_varint(at, row.at.column), row.at.discriminator);
    text_add_bytes(&building->rows, bytes, (size_t)(at - bytes));
    vec_last(&building->blocks)->size += (uint32_t)(at - bytes);
    *last = row;
    if (building->rows.size > UINT32_MAX || building->scopes.count > INT32_MAX)
        return error_new(PCONV_ERROR_INPUT, "its DWARF is too large for an index");
    return text_error(&building->rows);
}

static pconv_error *merge_rows(struct building *building, const struct lane *lane,
                               const address_list *starts, uint32_t first_scope)
{
    struct unit_row last = {0};
    size_t in_block = 0, next_start = 0;
    VEC_EACH (each, &lane->rows) {
        struct unit_row row = *each;
        row.at.scope += first_scope;
        /* Other units' code may lie between this unit's ranges, so each range starts a block. */
        bool starts_range = next_start < starts->count && starts->items[next_start] == row.address;
        next_start += starts_range;
        if (!starts_range && memcmp(&row.at, &last.at, sizeof row.at) == 0)
            continue;
        if (starts_range || in_block == ROWS_PER_BLOCK) {
            TRY(vec_push(&building->blocks,
                         (struct row_block){row.address, (uint32_t)building->rows.size}));
            last = (struct unit_row){row.address, {NO_ID}};
            in_block = 0;
        }
        TRY(encode_row(building, &last, row));
        in_block++;
    }
    return NULL;
}

static pconv_error *merge_unit(void *context, unsigned lane_number, size_t number)
{
    struct building *building = context;
    struct lane *lane = &building->lanes[lane_number];
    /* In a control group no allocation fails. The process would be killed instead. */
    TRY_ALLOC(!memory_is_short(building->limits));
    VEC_EACH (function, &lane->functions)
        TRY(merge_function(building, lane, function));
    uint32_t first_scope = (uint32_t)building->scopes.count;
    VEC_EACH (own, &lane->scopes) {
        struct packed_scope scope = *own;
        scope.function = lane->functions.items[scope.function].merged;
        scope.call.scope += scope.call.scope == NO_ID ? 0 : first_scope;
        TRY(vec_push(&building->scopes, scope));
    }
    return merge_rows(building, lane, &building->starts[number], first_scope);
}

pconv_error *chain_table_build(struct dwarf_units *units, unsigned threads,
                               struct string_packer *strings, struct text *body)
{
    /* Split units lie in other files, which may come, go or change without our knowing. */
    VEC_EACH (unit, &units->units)
        if (unit->link.name)
            return error_new(PCONV_ERROR_INPUT, "split DWARF is not indexed");

    SCOPED(building_deinit)
    struct building building = {units, strings, memory_limits_read(),
                                .lane_count = parallel_lanes(threads)};
    TRY_ALLOC(building.lanes = calloc(building.lane_count, sizeof *building.lanes));
    TRY_ALLOC(building.starts = calloc(units->units.count + 1, sizeof *building.starts));
    VEC_EACH (range, &units->unit_at.ranges) {
        TRY(vec_push(&building.starts[range->value], range->start));
        if (range_map_find(&units->unit_at, range->end) == NO_ID)
            TRY(vec_push(&building.blocks, (struct row_block){range->end}));
    }
    TRY(parallel_run(
        &(struct parallel_job){units->units.count, threads, &building, read_unit, merge_unit}));
    TRY(vec_sort_by_key(&building.blocks));

    parts_add_vec(body, &building.functions);
    parts_add_vec(body, &building.scopes);
    parts_add_vec(body, &building.blocks);
    parts_add(body, building.rows.data, building.rows.size);
    return NULL;
}
