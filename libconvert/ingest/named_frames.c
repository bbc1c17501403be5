/* Frames that the input names itself. */
#include "ingest/builder.h"

#include "model/image_offsets.h"
#include "model/stand_ins.h"
#include "symbols/jit/spelling.h"
#include "symbols/names.h"

#define PAGE_MASK UINT64_C(0xfff)

static pconv_error *add_function(pconv_builder *builder, const struct line_spec *spec, uint32_t *id)
{
    struct string_pool *strings = &builder->profile->strings;
    struct function function = {.start_line = spec->start_line, .start_column = spec->start_column};
    TRY(builder_intern_name(builder, spec->function, &function.name));
    TRY(builder_intern_name(builder, spec->system_name, &function.system_name));
    TRY(builder_intern_name(builder, spec->file, &function.file));
    TRY(builder_intern_name(builder, spec->home, &function.home));
    if (spec->home && !*spec->home)
        function.home = NO_ID;
    if (spec->spelling == SPELLED_BY_LINKER && spec->function &&
        !builder->setup.symbolizer->options->no_demangle) {
        AUTO_FREE struct text shown = {0};
        name_add_readable(&shown, spec->function);
        TRY(text_error(&shown));
        TRY(builder_intern_name(builder, text_string(&shown), &function.name));
        if (!function.system_name &&
            (*spec->function == '_' || name_looks_mangled(spec->function)) &&
            !same_text(spec->function, text_string(&shown)))
            TRY(pool_intern(strings, spec->function, &function.system_name));
    }
    return profile_add_function(builder->profile, &function, id);
}

static pconv_error *add_mapping(pconv_builder *builder, const struct place_spec *place,
                                bool is_named, uint32_t *id)
{
    struct profile *profile = builder->profile;
    struct module module = {.kind = place->kind};
    TRY(builder_intern_name(builder, place->module, &module.path));
    TRY(builder_intern_name(builder, place->build_id, &module.build_id));
    TRY(builder_intern_name(builder, place->anchor, &module.anchor));
    if (is_named)
        module.source = SYMBOLS_INPUT;
    else
        module.reason = place->reason ? place->reason : REASON_UNNAMED_IN_INPUT;
    struct mapping mapping = {.size = saturating_add(place->offset | PAGE_MASK, 1),
                              .start = place->address - place->offset};
    /* A kernel's size is checked against its symbols, unless it is plainly too large to be one. */
    if (module.anchor)
        mapping.size = FLOATING_SIZE;
    uint64_t origin = image_offset_origin(place->offset);
    if (origin)
        mapping = (struct mapping){origin, .size = IMAGE_SIZE, .start = mapping.start + origin};
    if (place->extent)
        mapping = *place->extent;
    TRY(profile_add_module(profile, &module, &mapping.module));
    return profile_add_mapping(profile, &mapping, id);
}

/* Takes apart a name as a JIT wrote it. A file and a line that the input gives come first. */
static pconv_error *read_jit_name(const pconv_builder *builder, struct arena *arena,
                                  struct line_spec *spec)
{
    struct source_frame named;
    TRY(jit_describe(&(struct jit_code){.name = spec->function},
                     builder->setup.symbolizer->options->no_demangle, arena, &named));
    spec->function = named.name;
    spec->start_line = named.start_line;
    if (!spec->file) {
        spec->file = named.file;
        spec->number = named.line ? named.line : spec->number;
    } else if (named.file) {
        spec->home = named.file;
    }
    return NULL;
}

/* Adds a line that is inlined at *line, and sets *line to it. */
static pconv_error *add_line(pconv_builder *builder, struct line_spec spec, uint32_t *line)
{
    SCOPED(arena_deinit) struct arena spelled = {0};
    if (spec.spelling == SPELLED_BY_JIT)
        TRY(read_jit_name(builder, &spelled, &spec));
    struct line added = {.number = spec.number, .column = spec.column, .caller = *line};
    TRY(add_function(builder, &spec, &added.function));
    return profile_add_line(builder->profile, &added, line);
}

pconv_error *builder_add_named_frame(pconv_builder *builder, const struct place_spec *place,
                                     const struct line_spec *lines, size_t count, uint32_t *frame)
{
    struct profile *profile = builder->profile;
    if (count > DEEPEST_INLINING)
        return error_new(PCONV_ERROR_INPUT,
                         "more functions are inlined at one address than the limit of %d",
                         DEEPEST_INLINING);
    bool has_module = place->module && *place->module;
    uint64_t offset = has_module ? place->offset : place->address;
    bool is_return = place->is_return && offset;
    struct location location = {offset - is_return,
                                .line = NO_ID,
                                .kind = place->kind,
                                .is_inlined = place->is_inlined,
                                .is_inferred = place->is_inferred,
                                .mapping = NO_ID};
    size_t innermost = builder->setup.symbolizer->options->no_inline && count ? count - 1 : 0;
    for (size_t i = count; i-- > innermost;)
        TRY(add_line(builder, lines[i], &location.line));
    if (has_module)
        TRY(add_mapping(builder, place, count, &location.mapping));
    if (has_module && !count && place->function_offset) {
        struct routine routine = {place->function_offset,
                                  profile->mappings.items[location.mapping].module,
                                  .size = UINT64_MAX};
        TRY(table_intern(&profile->routines, &routine, &location.routine));
        location.routine++;
    }
    TRY(pool_intern(&profile->strings, place->written, &location.written));
    struct frame added = {place->address, .is_return = is_return};
    TRY(profile_add_location(profile, &location, &added.location));
    return frame_numbers_add_named(&builder->frames, added, frame);
}

pconv_error *builder_add_marker(pconv_builder *builder, const char *name, uint32_t *frame)
{
    TRY(builder_add_named_frame(builder, &(struct place_spec){.kind = FRAME_MARKER},
                                &(struct line_spec){name}, 1, frame));
    if (same_text(name, TRUNCATION_MARK))
        builder->truncation_mark = *frame;
    return NULL;
}

pconv_error *builder_move_to_line(pconv_builder *builder, uint32_t number, uint32_t *frame)
{
    struct profile *profile = builder->profile;
    struct frame moved = profile->frames.items[*frame];
    struct location location = profile->locations.items[moved.location];
    const struct line *first = profile_first_line(profile, &location);
    if (!first || !first->number)
        return NULL;
    struct line line = *first;
    line.number = number;
    TRY(profile_add_line(profile, &line, &location.line));
    TRY(profile_add_location(profile, &location, &moved.location));
    return frame_numbers_add_named(&builder->frames, moved, frame);
}
