/*
 * The body of an index is a series of arrays, called parts, in this machine's own layout. Each has
 * its size before it, and is padded to 8 bytes. A reader takes them in the order of writing, and
 * uses them where they lie.
 */
#pragma once

#include "base/cursor.h"
#include "base/string_pool.h"
#include "base/text.h"
#include "symbols/symbol_table.h"

void parts_add(struct text *body, const void *bytes, size_t size);
#define parts_add_vec(body, vec) parts_add(body, (vec)->items, (vec)->count * sizeof *(vec)->items)

/* Returns the next part, and sets *count to its items. Overruns the cursor if there is none. */
void *parts_take(struct cursor *body, size_t item_size, size_t *count);
/* The VEC then points into the body, so it must not be grown or freed. */
#define parts_take_vec(body, vec) \
    ((vec)->items = parts_take(body, sizeof *(vec)->items, &(vec)->count))

/* All strings of an index lie in one part, and are known by their offsets. Offset 0 is NULL. */
struct string_packer {
    struct text bytes;
    struct index index; /* of offsets */
};

MUST_CHECK pconv_error *string_packer_add(struct string_packer *packer, const char *string,
                                          uint32_t *offset);
void string_packer_deinit(struct string_packer *packer);

struct packed_strings {
    const char *bytes;
    size_t size;
};

struct packed_strings parts_take_strings(struct cursor *body);

static inline const char *packed_string(struct packed_strings strings, uint32_t offset)
{
    return offset && offset < strings.size ? strings.bytes + offset : NULL;
}

/* These two add a sealed map and a sealed table. */
MUST_CHECK pconv_error *parts_add_ranges(struct text *body, const struct range_map *map);
MUST_CHECK pconv_error *parts_add_symbols(struct text *body, struct string_packer *strings,
                                          const struct symbol_table *table);
/* Makes a table that lies in the body, which it changes. Do not call symbol_table_deinit on it. */
void parts_take_symbols(struct cursor *body, struct packed_strings strings,
                        struct symbol_table *table);

/* Makes a whole body: the strings, and then the parts that refer to them. */
MUST_CHECK pconv_error *parts_join(struct text *body, const struct string_packer *strings,
                                   const struct text *parts);
