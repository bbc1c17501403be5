#include "ingest/direct.h"

#include "ingest/address_cache.h"
#include "process/maps.h"
#include "transform/kernel_addresses.h"
#include "model/quantity.h"
#include "symbols/names.h"

#define PAGE_MASK UINT64_C(0xfff)

static pconv_error *add_function(pconv_builder *builder, const struct line_spec *spec, uint32_t *id)
{
    struct string_pool *strings = &builder->profile->strings;
    struct function function = {.start_line = spec->start_line};
    TRY(builder_intern_name(builder, spec->function, &function.name));
    TRY(builder_intern_name(builder, spec->system_name, &function.system_name));
    TRY(builder_intern_name(builder, spec->file, &function.file));
    TRY(builder_intern_name(builder, spec->home, &function.home));
    if (spec->home && !*spec->home)
        function.home = NO_ID;
    if (spec->is_mangled && spec->function && !builder->options->no_demangle) {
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
    TRY(pool_intern(&profile->strings, is_named ? "input" : "", &module.source));
    TRY(pool_intern(&profile->strings,
                    is_named        ? ""
                    : place->reason ? place->reason
                                    : "the input has no names for these addresses",
                    &module.reason));
    struct mapping mapping = {.size = saturating_add(place->offset | PAGE_MASK, 1),
                              .start = place->address - place->offset};
    /* A kernel's size is checked against its symbols, unless it is plainly too large to be one. */
    if (module.anchor)
        mapping.size = FLOATING_SIZE;
    if (place->extent)
        mapping = *place->extent;
    TRY(profile_add_module(profile, &module, &mapping.module, NULL));
    return profile_add_mapping(profile, &mapping, id);
}

static pconv_error *add_frame(pconv_builder *builder, struct frame frame, uint32_t *id)
{
    pthread_mutex_lock(&builder->frames_lock);
    pconv_error *error = profile_add_frame(builder->profile, frame, id);
    pthread_mutex_unlock(&builder->frames_lock);
    return error;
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
    for (size_t i = count, inner = builder->options->no_inline && count ? count - 1 : 0;
         i-- > inner;) {
        struct line line = {
            .number = lines[i].number, .caller = location.line, .column = lines[i].column};
        TRY(add_function(builder, &lines[i], &line.function));
        TRY(profile_add_line(profile, &line, &location.line));
    }
    if (has_module)
        TRY(add_mapping(builder, place, count, &location.mapping));
    TRY(pool_intern(&profile->strings, place->written, &location.written));
    struct frame added = {place->address, .is_return = is_return};
    TRY(profile_add_location(profile, &location, &added.location));
    return add_frame(builder, added, frame);
}

pconv_error *builder_add_address(pconv_builder *builder, int32_t pid, enum side side,
                                 uint64_t address, bool is_return, uint32_t *frame)
{
    struct profile *profile = builder->profile;
    struct waiting_address waiting = {address, pid < 0 || side != SIDE_USER ? ANY_PID : pid, side,
                                      is_return && address, NO_ID};
    uint32_t at;
    TRY(table_intern(&builder->waiting, &waiting, KEY_THROUGH(struct waiting_address, is_return),
                     &at));
    uint32_t *known = &builder->waiting.items[at].frame;
    pconv_error *error = NULL;
    if (*known == NO_ID) {
        pthread_mutex_lock(&builder->frames_lock);
        *known = (uint32_t)profile->frames.count;
        error = vec_push(&profile->frames, (struct frame){address, NO_ID, waiting.is_return});
        pthread_mutex_unlock(&builder->frames_lock);
    }
    *frame = *known;
    return error;
}

pconv_error *builder_add_mapped_address(pconv_builder *builder, const struct map_record *mapping,
                                        uint64_t address, bool is_return, uint32_t *frame)
{
    struct history *history = &builder->history;
    struct loose_region loose;
    TRY(expansion_limit_count_name(&builder->expansion, strlen(mapping->path)));
    TRY(file_table_add(&history->files, mapping, &loose.region));
    loose.id = (uint32_t)history->regions.count;
    uint32_t at;
    TRY(table_intern(&builder->loose_regions, &loose, sizeof loose.region, &at));
    if (builder->loose_regions.items[at].id == loose.id)
        TRY(vec_push(&history->regions, loose.region));
    struct raw_frame raw = {address, builder->loose_regions.items[at].id, NO_ID,
                            mapping->in_kernel ? SIDE_KERNEL : SIDE_USER, is_return && address};
    return builder_intern_frame(builder, raw, frame);
}

pconv_error *builder_add_file_offset(pconv_builder *builder, const struct build_id *id,
                                     uint64_t offset, bool is_return, uint32_t *frame)
{
    const uint64_t largest_file = UINT64_C(1) << 40;
    struct map_record whole = {.pid = UNKNOWN,
                               .size = MAX(largest_file, saturating_add(offset, 1)),
                               .path = UNKNOWN_PATH,
                               .build_id = *id};
    return builder_add_mapped_address(builder, &whole, offset, is_return, frame);
}

bool builder_can_place_addresses(const pconv_builder *builder)
{
    const pconv_options *options = builder->options;
    return options->maps.count || options->perf_maps.count || options->jitdumps.count ||
           options->kallsyms || options->symbols.count;
}

bool builder_has_more_symbols(const pconv_builder *builder)
{
    const pconv_options *options = builder->options;
    return options->symfs || options->debug_dirs.count || options->symbols.count ||
           options->debuginfod || options->kallsyms || options->vmlinux || options->vdso;
}

pconv_error *builder_add_thread(pconv_builder *builder, struct task_ids ids, const char *comm,
                                uint32_t labels, uint32_t *id)
{
    struct thread thread = {ids.pid, ids.tid, .labels = labels};
    TRY(builder_intern_name(builder, comm, &thread.comm));
    return builder_intern_thread(builder, thread, id);
}

pconv_error *builder_add_text_event(pconv_builder *builder, const char *name, const char *unit,
                                    uint32_t *event)
{
    unit = unit_named(builder->options->unit ? builder->options->unit : unit);
    struct event_spec spec = {name ? name : unit_event_name(unit), unit, .lacks_counts = true,
                              .is_bare_type = !name, .may_repeat = true};
    return builder_add_event(builder, &spec, event);
}

pconv_error *builder_add_sample(pconv_builder *builder, struct new_sample sample)
{
    TRY(expansion_limit_count_frames(&builder->expansion, sample.depth));
    static const uint32_t no_frames[1];
    sample.frames = sample.depth ? sample.frames : no_frames;
    sample.stack_hash = hash_stack(sample.frames, sample.depth);
    return builder_commit(builder, &sample, 1);
}

pconv_error *builder_announce_processes(pconv_builder *builder)
{
    const string_list *maps = &builder->options->maps;
    struct history *history = &builder->history;
    if (!builder->waiting.count)
        return NULL;
    /* Addresses without a pid belong to the one process that there are mappings of. */
    int32_t only = maps->count == 1 ? file_of_pid_parse(maps->items[0]).pid : ANY_PID;
    VEC_EACH (waiting, &builder->waiting)
        waiting->pid = waiting->pid == ANY_PID ? only : waiting->pid;
    int32_t last = ANY_PID;
    TRY(history_add_process(history, last));
    VEC_EACH (waiting, &builder->waiting)
        if (waiting->pid != last)
            TRY(history_add_process(history, last = waiting->pid));
    return NULL;
}

pconv_error *builder_place_addresses(pconv_builder *builder)
{
    VEC_EACH (waiting, &builder->waiting) {
        struct sighting sighting = {waiting->side, KERNEL_SPACE, UINT64_MAX};
        struct validity ignored = ALWAYS;
        if (waiting->side == SIDE_USER)
            sighting.space = id_timeline_latest(&builder->history.space_of_pid, waiting->pid);
        struct raw_frame raw =
            address_cache_describe(builder, &sighting, waiting->address, !waiting->is_return, &ignored);
        raw.frame = waiting->frame;
        TRY(vec_push(&builder->raw_frames, raw));
    }
    return NULL;
}
