#include "symbols/go/layout.h"

#define INLINE_INDEX_TABLE 2
#define INLINE_TREE_DATA 3
#define FLAG_TOP_FRAME 1
#define FLAG_WRITES_STACK_POINTER 2

/* The runtime's _func. */
struct go_function {
    uint64_t entry;
    uint32_t name, frame_sizes, files, lines, unit, start_line;
    uint8_t flags;
    uint32_t inline_indexes; /* or 0 */
    uint32_t inline_tree;    /* or UINT32_MAX */
};

static struct cursor from(struct cursor part, uint64_t offset)
{
    cursor_take(&part, offset);
    return part;
}

static const char *string_at(struct cursor part, uint64_t offset)
{
    part = from(part, offset);
    const char *string = cursor_string(&part);
    return *string ? string : NULL;
}

/* The index has two fields for each function: where it starts, and where it is described. */
static uint64_t index_field(const struct go_table *table, uint64_t number)
{
    size_t size = table->version == GO_1_16 ? table->word : 4;
    struct cursor field = from(table->functions, number * size);
    return cursor_word(&field, size);
}

static bool read_function(const struct go_table *table, uint64_t number,
                          struct go_function *function)
{
    struct cursor record = from(table->functions, index_field(table, 2 * number + 1));
    function->entry =
        table->text + cursor_word(&record, table->version == GO_1_16 ? table->word : 4);
    function->name = cursor_u32(&record);
    cursor_take(&record, 8); /* the size of its arguments, and its deferred return */
    function->frame_sizes = cursor_u32(&record);
    function->files = cursor_u32(&record);
    function->lines = cursor_u32(&record);
    uint32_t tables = cursor_u32(&record);
    function->unit = cursor_u32(&record);
    function->start_line = table->version == GO_1_20 ? cursor_u32(&record) : 0;
    cursor_u8(&record); /* the runtime's number for it */
    function->flags = cursor_u8(&record);
    cursor_u8(&record);
    uint8_t data = cursor_u8(&record);
    struct cursor indexes = from(record, UINT64_C(4) * INLINE_INDEX_TABLE),
                  tree = from(record, UINT64_C(4) * tables + UINT64_C(4) * INLINE_TREE_DATA);
    function->inline_indexes = tables > INLINE_INDEX_TABLE ? cursor_u32(&indexes) : 0;
    function->inline_tree =
        data > INLINE_TREE_DATA && table->inline_trees.left ? cursor_u32(&tree) : UINT32_MAX;
    return !record.overrun;
}

static bool find_number(const struct go_table *table, uint64_t address, uint64_t *number)
{
    uint64_t low = 0, high = table->function_count, offset = address - table->text;
    if (address < table->text || offset < index_field(table, 0) ||
        offset >= index_field(table, 2 * high))
        return false;
    while (high - low > 1) {
        uint64_t middle = low + (high - low) / 2;
        *(index_field(table, 2 * middle) <= offset ? &low : &high) = middle;
    }
    *number = low;
    return true;
}

static bool find_function(const struct go_table *table, uint64_t address,
                          struct go_function *function)
{
    uint64_t number;
    return find_number(table, address, &number) && read_function(table, number, function);
}

struct extent go_table_function_at(const struct go_table *table, uint64_t address)
{
    uint64_t number;
    if (!find_number(table, address, &number))
        return (struct extent){0};
    uint64_t start = index_field(table, 2 * number);
    return (struct extent){table->text + start, index_field(table, 2 * number + 2) - start};
}

/* A table is a run of steps: by how much the value changes, and for how many instructions it then
 * holds. */
static bool step_at(const struct go_table *table, const struct go_function *function,
                    uint32_t steps_at, uint64_t address, int32_t *found, uint64_t *step_end)
{
    struct cursor steps = from(table->values, steps_at);
    uint32_t value = UINT32_MAX;
    for (uint64_t end = function->entry; steps_at && steps.left;) {
        uint32_t change = (uint32_t)cursor_uleb(&steps);
        if (!change && end != function->entry)
            break;
        value += change & 1 ? ~(change >> 1) : change >> 1;
        end += cursor_uleb(&steps) * table->instruction;
        if (address < end) {
            *found = (int32_t)value;
            *step_end = end;
            return true;
        }
    }
    return false;
}

static bool value_at(const struct go_table *table, const struct go_function *function,
                     uint32_t steps_at, uint64_t address, int32_t *found)
{
    uint64_t step_end;
    return step_at(table, function, steps_at, address, found, &step_end);
}

static bool place_frame(const struct go_table *table, const struct go_function *function,
                        uint64_t address, struct source_frame *frame)
{
    int32_t file, line;
    if (!value_at(table, function, function->files, address, &file) ||
        !value_at(table, function, function->lines, address, &line))
        return false;
    struct cursor entry = from(table->units, 4 * ((uint64_t)function->unit + (uint32_t)file));
    uint32_t name = cursor_u32(&entry);
    *frame = (struct source_frame){.file = entry.overrun ? NULL : string_at(table->files, name),
                                   .line = (uint32_t)MAX(line, 0),
                                   .style = NAME_VERBATIM};
    return true;
}

/* Names the frame after the call that was inlined at *address, and moves that to the call. False if
 * there is none. */
static bool leave_inlined_call(const struct go_table *table, const struct go_function *function,
                               uint64_t *address, struct source_frame *frame)
{
    int32_t index;
    if (function->inline_tree == UINT32_MAX ||
        !value_at(table, function, function->inline_indexes, *address, &index) || index < 0)
        return false;
    bool is_old = table->version == GO_1_18;
    struct cursor call =
        from(table->inline_trees,
             function->inline_tree + (uint64_t)index * (is_old ? 20 : 16) + (is_old ? 12 : 4));
    uint32_t name = cursor_u32(&call), parent = cursor_u32(&call),
             start_line = is_old ? 0 : cursor_u32(&call);
    /* A later Go may keep the trees elsewhere. What lies here would then not point to whole names.
     */
    if (call.overrun || !name || name >= table->names.left || table->names.at[name - 1])
        return false;
    frame->name = string_at(table->names, name);
    frame->start_line = start_line;
    *address = function->entry + parent;
    return true;
}

size_t go_table_find_chain(const struct go_table *table, uint64_t address,
                           struct source_frame chain[GO_DEEPEST_CHAIN])
{
    struct go_function function;
    if (!find_function(table, address, &function))
        return 0;
    size_t depth = 0;
    do
        if (!place_frame(table, &function, address, &chain[depth++]))
            return 0;
    while (depth < GO_DEEPEST_CHAIN &&
           leave_inlined_call(table, &function, &address, &chain[depth - 1]));
    int32_t first_line = 0;
    if (!function.start_line)
        value_at(table, &function, function.lines, function.entry, &first_line);
    chain[depth - 1].name = string_at(table->names, function.name);
    chain[depth - 1].start_line =
        function.start_line ? function.start_line : (uint32_t)MAX(first_line, 0);
    return depth;
}

bool go_table_describe_frame(const struct go_table *table, uint64_t address, struct go_frame *frame)
{
    struct go_function function;
    if (!find_function(table, address, &function) ||
        !step_at(table, &function, function.frame_sizes, address, &frame->size, &frame->end))
        return false;
    const char *name = string_at(table->names, function.name);
    frame->is_outermost =
        (function.flags & FLAG_TOP_FRAME) || (name && same_text(name, "runtime.goexit"));
    frame->switches_stacks = function.flags & FLAG_WRITES_STACK_POINTER;
    return frame->size >= 0 && frame->size < INT32_MAX / 2;
}
