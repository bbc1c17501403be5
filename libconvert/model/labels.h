/* Sets of labels. Once settled, equal sets have one number, in whichever order their keys came. */
#pragma once

#include "base/text.h"
#include "model/profile.h"

#define MOST_LABELS 256

/* Adds a label to a set that is not settled yet. A key may have several values. */
MUST_CHECK pconv_error *labels_add(struct profile *profile, struct label label, uint32_t *labels);
/* The same, dropping its key's other values. */
MUST_CHECK pconv_error *labels_replace(struct profile *profile, struct label label,
                                       uint32_t *labels);
MUST_CHECK pconv_error *labels_add_text(struct profile *profile, const char *key, const char *text,
                                        uint32_t *labels);

/* Orders a set by key, as a thread has it. Call it once. */
MUST_CHECK pconv_error *labels_settle(struct profile *profile, uint32_t *labels);

/* Appends its text or its number. */
void label_add_value(const struct profile *profile, const struct label *label, struct text *text);

/* Labels in a run of bytes, for threads that may not touch the profile. */
void packed_labels_add_text(struct text *packed, const char *key, const char *text, size_t length);
void packed_labels_add_number(struct text *packed, const char *key, int64_t number,
                              bool is_pointer);
MUST_CHECK pconv_error *labels_add_packed(struct profile *profile, const char *packed, size_t size,
                                          uint32_t *labels);
