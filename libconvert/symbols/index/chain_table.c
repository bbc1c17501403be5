#include "symbols/index/chain_table.h"

#include "base/sort.h"

void chain_table_take(struct chain_table *table, struct cursor *body, struct packed_strings strings)
{
    table->strings = strings;
    parts_take_vec(body, &table->functions);
    parts_take_vec(body, &table->scopes);
    parts_take_vec(body, &table->blocks);
    parts_take_vec(body, &table->rows);
}

/* The scope is NO_ID if no row covers the address. */
static struct scoped_line find_row(const struct chain_table *table, uint64_t address)
{
    struct scoped_line row = {NO_ID};
    size_t before = vec_count_up_to(&table->blocks, address);
    if (!before)
        return row;
    const struct row_block *block = &table->blocks.items[before - 1];
    struct cursor all = cursor_over(table->rows.items, table->rows.count, false);
    cursor_take(&all, block->offset);
    struct cursor rows = cursor_split(&all, block->size);
    for (uint64_t start = block->start; rows.left && (start += cursor_uleb(&rows)) <= address;) {
        row.scope += (uint32_t)cursor_sleb(&rows);
        row.line += (uint32_t)cursor_sleb(&rows);
        row.column = (uint32_t)cursor_uleb(&rows);
        row.discriminator = (uint32_t)cursor_uleb(&rows);
    }
    return row;
}

static struct source_frame frame_at(const struct chain_table *table, uint32_t function,
                                    struct scoped_line row)
{
    if (function >= table->functions.count)
        return (struct source_frame){0};
    const struct packed_function *packed = &table->functions.items[function];
    return (struct source_frame){.name = packed_string(table->strings, packed->name),
                                 .file = packed_string(table->strings, packed->file),
                                 .home = packed_string(table->strings, packed->home),
                                 .start_line = packed->start_line,
                                 .style = packed->style,
                                 .line = row.line,
                                 .column = row.column,
                                 .discriminator = row.discriminator};
}

pconv_error *chain_table_find(const struct chain_table *table, const uint64_t *addresses,
                              size_t count, chain_fn *deliver, void *context)
{
    AUTO_FREE VEC(struct source_frame) chain = {0};
    for (size_t i = 0; i < count; i++) {
        chain.count = 0;
        struct scoped_line row = find_row(table, addresses[i]);
        /* Each scope must be lower than the last, so even a forged table cannot make this loop. */
        for (size_t bound = table->scopes.count; row.scope < bound;) {
            const struct packed_scope *scope = &table->scopes.items[bound = row.scope];
            TRY(vec_push(&chain, frame_at(table, scope->function, row)));
            row = scope->call;
        }
        if (!chain.count)
            TRY(vec_push(&chain, (struct source_frame){0}));
        TRY(deliver(context, addresses[i], chain.items, chain.count));
    }
    return NULL;
}
