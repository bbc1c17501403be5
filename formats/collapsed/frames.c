/* What the spelling of a name says: flame graph tools' suffixes, and Python profilers' places. */
#include "base/scan.h"
#include "formats/collapsed/collapsed.h"
#include "formats/common/labelled_name.h"
#include "ingest/reader.h"
#include "symbols/names.h"

static void take_suffix(char *name, struct place_spec *place)
{
    size_t length = strlen(name);
    char *suffix = name + length - 4;
    if (length <= 4 || !starts_with(suffix, "_[") || suffix[3] != ']' || !strchr("kjiw", suffix[2]))
        return;
    place->kind = suffix[2] == 'k' ? FRAME_KERNEL : suffix[2] == 'j' ? FRAME_JIT : FRAME_NATIVE;
    place->is_inlined = suffix[2] == 'i';
    *suffix = '\0';
}

static enum frame_kind kind_of(const char *name)
{
    if (same_text(name, "-") || same_text(name, "--") || starts_with(name, "[Missed "))
        return FRAME_MARKER;
    return frame_kind_of_name(name);
}

pconv_error *collapsed_describe_frame(void *context, pconv_builder *builder, const char *text,
                                      bool is_leaf, uint32_t *frame)
{
    (void)context;
    AUTO_FREE char *name = strdup(text);
    TRY_ALLOC(name);
    struct place_spec place = {.kind = kind_of(name)};
    struct line_spec line = {name};
    take_suffix(name, &place);
    if (!label_take_place(name, &place, &line) && label_take_austin_place(name, &place, &line)) {
        place.written = text;
        return builder_add_named_frame(builder, &place, &line, 1, frame);
    }

    char *digits = name;
    uint64_t address;
    bool is_address = starts_with(name, "0x") && scan_hex(&digits, &address) && !*digits;
    if (is_address && !place.module && builder_can_place_addresses(builder))
        return builder_add_address(builder, UNKNOWN, address >> 63 ? SIDE_KERNEL : SIDE_USER,
                                   address, !is_leaf, frame);

    AUTO_FREE struct text written = {0}, readable = {0};
    if (builder_options(builder)->demangle) {
        name_add_readable(&readable, name);
        line.function = text_string(&readable);
    }
    text_format(&written, "%s%s", line.function, text + strlen(name));
    TRY(text_error(readable.failed ? &readable : &written));
    place.written = same_text(text, name) && !is_address ? NULL : written.data;
    return builder_add_named_frame(builder, &place, &line, 1, frame);
}
