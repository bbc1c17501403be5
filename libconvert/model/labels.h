/*
 * A set of labels is a linked list of interned labels, known by the number of its head. Build a set
 * by adding labels, and then settle it. That sorts it by key, so that equal sets have one number.
 */
#pragma once

#include "base/text.h"
#include "model/profile.h"

#define MOST_LABELS 256

/* Adds a label to a set that is not settled yet. A key may have several values. */
MUST_CHECK pconv_error *labels_add(struct profile *profile, struct label label, uint32_t *labels);
/* The same, dropping its key's other values. */
MUST_CHECK pconv_error *labels_replace(struct profile *profile, struct label label,
                                       uint32_t *labels);

/* Call this once, before the set is given to a thread. */
MUST_CHECK pconv_error *labels_settle(struct profile *profile, uint32_t *labels);

/* Appends its text or its number. */
void label_add_value(const struct profile *profile, const struct label *label, struct text *text);

/* A thread that may not touch the profile packs its labels into a text, to be added later. */
void packed_labels_add_text(struct text *packed, const char *key, const char *text, size_t length);
void packed_labels_add_number(struct text *packed, const char *key, int64_t number,
                              bool is_pointer);
MUST_CHECK pconv_error *labels_add_packed(struct profile *profile, const char *packed, size_t size,
                                          uint32_t *labels);
