#include "symbols/index/parts.h"

#define ALIGNMENT 8

/* A struct symbol, with an offset in place of its name. */
struct packed_symbol {
    uint64_t start, end;
    uint32_t name, group;
    uint16_t rank, style;
    uint32_t open_ended;
};

_Static_assert(sizeof(struct symbol) <= sizeof(struct packed_symbol), "they are unpacked in place");

void parts_add(struct text *body, const void *bytes, size_t size)
{
    static const char zeros[ALIGNMENT];
    text_add_bytes(body, &(uint64_t){size}, sizeof(uint64_t));
    text_add_bytes(body, bytes, size);
    text_add_bytes(body, zeros, -size % ALIGNMENT);
}

void *parts_take(struct cursor *body, size_t item_size, size_t *count)
{
    uint64_t size = cursor_u64(body);
    const uint8_t *bytes = cursor_take(body, size);
    cursor_take(body, -size % ALIGNMENT);
    *count = bytes ? (size_t)size / item_size : 0;
    return (void *)bytes;
}

pconv_error *string_packer_add(struct string_packer *packer, const char *string, uint32_t *offset)
{
    *offset = 0;
    if (!string)
        return NULL;
    size_t length = strlen(string);
    struct index_probe probe = index_probe(&packer->index, hash_bytes(string, length));
    while ((*offset = index_next(&probe)) != NO_ID)
        if (same_text(packer->bytes.data + *offset, string))
            return NULL;
    if (!packer->bytes.size)
        text_add_char(&packer->bytes, '\0');
    size_t end = packer->bytes.size;
    text_add_bytes(&packer->bytes, string, length + 1);
    TRY(text_error(&packer->bytes));
    *offset = (uint32_t)end;
    return index_add(&packer->index, probe.hash, end);
}

void string_packer_deinit(struct string_packer *packer)
{
    free(packer->bytes.data);
    index_deinit(&packer->index);
}

struct packed_strings parts_take_strings(struct cursor *body)
{
    struct packed_strings strings;
    strings.bytes = parts_take(body, 1, &strings.size);
    if (strings.size && strings.bytes[strings.size - 1]) {
        cursor_fail(body);
        strings.size = 0;
    }
    return strings;
}

pconv_error *parts_add_symbols(struct text *body, struct string_packer *strings,
                               const struct symbol_table *table)
{
    AUTO_FREE VEC(struct packed_symbol) symbols = {0};
    VEC_EACH (symbol, &table->symbols) {
        struct packed_symbol packed = {symbol->start,          symbol->end,
                                       .group = symbol->group, .rank = symbol->rank,
                                       .style = symbol->style, .open_ended = symbol->open_ended};
        TRY(string_packer_add(strings, symbol->name, &packed.name));
        TRY(vec_push(&symbols, packed));
    }
    parts_add_vec(body, &symbols);
    return parts_add_ranges(body, &table->enclosing);
}

pconv_error *parts_add_ranges(struct text *body, const struct range_map *map)
{
    /* Member by member, so that the padding is zeros and not whatever lay in memory. */
    AUTO_FREE struct range *ranges = calloc(map->ranges.count + 1, sizeof *ranges);
    TRY_ALLOC(ranges);
    for (size_t i = 0; i < map->ranges.count; i++) {
        ranges[i].start = map->ranges.items[i].start;
        ranges[i].end = map->ranges.items[i].end;
        ranges[i].value = map->ranges.items[i].value;
    }
    parts_add(body, ranges, map->ranges.count * sizeof *ranges);
    return NULL;
}

void parts_take_symbols(struct cursor *body, struct packed_strings strings,
                        struct symbol_table *table)
{
    size_t count;
    char *bytes = parts_take(body, sizeof(struct packed_symbol), &count);
    for (size_t i = 0; i < count; i++) {
        struct packed_symbol packed;
        memcpy(&packed, bytes + i * sizeof packed, sizeof packed);
        struct symbol symbol = {.start = packed.start,
                                .end = packed.end,
                                .name = packed_string(strings, packed.name),
                                .rank = (uint8_t)packed.rank,
                                .style = (uint8_t)packed.style,
                                .open_ended = packed.open_ended,
                                .group = packed.group};
        memcpy(bytes + i * sizeof symbol, &symbol, sizeof symbol);
        if (!symbol.name)
            cursor_fail(body);
    }
    table->symbols.items = (struct symbol *)bytes;
    table->symbols.count = count;
    parts_take_vec(body, &table->enclosing.ranges);
    VEC_EACH (range, &table->enclosing.ranges)
        if (range->value >= count)
            cursor_fail(body);
}

pconv_error *parts_join(struct text *body, const struct string_packer *strings,
                        const struct text *parts)
{
    TRY(text_error(parts));
    TRY_ALLOC(text_room(body, strings->bytes.size + parts->size + (size_t)2 * ALIGNMENT));
    parts_add(body, strings->bytes.data, strings->bytes.size);
    text_add_bytes(body, parts->data, parts->size);
    return NULL;
}
