#include "formats/bpftool/dump.h"

static pconv_error *misspelled(const char *layout)
{
    return error_new(
        PCONV_ERROR_USAGE,
        "--bpf-key takes NAME:TYPE,... with types such as u32, s64 and char16, not '%s'", layout);
}

static int64_t read_number(const uint8_t *bytes, size_t size, bool is_signed)
{
    uint64_t number = is_signed && bytes[size - 1] >> 7 ? UINT64_MAX : 0;
    while (size--)
        number = number << 8 | bytes[size];
    return (int64_t)number;
}

pconv_error *layout_apply(const char *layout, const char *input_name, struct dump_entry *entry)
{
    size_t offset = 0, widest = 1;
    for (const char *at = layout; *at; at += *at == ',') {
        const char *type = at + strcspn(at, ":,");
        if (*type++ != ':')
            return misspelled(layout);
        struct dump_field field = {arena_copy(&entry->texts, at, (size_t)(type - 1 - at))};
        TRY_ALLOC(field.name);
        bool is_text = starts_with(type, "char");
        char *end;
        size_t size = strtoul(type + (is_text ? strlen("char") : *type != '\0'), &end, 10);
        if ((*end && *end != ',') || !size || size > 4096 ||
            (!is_text && ((*type != 'u' && *type != 's') ||
                          (size != 8 && size != 16 && size != 32 && size != 64))))
            return misspelled(layout);
        at = end;
        if (!is_text) {
            size /= 8;
            offset = (offset + size - 1) / size * size;
            widest = MAX(widest, size);
        }
        offset += size;
        if (offset > entry->key.size)
            continue;
        const char *bytes = entry->key.data + offset - size;
        if (is_text)
            TRY_ALLOC(field.text = arena_copy(&entry->texts, bytes, size));
        else
            field.number = read_number((const uint8_t *)bytes, size, *type == 's');
        TRY(vec_push(&entry->fields, field));
    }
    if (offset <= entry->key.size && entry->key.size <= (offset + widest - 1) / widest * widest)
        return NULL;
    return error_new(PCONV_ERROR_INPUT,
                     "%s: its keys have %zu bytes, and --bpf-key %s describes %zu", input_name,
                     entry->key.size, layout, offset);
}
