#include "formats/otlp/entries.h"

#include "formats/common/mapped_frame.h"
#include "io/protobuf.h"
#include "model/image_offsets.h"
#include "symbols/names.h"

pconv_error *otlp_entries_load(struct otlp_entries *entries, struct cursor dictionary)
{
    static const ProtobufCMessageDescriptor *const descriptors[OTLP_TABLES] = {
        &otlp__mapping__descriptor,
        &otlp__location__descriptor,
        &otlp__function__descriptor,
        &otlp__link__descriptor,
        NULL,
        &otlp__attribute__descriptor,
        &otlp__stack__descriptor};
    for (struct wire_field field; wire_next(&dictionary, &field);) {
        struct otlp_entry entry = {.meaning = NO_ID};
        uint64_t table = field.number - 1;
        if (table >= OTLP_TABLES || !field.has_length)
            continue;
        if (table == OTLP_STRINGS)
            TRY_ALLOC(entry.message = arena_copy(&entries->arena, (const char *)field.bytes.at,
                                                 field.bytes.left));
        else
            TRY(wire_unpack(field.bytes, descriptors[table], &entries->arena, &entry.message));
        TRY(vec_push(&entries->tables[table], entry));
    }
    return NULL;
}

void otlp_entries_deinit(struct otlp_entries *entries)
{
    arena_deinit(&entries->arena);
    for (size_t i = 0; i < OTLP_TABLES; i++)
        free(entries->tables[i].items);
    free(entries->lines.items);
    free(entries->frames.items);
}

const char *otlp_text_of(const struct otlp_entries *entries, const Otlp__Value *value)
{
    return !value                                       ? NULL
           : value->kind_case == OTLP__VALUE__KIND_TEXT ? value->text
           : value->kind_case == OTLP__VALUE__KIND_LISTED_TEXT
               ? otlp_text(entries, value->listed_text)
               : NULL;
}

const Otlp__Value *otlp_find_attribute(const struct otlp_entries *entries, const int32_t *indexes,
                                       size_t count, const char *key)
{
    for (size_t i = 0; i < MIN(count, MOST_LABELS); i++) {
        const Otlp__Attribute *attribute = otlp_entry(entries, OTLP_ATTRIBUTES, indexes[i]);
        if (attribute && same_text(otlp_text(entries, attribute->key_text), key))
            return attribute->value;
    }
    return NULL;
}

static enum frame_kind kind_of(const char *type)
{
    static const char *const interpreted[] = {"cpython", "php", "ruby", "perl"};
    for (size_t i = 0; i < COUNT_OF(interpreted); i++)
        if (same_text(type, interpreted[i]))
            return FRAME_INTERPRETER;
    return same_text(type, "kernel") ? FRAME_KERNEL
           : same_text(type, "native") || same_text(type, "go") || same_text(type, "rust")
               ? FRAME_NATIVE
               : FRAME_JIT;
}

/* Returns without all the lines if the dictionary lacks a function. */
static pconv_error *gather_lines(struct otlp_entries *entries, const Otlp__Location *location,
                                 bool in_kernel, bool *is_whole)
{
    entries->lines.count = 0;
    for (size_t i = 0; i < location->n_lines; i++) {
        const Otlp__Function *function =
            otlp_entry(entries, OTLP_FUNCTIONS, location->lines[i]->function);
        if (!(*is_whole = function))
            return NULL;
        struct line_spec line = {
            otlp_text(entries, function->name_text), otlp_text(entries, function->system_name_text),
            otlp_text(entries, function->file_text), (uint32_t)location->lines[i]->number,
            (uint32_t)function->start_line,          (uint32_t)location->lines[i]->column};
        line.function = *line.function ? line.function : line.system_name;
        if (!entries->is_of_pconv && (in_kernel || name_looks_mangled(line.function)))
            line.spelling = SPELLED_BY_LINKER;
        if (*line.function)
            TRY(vec_push(&entries->lines, line));
    }
    return NULL;
}

static pconv_error *add_location(struct otlp_entries *entries, const Otlp__Location *location,
                                 uint32_t *frame)
{
    const Otlp__Mapping *mapping =
        location->mapping ? otlp_entry(entries, OTLP_MAPPINGS, location->mapping) : NULL;
    struct mapped_frame mapped = {location->address, "", "",
                                  .was_symbolized = entries->is_of_pconv};
    if (mapping) {
        const char *id = otlp_text_of(
            entries, otlp_find_attribute(entries, mapping->attributes, mapping->n_attributes,
                                         "process.executable.build_id.gnu"));
        mapped = (struct mapped_frame){location->address,
                                       otlp_text(entries, mapping->path_text),
                                       id ? id : "",
                                       mapping->start,
                                       mapping->limit,
                                       mapping->file_offset,
                                       .was_symbolized = mapped.was_symbolized};
    }
    const char *type =
        otlp_text_of(entries, otlp_find_attribute(entries, location->attributes,
                                                  location->n_attributes, "profile.frame.type"));
    mapped.kind = type ? kind_of(type) : mapped_frame_kind(mapped.path, mapped.address);
    /* A mapping without bounds has the addresses of its ELF file. */
    if (mapping && !mapping->limit && mapped.kind == FRAME_NATIVE) {
        mapped.start = 0;
        mapped.limit = IMAGE_SIZE;
        mapped.file_offset = FROM_LINKED_ZERO;
    }
    bool is_whole = !location->mapping || mapping;
    if (is_whole)
        TRY(gather_lines(entries, location, mapped.kind == FRAME_KERNEL, &is_whole));
    if (!is_whole)
        return NULL;
    /* Nothing here says where the kernel's addresses count from, and a script has none. */
    if (mapped.kind != FRAME_NATIVE)
        return builder_add_named_frame(
            entries->builder,
            &(struct place_spec){mapped.path, mapped.build_id, mapped.address,
                                 mapped.address - mapped.start + mapped.file_offset,
                                 .kind = mapped.kind},
            entries->lines.items, entries->lines.count, frame);
    return mapped_frame_add(entries->builder, &mapped, entries->lines.items, entries->lines.count,
                            frame);
}

pconv_error *otlp_add_stack(struct otlp_entries *entries, int32_t index, uint32_t *stack)
{
    const Otlp__Stack *listed = otlp_entry(entries, OTLP_STACKS, index);
    *stack = listed ? entries->tables[OTLP_STACKS].items[index].meaning : NO_ID;
    if (!listed || *stack != NO_ID)
        return NULL;
    entries->frames.count = 0;
    TRY(builder_count_steps(entries->builder, listed->n_locations));
    for (size_t i = 0; i < listed->n_locations; i++) {
        const Otlp__Location *location = otlp_entry(entries, OTLP_LOCATIONS, listed->locations[i]);
        uint32_t *frame =
            location ? &entries->tables[OTLP_LOCATIONS].items[listed->locations[i]].meaning : NULL;
        if (frame && *frame == NO_ID)
            TRY(add_location(entries, location, frame));
        if (!frame || *frame == NO_ID)
            return NULL;
        TRY(vec_push(&entries->frames, *frame));
    }
    TRY(builder_add_stack(entries->builder, &entries->frames, stack));
    entries->tables[OTLP_STACKS].items[index].meaning = *stack;
    return NULL;
}
