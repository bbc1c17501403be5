#include "formats/otlp/dictionary.h"

#include "io/protobuf.h"

pconv_error *dictionary_init(struct dictionary *dictionary, const struct profile *profile)
{
    *dictionary = (struct dictionary){profile};
    TRY_ALLOC(dictionary->of_location = calloc(profile->locations.count + 1, sizeof(int32_t)));
    TRY_ALLOC(dictionary->of_stack = calloc(profile->stacks.count + 1, sizeof(int32_t)));
    return NULL;
}

void dictionary_deinit(struct dictionary *dictionary)
{
    for (size_t i = 0; i < OTLP_TABLES; i++)
        pool_deinit(&dictionary->tables[i]);
    free(dictionary->of_location);
    free(dictionary->of_stack);
    free(dictionary->locations.items);
    free(dictionary->packed.data);
}

static pconv_error *intern_packed(struct dictionary *dictionary, enum otlp_table table,
                                  int32_t *index)
{
    uint32_t id;
    TRY(text_error(&dictionary->packed));
    TRY(pool_intern_bytes(&dictionary->tables[table], dictionary->packed.data,
                          dictionary->packed.size, &id));
    *index = (int32_t)id;
    return NULL;
}

pconv_error *dictionary_add(struct dictionary *dictionary, enum otlp_table table,
                            const ProtobufCMessage *entry, int32_t *index)
{
    dictionary->packed.size = 0;
    text_add_packed(&dictionary->packed, entry);
    return intern_packed(dictionary, table, index);
}

pconv_error *dictionary_add_string(struct dictionary *dictionary, const char *text, int32_t *index)
{
    dictionary->packed.size = 0;
    text_add_utf8(&dictionary->packed, text);
    return intern_packed(dictionary, OTLP_STRINGS, index);
}

static pconv_error *add_pooled(struct dictionary *dictionary, uint32_t string, int32_t *index)
{
    return dictionary_add_string(dictionary, profile_text(dictionary->profile, string), index);
}

pconv_error *dictionary_add_attribute(struct dictionary *dictionary, const char *key,
                                      Otlp__Value *value, const char *unit, index_list *list)
{
    Otlp__Attribute attribute = OTLP__ATTRIBUTE__INIT;
    attribute.value = value;
    TRY(dictionary_add_string(dictionary, key, &attribute.key_text));
    TRY(dictionary_add_string(dictionary, unit, &attribute.unit_text));
    TRY(vec_push(list, 0));
    return dictionary_add(dictionary, OTLP_ATTRIBUTES, &attribute.base, vec_last(list));
}

pconv_error *dictionary_add_text(struct dictionary *dictionary, const char *key, const char *text,
                                 index_list *list)
{
    AUTO_FREE struct text valid = {0};
    text_add_utf8(&valid, text);
    Otlp__Value value = OTLP__VALUE__INIT;
    value.kind_case = OTLP__VALUE__KIND_TEXT;
    value.text = (char *)text_string(&valid);
    TRY(text_error(&valid));
    return dictionary_add_attribute(dictionary, key, &value, "", list);
}

pconv_error *dictionary_add_number(struct dictionary *dictionary, const char *key, int64_t number,
                                   index_list *list)
{
    Otlp__Value value = OTLP__VALUE__INIT;
    value.kind_case = OTLP__VALUE__KIND_NUMBER;
    value.number = number;
    return dictionary_add_attribute(dictionary, key, &value, "", list);
}

static pconv_error *add_mapping(struct dictionary *dictionary, const struct mapping *mapping,
                                int32_t *index)
{
    const struct module *module = &dictionary->profile->modules.items[mapping->module];
    AUTO_FREE index_list attributes = {0};
    if (module->build_id)
        TRY(dictionary_add_text(dictionary, "process.executable.build_id.gnu",
                                profile_text(dictionary->profile, module->build_id), &attributes));
    Otlp__Mapping entry = OTLP__MAPPING__INIT;
    entry.start = mapping->start;
    entry.limit = saturating_add(mapping->start, mapping->size);
    entry.file_offset = mapping->offset;
    entry.n_attributes = attributes.count;
    entry.attributes = attributes.items;
    TRY(add_pooled(dictionary, module->path, &entry.path_text));
    return dictionary_add(dictionary, OTLP_MAPPINGS, &entry.base, index);
}

static pconv_error *add_function(struct dictionary *dictionary, const struct function *function,
                                 int32_t *index)
{
    Otlp__Function entry = OTLP__FUNCTION__INIT;
    TRY(add_pooled(dictionary, function->unique_name, &entry.name_text));
    TRY(add_pooled(dictionary, function->system_name, &entry.system_name_text));
    TRY(add_pooled(dictionary, function->file, &entry.file_text));
    /* OTLP requires a name, a system name or a file. Without any, this must be the empty entry. */
    entry.start_line =
        function->name || function->system_name || function->file ? function->start_line : 0;
    return dictionary_add(dictionary, OTLP_FUNCTIONS, &entry.base, index);
}

static pconv_error *add_location(struct dictionary *dictionary, const struct location *location,
                                 int32_t *index)
{
    const struct profile *profile = dictionary->profile;
    AUTO_FREE VEC(Otlp__Line) lines = {0};
    AUTO_FREE VEC(Otlp__Line *) list = {0};
    AUTO_FREE index_list attributes = {0};
    for (const struct line *line = profile_first_line(profile, location); line;
         line = profile_next_line(profile, line)) {
        Otlp__Line entry = OTLP__LINE__INIT;
        entry.number = line->number;
        entry.column = line->column;
        TRY(add_function(dictionary, &profile->functions.items[line->function], &entry.function));
        TRY(vec_push(&lines, entry));
    }
    VEC_EACH (line, &lines)
        TRY(vec_push(&list, line));
    /* The conventions have no word for JIT or interpreted code of an unknown language. */
    if (location->kind == FRAME_KERNEL ||
        (location->kind == FRAME_NATIVE && location->mapping != NO_ID))
        TRY(dictionary_add_text(dictionary, "profile.frame.type", frame_kind_name(location->kind),
                                &attributes));

    Otlp__Location entry = OTLP__LOCATION__INIT;
    entry.address = location->offset;
    if (location->mapping != NO_ID) {
        const struct mapping *mapping = &profile->mappings.items[location->mapping];
        TRY(add_mapping(dictionary, mapping, &entry.mapping));
        entry.address += mapping->start - mapping->offset;
    }
    entry.n_lines = list.count;
    entry.lines = list.items;
    entry.n_attributes = attributes.count;
    entry.attributes = attributes.items;
    return dictionary_add(dictionary, OTLP_LOCATIONS, &entry.base, index);
}

pconv_error *dictionary_add_stack(struct dictionary *dictionary, uint32_t id, int32_t *index)
{
    const struct profile *profile = dictionary->profile;
    const struct stack *stack = &profile->stacks.items[id];
    if ((*index = dictionary->of_stack[id] - 1) >= 0)
        return NULL;
    dictionary->locations.count = 0;
    for (uint32_t depth = 0; depth < stack->depth; depth++) {
        uint32_t location = profile->frames.items[stack->frames[depth]].location;
        int32_t *known = &dictionary->of_location[location];
        if (!*known) {
            TRY(add_location(dictionary, &profile->locations.items[location], known));
            ++*known;
        }
        TRY(vec_push(&dictionary->locations, *known - 1));
    }
    Otlp__Stack entry = OTLP__STACK__INIT;
    entry.n_locations = dictionary->locations.count;
    entry.locations = dictionary->locations.items;
    TRY(dictionary_add(dictionary, OTLP_STACKS, &entry.base, index));
    dictionary->of_stack[id] = *index + 1;
    return NULL;
}

/* Some decoders insist on ids of full length. */
static void pack_empty_link(struct text *text)
{
    uint8_t zeros[TRACE_ID_SIZE] = {0};
    Otlp__Link link = OTLP__LINK__INIT;
    link.trace_id = (ProtobufCBinaryData){TRACE_ID_SIZE, zeros};
    link.span_id = (ProtobufCBinaryData){SPAN_ID_SIZE, zeros};
    text_add_message(text, OTLP_LINKS + 1, &link.base);
}

void dictionary_pack(const struct dictionary *dictionary, struct text *text)
{
    for (unsigned table = 0; table < OTLP_TABLES; table++) {
        const struct string_pool *entries = &dictionary->tables[table];
        if (table == OTLP_LINKS)
            pack_empty_link(text);
        for (uint32_t id = table == OTLP_LINKS; id < pool_count(entries); id++) {
            uint8_t *room = text_add_field(text, table + 1, pool_length(entries, id));
            if (room)
                memcpy(room, pool_text(entries, id), pool_length(entries, id));
        }
    }
}
