/*
 * OTLP's shared tables. An entry is known by its packed bytes, so none repeats, the empty one is
 * number 0, and only what is asked for gets in.
 */
#pragma once

#include "base/text.h"
#include "model/profile.h"

#include <otlp.pb-c.h>

#define TRACE_ID_SIZE 16
#define SPAN_ID_SIZE 8

/* By field number, less one. */
enum otlp_table {
    OTLP_MAPPINGS,
    OTLP_LOCATIONS,
    OTLP_FUNCTIONS,
    OTLP_LINKS,
    OTLP_STRINGS,
    OTLP_ATTRIBUTES,
    OTLP_STACKS,
    OTLP_TABLES,
};

typedef VEC(int32_t) index_list;

struct dictionary {
    const struct profile *profile;
    struct string_pool tables[OTLP_TABLES];
    int32_t *of_location, *of_stack; /* one more than the index; 0 until asked for */
    index_list locations;
    struct text packed;
};

/* Call dictionary_deinit whether or not this succeeds. */
MUST_CHECK pconv_error *dictionary_init(struct dictionary *, const struct profile *profile);
void dictionary_deinit(struct dictionary *);

MUST_CHECK pconv_error *dictionary_add(struct dictionary *, enum otlp_table table,
                                       const ProtobufCMessage *entry, int32_t *index);
MUST_CHECK pconv_error *dictionary_add_string(struct dictionary *, const char *text,
                                              int32_t *index);
MUST_CHECK pconv_error *dictionary_add_stack(struct dictionary *, uint32_t stack, int32_t *index);

/* These three append the attribute's index to the list. */
MUST_CHECK pconv_error *dictionary_add_attribute(struct dictionary *, const char *key,
                                                 Otlp__Value *value, const char *unit,
                                                 index_list *list);
MUST_CHECK pconv_error *dictionary_add_text(struct dictionary *, const char *key, const char *text,
                                            index_list *list);
MUST_CHECK pconv_error *dictionary_add_number(struct dictionary *, const char *key, int64_t number,
                                              index_list *list);

/* Appends the fields of a ProfilesDictionary. */
void dictionary_pack(const struct dictionary *, struct text *text);
