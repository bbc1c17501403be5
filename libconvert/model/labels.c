#include "model/labels.h"

static pconv_error *prepend(struct profile *profile, struct label label, uint32_t *labels)
{
    label.next = *labels;
    TRY(table_intern(&profile->labels, &label, labels));
    ++*labels;
    return NULL;
}

pconv_error *labels_add(struct profile *profile, struct label label, uint32_t *labels)
{
    size_t count = 0;
    for (uint32_t id = *labels; id; id = profile_label(profile, id)->next)
        count++;
    if (count == MOST_LABELS)
        return error_new(PCONV_ERROR_INPUT, "a sample has more labels than the limit of %d",
                         MOST_LABELS);
    return prepend(profile, label, labels);
}

pconv_error *labels_replace(struct profile *profile, struct label label, uint32_t *labels)
{
    struct label others[MOST_LABELS];
    size_t count = 0;
    for (uint32_t id = *labels; id; id = profile_label(profile, id)->next)
        if (profile_label(profile, id)->key != label.key)
            others[count++] = *profile_label(profile, id);
    for (*labels = 0; count;)
        TRY(prepend(profile, others[--count], labels));
    return labels_add(profile, label, labels);
}

/* Orders keys from last to first, and one key's labels by `next`, which holds their position. */
static int compare_last_first(const void *left, const void *right, void *profile)
{
    const struct label *a = left, *b = right;
    return a->key == b->key ? COMPARE(a->next, b->next)
                            : strcmp(profile_text(profile, b->key), profile_text(profile, a->key));
}

pconv_error *labels_settle(struct profile *profile, uint32_t *labels)
{
    struct label all[MOST_LABELS];
    uint32_t count = 0;
    for (uint32_t id = *labels; id; id = profile_label(profile, id)->next, count++) {
        all[count] = *profile_label(profile, id);
        all[count].next = count;
    }
    if (count < 2)
        return NULL;
    qsort_r(all, count, sizeof *all, compare_last_first, profile);
    *labels = 0;
    for (uint32_t i = 0; i < count; i++)
        TRY(prepend(profile, all[i], labels));
    return NULL;
}

void label_add_value(const struct profile *profile, const struct label *label, struct text *text)
{
    if (label->text == NO_ID)
        text_add_signed(text, label->number);
    else
        text_add(text, profile_text(profile, label->text));
}

/* A packed label is a letter for its kind, then its key and its value as terminated strings. */
void packed_labels_add_text(struct text *packed, const char *key, const char *text, size_t length)
{
    text_add_char(packed, 't');
    text_add_bytes(packed, key, strlen(key) + 1);
    text_add_bytes(packed, text, length);
    text_add_char(packed, '\0');
}

void packed_labels_add_number(struct text *packed, const char *key, int64_t number, bool is_pointer)
{
    text_add_char(packed, is_pointer ? 'p' : 'n');
    text_add_bytes(packed, key, strlen(key) + 1);
    text_add_signed(packed, number);
    text_add_char(packed, '\0');
}

pconv_error *labels_add_packed(struct profile *profile, const char *packed, size_t size,
                               uint32_t *labels)
{
    for (const char *at = packed, *value; at < packed + size; at = value + strlen(value) + 1) {
        value = at + strlen(at) + 1;
        struct label label = {.text = NO_ID, .is_pointer = *at == 'p'};
        TRY(pool_intern(&profile->strings, at + 1, &label.key));
        if (*at == 't')
            TRY(pool_intern(&profile->strings, value, &label.text));
        else
            label.number = strtoll(value, NULL, 10);
        TRY(labels_add(profile, label, labels));
    }
    return NULL;
}
