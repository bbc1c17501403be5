#include "symbolize/naming.h"

#include "base/parallel.h"
#include "base/sort.h"
#include "symbolize/sites.h"
#include "symbols/source.h"

#define SLICE 2048

/* Some of one group's sites, which one thread looks up. */
struct slice {
    size_t group, first, count;
};

struct worker {
    struct answers answers;
    VEC(uint32_t) functions; /* the profile's, for each of the answers' */
    uint64_t offsets[SLICE];
};

struct naming {
    pconv_builder *builder;
    struct sites sites;
    struct symbol_source **sources;    /* one for each group */
    struct symbol_source *own_sources; /* for the groups that have no file */
    VEC(struct slice) slices;
    struct worker *workers;
    unsigned threads;
    uint32_t module;                /* of the group that is joining the profile */
    size_t earlier_locations;       /* of other inputs */
    VEC(struct location) locations; /* of the slice that is joining the profile */
};

static void worker_deinit(struct worker *worker)
{
    answers_deinit(&worker->answers);
    free(worker->functions.items);
}

static void naming_deinit(struct naming *naming)
{
    for (unsigned i = 0; naming->workers && i < parallel_lanes(naming->threads); i++)
        worker_deinit(&naming->workers[i]);
    for (size_t i = 0; naming->own_sources && i < naming->sites.groups.count; i++)
        source_close(&naming->own_sources[i]);
    free(naming->workers);
    free(naming->sources);
    free(naming->own_sources);
    free(naming->slices.items);
    free(naming->locations.items);
    sites_deinit(&naming->sites);
}

static pconv_error *open_group(void *context, unsigned worker, size_t task)
{
    (void)worker;
    struct naming *naming = context;
    /* The kernel is the first, and the sideline may still be at its symbols. */
    size_t number =
        naming->builder->ahead.sideline.work ? naming->sites.groups.count - 1 - task : task;
    struct site_group *group = &naming->sites.groups.items[number];
    TRY(site_group_sort(group));
    naming->sources[number] = &naming->own_sources[number];
    if (group->jit)
        return source_open_jit(naming->sources[number], group->jit);
    if (!group->file)
        return NULL;
    pconv_builder *builder = naming->builder;
    return ahead_open(&builder->ahead, (uint32_t)(group->file - builder->history.files.files.items),
                      &naming->sources[number]);
}

static pconv_error *look_up_slice(void *context, unsigned number, size_t task)
{
    struct naming *naming = context;
    struct worker *worker = &naming->workers[number];
    const struct slice *slice = &naming->slices.items[task];
    const struct site_group *group = &naming->sites.groups.items[slice->group];
    for (size_t i = 0; i < slice->count; i++)
        worker->offsets[i] = group->members.items[slice->first + i].offset;
    worker->answers.options = naming->builder->options;
    answers_deinit(&worker->answers);
    return source_look_up(naming->sources[slice->group], worker->offsets, slice->count,
                          &worker->answers);
}

static enum frame_kind kind_of(const struct site_group *group)
{
    if (group->side == SIDE_KERNEL)
        return FRAME_KERNEL;
    return group->jit || (group->file && group->file->kind == CODE_ANONYMOUS) ? FRAME_JIT
                                                                              : FRAME_NATIVE;
}

static pconv_error *name_earlier_locations(struct naming *naming,
                                           const struct symbol_source *source);

static pconv_error *add_module(struct naming *naming, const struct site_group *group,
                               struct symbol_source *source)
{
    struct string_pool *strings = &naming->builder->profile->strings;
    const struct mapped_file *file = group->file;
    struct module module = {.verified = source->verified && source->kind, .kind = kind_of(group)};
    const char *path = file ? file->path : group->jit->path;
    struct build_id_text id = build_id_text(&source->build_id);
    if (same_text(path, UNKNOWN_PATH))
        path = source->binary_path.size ? file_name_of(source->binary_path.data) : id.hex;
    TRY(pool_intern(strings, path, &module.path));
    TRY(pool_intern(strings, id.hex, &module.build_id));
    TRY(pool_intern(strings, file && file->kind == CODE_KERNEL ? file->symbol : "",
                    &module.anchor));
    TRY(pool_intern(strings, source->kind, &module.source));
    TRY(pool_intern(strings, text_string(&source->file), &module.symbol_file));
    TRY(pool_intern(strings, text_string(&source->reason), &module.reason));
    if (source->warning.size)
        TRY(feedback_warn(naming->builder->feedback, "%s", text_string(&source->warning)));
    if (naming->builder->options->pack && !source->kind && file && file->kind != CODE_ANONYMOUS &&
        file->kind != CODE_OPAQUE)
        TRY(feedback_warn(naming->builder->feedback, "the bundle has no symbols for %s: %s",
                          file->path, text_string(&source->reason)));
    struct profile *profile = naming->builder->profile;
    bool had_no_symbols;
    TRY(profile_add_module(profile, &module, &naming->module, &had_no_symbols));
    return had_no_symbols && source->kind && module.build_id && file && file->kind == CODE_ELF
               ? name_earlier_locations(naming, source)
               : NULL;
}

static pconv_error *add_functions(struct profile *profile, struct worker *worker)
{
    worker->functions.count = 0;
    VEC_EACH (found, &worker->answers.functions) {
        struct function function = {.start_line = found->origin.start_line};
        uint32_t id;
        TRY(pool_intern(&profile->strings, found->name, &function.name));
        TRY(pool_intern(&profile->strings, found->system_name, &function.system_name));
        TRY(pool_intern(&profile->strings, found->origin.file, &function.file));
        TRY(pool_intern(&profile->strings, found->origin.home, &function.home));
        TRY(profile_add_function(profile, &function, &id));
        TRY(vec_push(&worker->functions, id));
    }
    return NULL;
}

/* Sets *line to the innermost line of one answer, or NO_ID. */
static pconv_error *add_chain(struct profile *profile, const struct worker *worker, size_t answer,
                              uint32_t *line)
{
    const struct answers *answers = &worker->answers;
    size_t first = answer ? answers->ends.items[answer - 1] : 0;
    *line = NO_ID;
    for (size_t i = answers->ends.items[answer]; i-- > first;) {
        const struct answer_line *found = &answers->lines.items[i];
        struct line added = {worker->functions.items[found->function], found->number,
                             found->discriminator, *line};
        TRY(profile_add_line(profile, &added, line));
    }
    return NULL;
}

struct unnamed {
    uint64_t offset;
    uint32_t location;
};

/* This input has led to a binary that an earlier one ran too, and could not find. */
static pconv_error *name_earlier_locations(struct naming *naming,
                                           const struct symbol_source *source)
{
    struct profile *profile = naming->builder->profile;
    AUTO_FREE VEC(struct unnamed) list = {0};
    AUTO_FREE VEC(uint64_t) offsets = {0};
    for (uint32_t id = 0; id < naming->earlier_locations; id++) {
        const struct location *location = &profile->locations.items[id];
        if (location->module == naming->module && location->line == NO_ID)
            TRY(vec_push(&list, (struct unnamed){location->offset, id}));
    }
    TRY(vec_sort_by_key(&list));
    VEC_EACH (unnamed, &list)
        TRY(vec_push(&offsets, unnamed->offset));
    SCOPED(worker_deinit) struct worker worker = {.answers.options = naming->builder->options};
    TRY(source_look_up(source, offsets.items, offsets.count, &worker.answers));
    TRY(add_functions(profile, &worker));
    AUTO_FREE uint32_t *named = calloc(naming->earlier_locations + 1, sizeof *named); /* plus one */
    TRY_ALLOC(named);
    for (size_t i = 0; i < list.count; i++) {
        struct location location = profile->locations.items[list.items[i].location];
        TRY(add_chain(profile, &worker, i, &location.line));
        TRY(profile_add_location(profile, &location, &named[list.items[i].location]));
        named[list.items[i].location]++;
    }
    VEC_EACH (frame, &profile->frames)
        if (frame->location < naming->earlier_locations && named[frame->location])
            frame->location = named[frame->location] - 1;
    return NULL;
}

static pconv_error *add_mapping(struct naming *naming, const struct symbol_source *source,
                                const struct site_order *site, uint32_t *mapping)
{
    const struct region *region = &naming->builder->history.regions.items[site->region];
    struct mapping added = {region->offset, naming->module, region->end - region->start,
                            region->start, source->elf_type};
    VEC_EACH (placement, &source->placements) {
        if (site->offset >= placement->offset) {
            added.segment_offset = placement->offset;
            added.segment_address = placement->address;
        }
    }
    return profile_add_mapping(naming->builder->profile, &added, mapping);
}

static pconv_error *commit_slice(void *context, unsigned number, size_t task)
{
    struct naming *naming = context;
    struct profile *profile = naming->builder->profile;
    struct worker *worker = &naming->workers[number];
    const struct slice *slice = &naming->slices.items[task];
    const struct site_group *group = &naming->sites.groups.items[slice->group];
    if (slice->first == 0 && (group->file || group->jit))
        TRY(add_module(naming, group, naming->sources[slice->group]));
    TRY(source_report_gaps(naming->sources[slice->group], &worker->answers,
                           naming->builder->feedback));
    TRY(add_functions(profile, worker));

    struct location location = {.mapping = NO_ID, .kind = kind_of(group)};
    uint32_t region = NO_ID;
    naming->locations.count = 0;
    const struct jit_table *jit = group->jit ? group->jit->table : NULL;
    if (jit) {
        struct mapping all = {jit->lowest, naming->module, jit->highest - jit->lowest, jit->lowest};
        TRY(profile_add_mapping(profile, &all, &location.mapping));
    }
    for (size_t i = 0; i < slice->count; i++) {
        const struct site_order *member = &group->members.items[slice->first + i];
        if (member->region != region)
            TRY(add_mapping(naming, naming->sources[slice->group], member, &location.mapping));
        region = member->region;
        location.offset = jit ? jit_address(jit, member->offset) : member->offset;
        TRY(add_chain(profile, worker, i, &location.line));
        TRY(vec_push(&naming->locations, location));
    }
    uint32_t ids[SLICE];
    TRY(profile_add_locations(profile, naming->locations.items, slice->count, ids));
    for (size_t i = 0; i < slice->count; i++)
        naming->sites.all.items[group->members.items[slice->first + i].site].location = ids[i];
    return feedback_progress(naming->builder->feedback, "naming", task + 1, naming->slices.count);
}

pconv_error *name_frames(pconv_builder *builder, size_t first, struct sideline *beside)
{
    SCOPED(naming_deinit)
    struct naming naming = {.builder = builder,
                            .threads = settings_threads(builder->options),
                            .earlier_locations = builder->profile->locations.count};
    TRY(sites_init(&naming.sites, builder, first));
    size_t groups = naming.sites.groups.count;
    TRY_ALLOC(naming.sources = calloc(groups + 1, sizeof(struct symbol_source *)));
    TRY_ALLOC(naming.own_sources = calloc(groups + 1, sizeof *naming.own_sources));
    TRY_ALLOC(naming.workers = calloc(parallel_lanes(naming.threads), sizeof *naming.workers));
    for (size_t group = 0; group < groups; group++) {
        size_t members = naming.sites.groups.items[group].members.count;
        for (size_t start = 0; start < members; start += SLICE)
            TRY(vec_push(&naming.slices,
                         (struct slice){group, start, MIN(SLICE, members - start)}));
    }
    /* Some to spare, for the frames that are amended afterwards. */
    TRY(table_reserve(&builder->profile->locations,
                      naming.sites.all.count + naming.sites.all.count / 4));
    TRY(feedback_progress(builder->feedback, "loading symbols", 0, 0));
    TRY(parallel_run(&(struct parallel_job){groups, naming.threads, &naming, open_group,
                                            .sideline = &builder->ahead.sideline}));
    sideline_join(&builder->ahead.sideline);
    TRY(parallel_run(&(struct parallel_job){naming.slices.count, naming.threads, &naming,
                                            look_up_slice, commit_slice, .sideline = beside}));
    for (size_t i = first; i < builder->raw_frames.count; i++)
        builder->profile->frames.items[builder->raw_frames.items[i].frame].location =
            naming.sites.all.items[naming.sites.of_raw_frame[i - first]].location;
    return NULL;
}
