/*
 * Frames that come as addresses. A bare address, which has only a pid to go by, waits until the
 * history has ended, since its mapping may be reported after it.
 */
#include "ingest/builder.h"

#include "process/maps.h"

/* Marks a bare address in the `jit` member of its raw frame, whose `region` then holds the pid. */
#define NOT_PLACED (NO_ID - 1)

uint32_t builder_shared_region(const pconv_builder *builder, uint32_t region)
{
    const struct capture *capture = builder->capture;
    const struct history *history = &capture->code.history;
    /*
     * Only a timeline shows addresses. Otherwise all processes that run a file share its frames.
     * Anonymous memory is no such file, since each process has its own code there.
     */
    bool is_shared =
        region != NO_ID && builder->has_ended_history && !builder->profile->keeps_timeline &&
        history_file(history, history->regions.items[region].file)->kind != CODE_ANONYMOUS;
    return is_shared ? capture->first_region[region] : NO_ID;
}

pconv_error *builder_intern_raw_frame(pconv_builder *builder, struct raw_frame raw, uint32_t *frame)
{
    const struct region *regions = builder->capture->code.history.regions.items;
    bool is_in_file = raw.jit == NO_ID && raw.region != NO_ID;
    uint32_t shared = is_in_file ? builder_shared_region(builder, raw.region) : NO_ID;
    if (shared != NO_ID) {
        raw.address += regions[shared].start - regions[raw.region].start;
        raw.region = shared;
    }
    bool is_new;
    TRY(frame_numbers_add_raw(&builder->frames, &raw, &is_new));
    if (is_new && is_in_file)
        symbol_preload_want(&builder->preload, regions[raw.region].file);
    *frame = raw.frame;
    return NULL;
}

pconv_error *builder_add_address(pconv_builder *builder, int32_t pid, enum side side,
                                 uint64_t address, bool is_return, uint32_t *frame)
{
    struct raw_frame raw = {.address = address,
                            .region = (uint32_t)(pid < 0 || side != SIDE_USER ? ANY_PID : pid),
                            .jit = NOT_PLACED,
                            .side = side,
                            .is_return = is_return && address};
    return builder_intern_raw_frame(builder, raw, frame);
}

pconv_error *builder_add_maps(pconv_builder *builder, struct text *maps)
{
    return maps_add_text(builder_history(builder), maps, builder_origin(builder)->written);
}

pconv_error *builder_add_mapped_address(pconv_builder *builder, const struct map_record *mapping,
                                        uint64_t address, bool is_return, uint32_t *frame)
{
    struct history *history = builder_history(builder);
    struct loose_region loose = {.id = (uint32_t)history->regions.count};
    TRY(expansion_limit_count_name(&builder->expansion, strlen(mapping->path)));
    TRY(file_table_add(&history->files, mapping, &loose.region));
    uint32_t at;
    TRY(table_intern(&builder->loose_regions, &loose, &at));
    if (builder->loose_regions.items[at].id == loose.id)
        TRY(vec_push(&history->regions, loose.region));
    struct raw_frame raw = {.address = address,
                            .region = builder->loose_regions.items[at].id,
                            .jit = NO_ID,
                            .side = mapping->in_kernel ? SIDE_KERNEL : SIDE_USER,
                            .is_return = is_return && address};
    return builder_intern_raw_frame(builder, raw, frame);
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
    const struct symbol_options *options = builder->setup.symbolizer->options;
    return options->maps.count || options->perf_maps.count || options->jitdumps.count ||
           options->kallsyms || options->bundles.count;
}

bool builder_has_more_symbols(const pconv_builder *builder)
{
    const struct symbol_options *options = builder->setup.symbolizer->options;
    return options->symfs || options->debug_dirs.count || options->bundles.count ||
           options->debuginfod || options->kallsyms || options->vmlinux || options->vdso;
}

bool builder_has_kallsyms(const pconv_builder *builder)
{
    return builder->setup.symbolizer->options->kallsyms != NULL;
}

pconv_error *builder_report_bare_processes(pconv_builder *builder)
{
    const string_list *maps = &builder->setup.symbolizer->options->maps;
    /* Addresses without a pid belong to the one process that there are mappings of. */
    int32_t only = maps->count == 1 ? file_of_pid_parse(maps->items[0]).pid : ANY_PID;
    int32_t last = ANY_PID;
    bool has_any = false;
    VEC_EACH (raw, &builder->capture->raw_frames) {
        if (raw->jit != NOT_PLACED)
            continue;
        if (!has_any)
            TRY(history_add_process(builder_history(builder), ANY_PID));
        has_any = true;
        raw->region = (int32_t)raw->region == ANY_PID ? (uint32_t)only : raw->region;
        if ((int32_t)raw->region != last)
            TRY(history_add_process(builder_history(builder), last = (int32_t)raw->region));
    }
    return NULL;
}

pconv_error *builder_hand_over_frames(pconv_builder *builder)
{
    struct capture *capture = builder->capture;
    TRY(frame_numbers_hand_over(&builder->frames, capture));
    /* The processes are reported in the order in which the input first had them. */
    if (!builder->has_ended_history && capture->raw_frames.count)
        TRY(builder_end_history(builder));
    VEC_EACH (raw, &capture->raw_frames) {
        if (raw->jit != NOT_PLACED)
            continue;
        uint32_t space = KERNEL_SPACE;
        if (raw->side == SIDE_USER)
            space = id_timeline_latest(&capture->code.history.space_of_pid, (int32_t)raw->region);
        *raw = capture_place(capture, space, UINT64_MAX, *raw, &ALWAYS);
    }
    return NULL;
}
