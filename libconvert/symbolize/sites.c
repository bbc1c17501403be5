#include "symbolize/sites.h"

#include "base/sort.h"

#define SIDES 3

struct stretch {
    uint64_t offset, size;
    uint32_t file;

    uint32_t first_region;
};

typedef TABLE(struct stretch) stretch_table;

static void stretch_table_deinit(stretch_table *table)
{
    table_deinit(table);
}

pconv_error *builder_relate_regions(pconv_builder *builder)
{
    const struct history *history = &builder->history;
    uint32_t *first_region = builder->first_region =
        calloc(history->regions.count + 1, sizeof *first_region);
    TRY_ALLOC(first_region);
    SCOPED(stretch_table_deinit) stretch_table stretches = {0};
    for (uint32_t id = 0; id < history->regions.count; id++) {
        const struct region *region = &history->regions.items[id];
        struct stretch stretch = {region->offset, region->end - region->start, region->file, id};
        uint32_t at;
        TRY(table_intern(&stretches, &stretch, KEY_THROUGH(struct stretch, file), &at));
        first_region[id] = stretches.items[at].first_region;
    }
    return NULL;
}

static pconv_error *gather(struct sites *sites, const pconv_builder *builder, size_t first)
{
    const struct history *history = &builder->history;
    for (size_t i = first; i < builder->raw_frames.count; i++) {
        const struct raw_frame *raw = &builder->raw_frames.items[i];
        size_t files = history->files.files.count, group = files + raw->side;
        struct site site = {raw_frame_target(raw), NO_ID, .location = NO_ID};
        if (raw->jit != NO_ID) {
            site.offset =
                jit_offset(builder->jit.sources.items[raw->jit].table, raw->region, site.offset);
            group = files + SIDES + raw->jit;
        } else if (raw->region != NO_ID) {
            const struct region *region = &history->regions.items[raw->region];
            site.offset += region->offset - region->start;
            site.region = builder->first_region[raw->region];
            group = region->file;
        }
        site.group = (uint32_t)group;
        size_t known = sites->all.count;
        uint32_t *id = &sites->of_raw_frame[i - first];
        TRY(table_intern(&sites->all, &site, KEY_THROUGH(struct site, group), id));
        if (*id != known)
            continue;
        sites->groups.items[group].side = MAX(sites->groups.items[group].side, raw->side);
        TRY(vec_push(&sites->groups.items[group].members,
                     (struct site_order){site.offset, site.region, *id}));
    }
    return NULL;
}

pconv_error *sites_init(struct sites *sites, const pconv_builder *builder, size_t first)
{
    *sites = (struct sites){0};
    TRY_ALLOC(sites->of_raw_frame =
                  calloc(builder->raw_frames.count - first + 1, sizeof(uint32_t)));
    VEC_EACH (file, &builder->history.files.files)
        TRY(vec_push(&sites->groups, (struct site_group){.file = file}));
    for (int side = 0; side < SIDES; side++)
        TRY(vec_push(&sites->groups, (struct site_group){0}));
    VEC_EACH (source, &builder->jit.sources)
        TRY(vec_push(&sites->groups, (struct site_group){.jit = source}));
    TRY(table_reserve(&sites->all, builder->raw_frames.count - first));
    TRY(gather(sites, builder, first));
    index_deinit(&sites->all.index);

    size_t used = 0;
    VEC_EACH (group, &sites->groups)
        if (group->members.count)
            sites->groups.items[used++] = *group;
    sites->groups.count = used;
    return NULL;
}

void sites_deinit(struct sites *sites)
{
    table_deinit(&sites->all);
    free(sites->of_raw_frame);
    VEC_EACH (group, &sites->groups)
        free(group->members.items);
    free(sites->groups.items);
}

static int compare_regions(const void *a, const void *b)
{
    const struct site_order *left = a, *right = b;
    return COMPARE(left->region, right->region);
}

pconv_error *site_group_sort(struct site_group *group)
{
    TRY(vec_sort_by_key(&group->members));
    struct site_order *members = group->members.items;
    for (size_t first = 0, end = 0; first < group->members.count; first = end) {
        while (end < group->members.count && members[end].offset == members[first].offset)
            end++;
        if (end - first > 1)
            qsort(members + first, end - first, sizeof *members, compare_regions);
    }
    return NULL;
}
