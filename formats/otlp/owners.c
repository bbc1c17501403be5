#include "formats/otlp/owners.h"

#include "base/build_id.h"
#include "io/protobuf.h"
#include "model/labels.h"

#define TRACE_KEY "trace_id"
#define SPAN_KEY "span_id"

/* Empty unless the label is there once, and has an id of this size that is not all zeros. */
static struct build_id find_id(const struct profile *profile, const struct thread *thread,
                               const char *key, size_t size)
{
    const char *hex = "";
    unsigned found = 0;
    for (const struct label *label = profile_label(profile, thread->labels); label;
         label = profile_label(profile, label->next)) {
        if (same_text(profile_text(profile, label->key), key) && !found++ && label->text != NO_ID)
            hex = profile_text(profile, label->text);
    }
    bool is_valid = found == 1 && strlen(hex) == 2 * size && hex[strspn(hex, "0")];
    return build_id_parse(hex, is_valid ? 2 * size : 0);
}

static pconv_error *add_link(struct dictionary *dictionary, const struct thread *thread,
                             int32_t *index)
{
    struct build_id trace = find_id(dictionary->profile, thread, TRACE_KEY, TRACE_ID_SIZE);
    struct build_id span = find_id(dictionary->profile, thread, SPAN_KEY, SPAN_ID_SIZE);
    Otlp__Link link = OTLP__LINK__INIT;
    link.trace_id = (ProtobufCBinaryData){trace.size, trace.bytes};
    link.span_id = (ProtobufCBinaryData){span.size, span.bytes};
    return trace.size && span.size ? dictionary_add(dictionary, OTLP_LINKS, &link.base, index)
                                   : NULL;
}

/* A key may stand only once, so the values of one key become an array. */
static pconv_error *add_key(struct dictionary *dictionary, const struct label *first,
                            index_list *attributes)
{
    const struct profile *profile = dictionary->profile;
    Otlp__Value values[MOST_LABELS], *list[MOST_LABELS], all = OTLP__VALUE__INIT;
    Otlp__Values several = OTLP__VALUES__INIT;
    AUTO_FREE struct text texts = {0};
    for (const struct label *label = first;
         label && label->key == first->key && several.n_values < MOST_LABELS;
         label = profile_label(profile, label->next)) {
        Otlp__Value *value = list[several.n_values] = &values[several.n_values];
        several.n_values++;
        otlp__value__init(value);
        value->kind_case = label->text == NO_ID ? OTLP__VALUE__KIND_NUMBER : OTLP__VALUE__KIND_TEXT;
        value->number = label->number;
        text_add_utf8(&texts, label->text == NO_ID ? "" : profile_text(profile, label->text));
        text_add_char(&texts, '\0');
    }
    TRY(text_error(&texts));
    char *text = texts.data;
    for (size_t i = 0; i < several.n_values; i++, text += strlen(text) + 1)
        if (values[i].kind_case == OTLP__VALUE__KIND_TEXT)
            values[i].text = text;
    several.values = list;
    all.kind_case = OTLP__VALUE__KIND_SEVERAL;
    all.several = &several;
    return dictionary_add_attribute(dictionary, profile_text(profile, first->key),
                                    several.n_values == 1 ? values : &all,
                                    profile_text(profile, first->unit), attributes);
}

static bool has_label(const struct profile *profile, const struct thread *thread, const char *key)
{
    const struct label *label = profile_label(profile, thread->labels);
    while (label && !same_text(profile_text(profile, label->key), key))
        label = profile_label(profile, label->next);
    return label;
}

pconv_error *otlp_pack_owner(struct dictionary *dictionary, const struct thread *thread,
                             struct text *text)
{
    const struct profile *profile = dictionary->profile;
    AUTO_FREE index_list attributes = {0};
    Otlp__Sample sample = OTLP__SAMPLE__INIT;
    TRY(add_link(dictionary, thread, &sample.link));
    if (thread->pid != UNKNOWN && !has_label(profile, thread, "process.pid"))
        TRY(dictionary_add_number(dictionary, "process.pid", thread->pid, &attributes));
    if (thread->tid != UNKNOWN && !has_label(profile, thread, "thread.id"))
        TRY(dictionary_add_number(dictionary, "thread.id", thread->tid, &attributes));
    if (thread->comm && !has_label(profile, thread, "thread.name"))
        TRY(dictionary_add_text(dictionary, "thread.name", profile_text(profile, thread->comm),
                                &attributes));
    uint32_t previous = NO_ID;
    for (const struct label *label = profile_label(profile, thread->labels); label;
         label = profile_label(profile, label->next)) {
        const char *key = profile_text(profile, label->key);
        bool is_in_link = sample.link && (same_text(key, TRACE_KEY) || same_text(key, SPAN_KEY));
        if (label->key != previous && !is_in_link)
            TRY(add_key(dictionary, label, &attributes));
        previous = label->key;
    }
    sample.n_attributes = attributes.count;
    sample.attributes = attributes.items;
    text_add_packed(text, &sample.base);
    return text_error(text);
}
