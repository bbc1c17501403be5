/* The dictionary of a message that is being read, and what its entries mean to the builder. */
#pragma once

#include "base/cursor.h"
#include "formats/otlp/dictionary.h"
#include "ingest/reader.h"

struct otlp_entry {
    const void *message; /* or the text of a string; NULL if it is malformed */
    uint32_t meaning;    /* the builder's frame or stack; NO_ID until it is known */
};

/* Set the builder and zero the rest. */
struct otlp_entries {
    pconv_builder *builder;
    struct arena arena;
    VEC(struct otlp_entry) tables[OTLP_TABLES];
    VEC(struct line_spec) lines;
    frame_list frames;
    bool is_of_pconv; /* which has looked for all names already */
};

MUST_CHECK pconv_error *otlp_entries_load(struct otlp_entries *entries, struct cursor dictionary);
void otlp_entries_deinit(struct otlp_entries *entries);

/* NULL if the table has no such entry. */
static inline const void *otlp_entry(const struct otlp_entries *entries, enum otlp_table table,
                                     int32_t index)
{
    return (uint32_t)index < entries->tables[table].count
               ? entries->tables[table].items[index].message
               : NULL;
}

static inline const char *otlp_text(const struct otlp_entries *entries, int32_t index)
{
    const char *text = otlp_entry(entries, OTLP_STRINGS, index);
    return text ? text : "";
}

/* NULL if the value is no text. */
const char *otlp_text_of(const struct otlp_entries *entries, const Otlp__Value *value);
/* The value of the attribute with this key among those listed, or NULL. */
const Otlp__Value *otlp_find_attribute(const struct otlp_entries *entries, const int32_t *indexes,
                                       size_t count, const char *key);

/* Sets *stack to NO_ID if the dictionary does not hold all of it. */
MUST_CHECK pconv_error *otlp_add_stack(struct otlp_entries *entries, int32_t index,
                                       uint32_t *stack);
