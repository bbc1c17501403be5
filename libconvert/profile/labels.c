#include "profile/labels.h"

pconv_error *labels_add(struct profile *profile, struct label label, bool replaces,
                        uint32_t *labels)
{
    struct label before[MOST_LABELS];
    size_t count = 0, total = 0;
    const char *key = profile_text(profile, label.key);
    label.next = 0;
    for (uint32_t id = *labels; id; id = profile_label(profile, id)->next, total++) {
        const struct label *other = profile_label(profile, id);
        int order = strcmp(profile_text(profile, other->key), key);
        if (order > 0 && !label.next)
            label.next = id;
        else if (order < 0 || (!order && !replaces))
            before[count++] = *other;
    }
    if (total == MOST_LABELS)
        return error_new(PCONV_ERROR_INPUT, "a sample has more labels than the limit of %d",
                         MOST_LABELS);
    for (;; label = before[--count], label.next = *labels) {
        TRY(table_intern(&profile->labels, &label, sizeof label, labels));
        ++*labels;
        if (!count)
            return NULL;
    }
}

pconv_error *labels_add_text(struct profile *profile, const char *key, const char *text,
                             uint32_t *labels)
{
    struct label label = {0};
    TRY(pool_intern(&profile->strings, key, &label.key));
    TRY(pool_intern(&profile->strings, text, &label.text));
    return labels_add(profile, label, false, labels);
}

pconv_error *labels_add_number(struct profile *profile, const char *key, int64_t number,
                               uint32_t *labels)
{
    struct label label = {number, .text = NO_ID};
    TRY(pool_intern(&profile->strings, key, &label.key));
    return labels_add(profile, label, false, labels);
}

void label_add_value(const struct profile *profile, const struct label *label, struct text *text)
{
    if (label->text == NO_ID)
        text_add_signed(text, label->number);
    else
        text_add(text, profile_text(profile, label->text));
}

/* Each is a letter for its kind, its key and its value, the last two terminated. */
void packed_labels_add_text(struct text *packed, const char *key, const char *text, size_t length)
{
    text_add_char(packed, 't');
    text_add_bytes(packed, key, strlen(key) + 1);
    text_add_bytes(packed, text, length);
    text_add_char(packed, '\0');
}

void packed_labels_add_number(struct text *packed, const char *key, int64_t number)
{
    text_add_char(packed, 'n');
    text_add_bytes(packed, key, strlen(key) + 1);
    text_add_signed(packed, number);
    text_add_char(packed, '\0');
}

pconv_error *labels_add_packed(struct profile *profile, const char *packed, size_t size,
                               uint32_t *labels)
{
    for (const char *at = packed, *value; at < packed + size; at = value + strlen(value) + 1) {
        value = at + strlen(at) + 1;
        TRY(*at == 't' ? labels_add_text(profile, at + 1, value, labels)
                       : labels_add_number(profile, at + 1, strtoll(value, NULL, 10), labels));
    }
    return NULL;
}
