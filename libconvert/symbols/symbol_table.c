#include "symbols/symbol_table.h"

static bool is_better(const struct symbol *a, const struct symbol *b)
{
    if (!a->name || !b->name)
        return a->name != NULL;
    if (a->open_ended != b->open_ended)
        return b->open_ended;
    /* Of two sizes at one address, the shorter symbol is the inner one. */
    if (!a->open_ended && a->end != b->end)
        return a->end < b->end;
    return name_is_better_alias(a->name, a->rank, b->name, b->rank);
}

static bool is_wider(const struct symbol *a, const struct symbol *b)
{
    return a->end != b->end ? a->end > b->end : is_better(a, b);
}

static pconv_error *map_enclosing_symbols(struct symbol_table *table)
{
    const struct symbol *symbols = table->symbols.items;
    for (uint32_t id = 0; id + 1 < table->symbols.count; id++)
        if (symbols[id].end > symbols[id + 1].start)
            TRY(range_map_add(&table->enclosing, symbols[id].start, symbols[id].end, id));
    return range_map_seal(&table->enclosing);
}

pconv_error *symbol_table_seal(struct symbol_table *table)
{
    TRY(vec_sort_by_key(&table->symbols));
    struct symbol *symbols = table->symbols.items;
    size_t count = table->symbols.count, kept = 0;
    uint64_t covered_to = 0;
    for (size_t first = 0, next; first < count; first = next) {
        struct symbol best = symbols[first], widest = {0};
        for (next = first; next < count && symbols[next].start == best.start; next++) {
            if (next > first && is_better(&symbols[next], &best))
                best = symbols[next];
            if (!symbols[next].open_ended && is_wider(&symbols[next], &widest))
                widest = symbols[next];
        }
        /* A label inside a function is a place in it, not another function. */
        if (!best.name || (best.open_ended && best.start < covered_to))
            continue;
        if (best.open_ended && next < count)
            best.end = MIN(best.end, symbols[next].start);
        for (size_t i = first; table->keeps_all_names && i < next; i++) {
            struct symbol alias = symbols[i];
            alias.end = alias.open_ended ? best.end : alias.end;
            if (alias.name && alias.name != best.name)
                TRY(vec_push(&table->aliases, alias));
        }
        symbols[kept++] = best;
        if (widest.name && widest.end > best.end)
            symbols[kept++] = widest;
        covered_to = MAX(covered_to, widest.end);
    }
    table->symbols.count = kept;
    return map_enclosing_symbols(table);
}

void symbol_table_deinit(struct symbol_table *table)
{
    free(table->symbols.items);
    free(table->aliases.items);
    range_map_deinit(&table->enclosing);
    arena_deinit(&table->names);
}
