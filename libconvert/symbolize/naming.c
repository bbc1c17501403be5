#include "symbolize/naming.h"

#include "symbolize/sites.h"
#include "symbolize/symbolizer.h"

struct naming {
    struct capture *capture;
    struct sites sites;
    uint32_t *location_of_site;

    /* Of the slice that is joining the profile. */
    uint32_t module;
    VEC(uint32_t) functions; /* the profile's, for each of the answers' */
    VEC(struct location) locations;
};

static void naming_deinit(struct naming *naming)
{
    sites_deinit(&naming->sites);
    free(naming->location_of_site);
    free(naming->functions.items);
    free(naming->locations.items);
}

static enum frame_kind kind_of(const struct naming *naming, const struct inquiry *inquiry)
{
    const struct code_map *map = &naming->capture->code;
    const struct mapped_file *file = code_map_file(map, inquiry->part);
    if (naming->sites.is_in_kernel[inquiry - naming->sites.inquiries.items])
        return FRAME_KERNEL;
    bool is_generated = code_map_jit(map, inquiry->part) || (file && file->kind == CODE_ANONYMOUS);
    return is_generated ? FRAME_JIT : FRAME_NATIVE;
}

static pconv_error *add_module(struct naming *naming, const struct slice *slice)
{
    const struct capture *capture = naming->capture;
    const struct symbol_source *source = slice->source;
    const struct mapped_file *file = code_map_file(&capture->code, slice->inquiry->part);
    const char *path = file ? file->path : code_map_jit(&capture->code, slice->inquiry->part)->path;
    struct build_id_text id = build_id_text(&source->build_id);
    if (same_text(path, UNKNOWN_PATH))
        path = source->binary_path.size ? file_name_of(source->binary_path.data) : id.hex;

    struct string_pool *strings = &capture->profile->strings;
    struct module module = {.verified = source->verified && source->kind,
                            .kind = kind_of(naming, slice->inquiry),
                            .source = source->kind,
                            .reason = source->reason};
    TRY(pool_intern(strings, path, &module.path));
    TRY(pool_intern(strings, id.hex, &module.build_id));
    TRY(pool_intern(strings, file && file->kind == CODE_KERNEL ? file->symbol : "",
                    &module.anchor));
    TRY(pool_intern_bytes(strings, source->file.data, source->file.size, &module.symbol_file));
    TRY(pool_intern_bytes(strings, source->detail.data, source->detail.size, &module.detail));
    if (capture->symbolizer->options->pack && !source->kind && file &&
        file->kind != CODE_ANONYMOUS && file->kind != CODE_OPAQUE)
        TRY(feedback_warn(capture->symbolizer->feedback, "the bundle has no symbols for %s: %s",
                          file->path, gap_reason_words(source->reason, source->detail.data)));
    return profile_add_module(capture->profile, &module, &naming->module);
}

static pconv_error *add_functions(struct naming *naming, const struct answers *answers)
{
    struct profile *profile = naming->capture->profile;
    naming->functions.count = 0;
    VEC_EACH (found, &answers->functions) {
        struct function function = {.start_line = found->origin.start_line};
        uint32_t id;
        TRY(pool_intern(&profile->strings, found->name, &function.name));
        TRY(pool_intern(&profile->strings, found->system_name, &function.system_name));
        TRY(pool_intern(&profile->strings, found->origin.file, &function.file));
        TRY(pool_intern(&profile->strings, found->origin.home, &function.home));
        TRY(profile_add_function(profile, &function, &id));
        TRY(vec_push(&naming->functions, id));
    }
    return NULL;
}

/* Sets *line to the innermost line of one answer, or to NO_ID if the answer has no name. */
static pconv_error *add_lines(const struct naming *naming, const struct answers *answers,
                              size_t answer, uint32_t *line)
{
    size_t first = answer ? answers->ends.items[answer - 1] : 0;
    *line = NO_ID;
    for (size_t i = answers->ends.items[answer]; i-- > first;) {
        const struct answer_line *found = &answers->lines.items[i];
        struct line added = {.function = naming->functions.items[found->function],
                             .number = found->number,
                             .discriminator = found->discriminator,
                             .caller = *line};
        TRY(profile_add_line(naming->capture->profile, &added, line));
    }
    return NULL;
}

static pconv_error *add_mapping(const struct naming *naming, const struct symbol_source *source,
                                const struct question *question, uint32_t *mapping)
{
    const struct region *region = &naming->capture->code.history.regions.items[question->rank];
    struct mapping added = {region->offset, naming->module, region->end - region->start,
                            region->start, source->elf_type};
    VEC_EACH (placement, &source->placements) {
        if (question->offset >= placement->offset) {
            added.segment_offset = placement->offset;
            added.segment_address = placement->address;
        }
    }
    return profile_add_mapping(naming->capture->profile, &added, mapping);
}

static pconv_error *add_locations(void *context, const struct slice *slice, struct answers *answers)
{
    struct naming *naming = context;
    struct profile *profile = naming->capture->profile;
    const struct inquiry *inquiry = slice->inquiry;
    if (slice->questions == inquiry->questions.items && inquiry->part != NO_ID)
        TRY(add_module(naming, slice));
    TRY(add_functions(naming, answers));

    struct location location = {.mapping = NO_ID, .kind = kind_of(naming, inquiry)};
    const struct jit_source *jit_file = code_map_jit(&naming->capture->code, inquiry->part);
    const struct jit_table *jit = jit_file ? jit_file->table : NULL;
    if (jit) {
        struct mapping all = {jit->lowest, naming->module, jit->highest - jit->lowest, jit->lowest};
        TRY(profile_add_mapping(profile, &all, &location.mapping));
    }
    uint32_t region = NO_ID;
    naming->locations.count = 0;
    for (size_t i = 0; i < slice->count; i++) {
        const struct question *question = &slice->questions[i];
        if (question->rank != region)
            TRY(add_mapping(naming, slice->source, question, &location.mapping));
        region = question->rank;
        location.offset = jit ? jit_address(jit, question->offset) : question->offset;
        TRY(add_lines(naming, answers, i, &location.line));
        TRY(vec_push(&naming->locations, location));
    }
    uint32_t ids[QUESTIONS_PER_SLICE];
    TRY(profile_add_locations(profile, naming->locations.items, slice->count, ids));
    for (size_t i = 0; i < slice->count; i++)
        naming->location_of_site[slice->questions[i].asker] = ids[i];
    return NULL;
}

pconv_error *name_frames(struct capture *capture, const struct raw_frame *raw_frames, size_t count,
                         struct sideline *beside)
{
    struct symbolizer *symbolizer = capture->symbolizer;
    struct profile *profile = capture->profile;
    SCOPED(naming_deinit) struct naming naming = {capture};
    TRY(sites_init(&naming.sites, capture, raw_frames, count));
    TRY_ALLOC(naming.location_of_site = calloc(naming.sites.count + 1, sizeof(uint32_t)));
    /* Reserve extra room for the locations that ambiguous JIT frames add later. */
    TRY(table_reserve(&profile->locations, naming.sites.count + naming.sites.count / 4));
    TRY(engine_run(&(struct engine_job){.map = &capture->code,
                                        .inquiries = naming.sites.inquiries.items,
                                        .inquiry_count = naming.sites.inquiries.count,
                                        .threads = symbolizer->threads,
                                        .feedback = symbolizer->feedback,
                                        .receive = add_locations,
                                        .context = &naming,
                                        .loading_kallsyms = &symbolizer->loading_kallsyms,
                                        .beside = beside}));
    for (size_t i = 0; i < count; i++)
        profile->frames.items[raw_frames[i].frame].location =
            naming.location_of_site[naming.sites.of_raw_frame[i]];
    return NULL;
}
