/* All of a pprof but its samples, which stay packed. */
#pragma once

#include "base/table.h"
#include "io/input.h"
#include "io/protobuf.h"

#include <profile.pb-c.h>

struct identified {
    uint64_t id;
    const void *message;
    uint32_t meaning; /* for the reader's use; NO_ID at first */
};

typedef TABLE(struct identified, id) id_table;

/* A zeroed one is empty. */
struct tables {
    const pconv_input *input;
    struct text content;
    struct arena arena;
    VEC(const char *) strings;
    VEC(const Pprof__ValueType *) types;
    VEC(uint64_t) comments;
    const Pprof__ValueType *period_type;
    uint64_t scalars[16]; /* Profile's numbers, by field */
    id_table mappings, locations, functions;
};

enum {
    SCALAR_DROP_FRAMES = 7,
    SCALAR_KEEP_FRAMES = 8,
    SCALAR_TIME = 9,
    SCALAR_DURATION = 10,
    SCALAR_PERIOD = 12,
    SCALAR_DEFAULT_TYPE = 14,
    SCALAR_DOC_URL = 15
};

/* Call tables_deinit whether or not this succeeds. */
MUST_CHECK pconv_error *tables_load(struct tables *tables, const pconv_input *input);
void tables_deinit(struct tables *tables);

/* "" for an index outside the table. */
static inline const char *tables_text(const struct tables *tables, int64_t index)
{
    return (uint64_t)index < tables->strings.count ? tables->strings.items[index] : "";
}

/* NULL if there is none. Ids mostly count from 1, which spares the search. */
static inline struct identified *tables_find(const id_table *table, uint64_t id)
{
    if (LIKELY(id - 1 < table->count && table->items[id - 1].id == id))
        return &table->items[id - 1];
    uint32_t at = table_find(table, &id);
    return at == NO_ID ? NULL : &table->items[at];
}

bool tables_recognize(const uint8_t *head, size_t size);
