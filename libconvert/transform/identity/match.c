/*
 * Decides which variants of a name are the same function.
 *
 * Variants with the same file and module always are. The rest are matched in rounds, each of which
 * asks for less in common. A round groups the variants by what it compares, and joins each group,
 * unless two different functions in it have the same origin, such as one build or one run.
 * Functions that exist side by side in one origin cannot be the same.
 */
#include "model/paths.h"
#include "transform/identity/variants.h"

/* Builds in other folders are matched by at most this many of the last parts of their paths. */
#define MOST_PATH_PARTS 6

enum common_part {
    NO_PART_OF_THE_FILE,
    END_OF_THE_PATH,
    FOLDER_OF_A_SCRIPT,
};

enum origin_kind {
    BUILD_IN_A_RUN,
    RUN,
    WHETHER_IT_HAS_A_FILE,
    WHETHER_IT_HAS_A_MODULE,
};

struct round {
    enum common_part part;
    bool needs_one_module;
    enum origin_kind origin;
    bool is_for_comparisons;
};

static const struct round rounds[] = {
    /* Builds of one module in other folders. */
    {END_OF_THE_PATH, .needs_one_module = true, .origin = BUILD_IN_A_RUN},
    /* Frames without a file, in a module that has the name once. */
    {NO_PART_OF_THE_FILE, .needs_one_module = true, .origin = WHETHER_IT_HAS_A_FILE},
    /* Text, which has no modules, and a recording. */
    {END_OF_THE_PATH, .origin = WHETHER_IT_HAS_A_MODULE},
    {NO_PART_OF_THE_FILE, .origin = WHETHER_IT_HAS_A_MODULE},
    /* Between runs a module may be renamed, a file too, or both. */
    {END_OF_THE_PATH, .origin = RUN, .is_for_comparisons = true},
    {FOLDER_OF_A_SCRIPT, .origin = RUN, .is_for_comparisons = true},
    {NO_PART_OF_THE_FILE, .needs_one_module = true, .origin = RUN, .is_for_comparisons = true},
    {NO_PART_OF_THE_FILE, .origin = RUN, .is_for_comparisons = true},
};

struct group {
    uint32_t family, module_name, place;

    uint32_t first;  /* variant */
    uint32_t script; /* the root of a script's function in it, or NO_ID */
    bool stays_apart, is_shared;
};

/* Records which function an origin has in a group. A second one keeps the group apart. */
struct claim {
    uint32_t group;
    int32_t run;
    uint32_t build;

    uint32_t root;
};

struct matching {
    struct variants *variants;
    VEC(struct sighting) open; /* those whose name still has several functions */
    uint8_t *sides_of_path;
    TABLE(struct group, place) groups;
    TABLE(struct claim, build) claims;
    VEC(uint32_t) group_of; /* by open sighting, or NO_ID */
    struct string_pool places;
};

static void matching_deinit(struct matching *matching)
{
    free(matching->open.items);
    free(matching->sides_of_path);
    table_deinit(&matching->groups);
    table_deinit(&matching->claims);
    free(matching->group_of.items);
    pool_deinit(&matching->places);
}

static void unite(const struct variants *variants, uint32_t a, uint32_t b)
{
    a = variants_find_root(variants, a);
    b = variants_find_root(variants, b);
    variants->list.items[MAX(a, b)].parent = MIN(a, b);
}

static pconv_error *add_to_group(struct matching *matching, uint32_t variant, uint32_t module_name,
                                 uint32_t place, uint32_t *id)
{
    struct group group = {matching->variants->list.items[variant].family, module_name, place,
                          .first = variant, .script = NO_ID};
    return table_intern(&matching->groups, &group, id);
}

static pconv_error *close_settled_names(struct matching *matching)
{
    const struct variants *variants = matching->variants;
    /* By family: its only root plus one, or NO_ID if it has several. */
    AUTO_FREE uint32_t *roots = calloc(variants->families.count + 1, sizeof *roots);
    TRY_ALLOC(roots);
    VEC_EACH (sighting, &matching->open) {
        uint32_t *known = &roots[variants->list.items[sighting->variant].family];
        uint32_t root = variants_find_root(variants, sighting->variant);
        *known = !*known || *known == root + 1 ? root + 1 : NO_ID;
    }
    size_t kept = 0;
    VEC_EACH (sighting, &matching->open)
        if (roots[variants->list.items[sighting->variant].family] == NO_ID)
            matching->open.items[kept++] = *sighting;
    matching->open.count = kept;
    return NULL;
}

static pconv_error *unite_equals(struct matching *matching)
{
    const struct variants *variants = matching->variants;
    VEC_EACH (sighting, &matching->open) {
        const struct variant *variant = &variants->list.items[sighting->variant];
        uint32_t group;
        TRY(add_to_group(matching, sighting->variant, variant->module_name, variant->path, &group));
        unite(variants, sighting->variant, matching->groups.items[group].first);
    }
    return close_settled_names(matching);
}

static void unite_groups(struct matching *matching)
{
    for (size_t i = 0; i < matching->open.count; i++) {
        uint32_t group = matching->group_of.items[i];
        if (group != NO_ID && !matching->groups.items[group].stays_apart)
            unite(matching->variants, matching->open.items[i].variant,
                  matching->groups.items[group].first);
    }
}

/* A function that is in a header, or is inlined, has copies in every module that uses it. */
static pconv_error *unite_copies(struct matching *matching)
{
    const struct variants *variants = matching->variants;
    table_clear(&matching->groups);
    matching->group_of.count = 0;
    VEC_EACH (sighting, &matching->open) {
        const struct variant *variant = &variants->list.items[sighting->variant];
        uint32_t id = NO_ID;
        if (variant->path) {
            TRY(add_to_group(matching, sighting->variant, 0, variant->path, &id));
            struct group *group = &matching->groups.items[id];
            group->is_shared |= variant->is_inlined || variant->is_script ||
                                path_is_c_header(pool_text(&variants->texts, variant->path));
            group->stays_apart = !group->is_shared;
        }
        TRY(vec_push(&matching->group_of, id));
    }
    unite_groups(matching);
    return close_settled_names(matching);
}

/* Sets *place to what the round compares of the variant's file, or to NO_ID if it takes no part. */
static pconv_error *find_place(struct matching *matching, const struct round *round, unsigned parts,
                               const struct variant *variant, uint32_t *place)
{
    const char *path = pool_text(&matching->variants->texts, variant->path);
    *place = NO_ID;
    if (round->needs_one_module && !variant->module_name && round->origin != BUILD_IN_A_RUN)
        return NULL;
    if (round->part == NO_PART_OF_THE_FILE) {
        /* A frame without a module matches by name alone only if it has no file either. A script's
         * function never does. */
        bool is_placed_otherwise = variant->is_script || (variant->module == NO_ID &&
                                                          (variant->path || variant->module_name));
        if (round->origin != WHETHER_IT_HAS_A_MODULE || !is_placed_otherwise)
            *place = 0;
        return NULL;
    }
    /* A file that both sides have was not moved. */
    if (!variant->path || (matching->sides_of_path[variant->path] == SEEN_ON_BOTH_SIDES &&
                           round->origin != WHETHER_IT_HAS_A_MODULE && variant->is_script))
        return NULL;
    if (round->part == END_OF_THE_PATH)
        return pool_intern(&matching->places,
                           path_ending(path, MAX(parts, path_is_named_by_folder(path) ? 2U : 1U)),
                           place);
    if (!variant->is_script)
        return NULL;
    return pool_intern_bytes(&matching->places, path, (size_t)folder_length(path), place);
}

static struct claim claim_of(const struct round *round, const struct variant *variant, int32_t run)
{
    switch (round->origin) {
    case BUILD_IN_A_RUN:
        return (struct claim){.run = run, .build = variant->is_script ? NO_ID : variant->module};
    case RUN:
        return (struct claim){.run = run};
    case WHETHER_IT_HAS_A_FILE:
        return (struct claim){.build = variant->path != 0};
    default:
        return (struct claim){.build = variant->module != NO_ID};
    }
}

static pconv_error *run_round(struct matching *matching, const struct round *round, unsigned parts)
{
    const struct variants *variants = matching->variants;
    table_clear(&matching->groups);
    table_clear(&matching->claims);
    matching->group_of.count = 0;
    VEC_EACH (sighting, &matching->open) {
        const struct variant *variant = &variants->list.items[sighting->variant];
        uint32_t place, at;
        TRY(vec_push(&matching->group_of, NO_ID));
        TRY(find_place(matching, round, parts, variant, &place));
        if (place == NO_ID)
            continue;
        struct claim claim = claim_of(round, variant, sighting->run);
        claim.root = variants_find_root(variants, sighting->variant);
        TRY(add_to_group(matching, sighting->variant,
                         round->needs_one_module ? variant->module_name : 0, place, &claim.group));
        TRY(table_intern(&matching->claims, &claim, &at));
        struct group *group = &matching->groups.items[claim.group];
        group->stays_apart |= matching->claims.items[at].root != claim.root;
        /* Scripts have common names such as "loads", so two of them never match by name alone. */
        if (variant->is_script && round->part == NO_PART_OF_THE_FILE) {
            group->stays_apart |= group->script != NO_ID && group->script != claim.root;
            group->script = claim.root;
        }
        *vec_last(&matching->group_of) = claim.group;
    }
    unite_groups(matching);
    return NULL;
}

pconv_error *variants_match(struct variants *variants)
{
    SCOPED(matching_deinit) struct matching matching = {variants};
    TRY_ALLOC(matching.sides_of_path = calloc(pool_count(&variants->texts), sizeof(uint8_t)));
    VEC_EACH (variant, &variants->list)
        matching.sides_of_path[variant->path] |= variant->sides;
    TRY(vec_append(&matching.open, variants->sightings.items, variants->sightings.count));
    TRY(close_settled_names(&matching));
    TRY(unite_equals(&matching));
    TRY(unite_copies(&matching));
    for (const struct round *round = rounds; round < rounds + COUNT_OF(rounds); round++) {
        if (round->is_for_comparisons && !variants->compares)
            continue;
        for (unsigned parts = round->part == END_OF_THE_PATH ? MOST_PATH_PARTS : 1; parts; parts--)
            TRY(run_round(&matching, round, parts));
        TRY(close_settled_names(&matching));
    }
    return NULL;
}
