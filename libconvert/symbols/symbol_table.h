/* Named ranges of code. Add symbols, seal, then look up from any thread. */
#pragma once

#include "base/arena.h"
#include "base/range_map.h"
#include "symbols/names.h"

struct symbol {
    uint64_t start;
    uint64_t end;     /* for one that is open-ended, the furthest that it could reach */
    const char *name; /* NULL for one that only ends the symbol before it */
    uint8_t rank;     /* enum alias_rank */
    uint8_t style;    /* enum name_style */
    bool open_ended;  /* it has no size, and ends where the next begins */
    uint32_t group;   /* for the owner's use */
};

/* A zeroed table is empty. */
struct symbol_table {
    VEC(struct symbol) symbols; /* once sealed: sorted, without aliases, and with real ends */
    struct range_map enclosing; /* the few symbols that reach past the start of the next */
    struct arena names;         /* for the owner's use */
    /* If this is set before sealing, the names that lose to a better one are kept as aliases. */
    bool keeps_all_names;
    VEC(struct symbol) aliases;
};

MUST_CHECK pconv_error *symbol_table_seal(struct symbol_table *table);

/* NULL if no symbol covers the address. */
static inline const struct symbol *symbol_table_find(const struct symbol_table *table,
                                                     uint64_t address)
{
    const struct symbol *symbols = table->symbols.items;
    size_t begun = vec_count_up_to(&table->symbols, address);
    /* At most two symbols start together, and the shorter one comes first. */
    if (begun > 1 && symbols[begun - 2].start == symbols[begun - 1].start &&
        address < symbols[begun - 2].end)
        begun--;
    if (begun && address < symbols[begun - 1].end)
        return &symbols[begun - 1];
    uint32_t id = range_map_find(&table->enclosing, address);
    return id == NO_ID ? NULL : &symbols[id];
}

static inline size_t symbol_table_bytes(const struct symbol_table *table)
{
    return vec_bytes(&table->symbols) + vec_bytes(&table->enclosing.ranges) + table->names.size;
}

void symbol_table_deinit(struct symbol_table *table);
