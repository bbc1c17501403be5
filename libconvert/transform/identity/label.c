/*
 * Labels each function with its name, plus as little of its file or module as makes it unique. The
 * path starts as its last part, and grows by a part at a time while another function of that name
 * has a different path with the same ending.
 */
#include "model/paths.h"
#include "transform/identity/variants.h"

/* Paths that agree in this many last parts are shown whole. */
#define MOST_PATH_PARTS 16

/* A function that needs more than its name. */
struct applicant {
    uint32_t root;
    unsigned parts;  /* how many last parts of its path are shown */
    uint32_t ending; /* its entry in the endings */
};

/* The functions of one name whose paths end alike. */
struct ending {
    uint32_t family, text;

    uint32_t path; /* of the first */
    uint32_t functions;
    bool has_other_paths;
};

struct labelling {
    struct variants *variants;
    uint32_t *functions_of_family;
    VEC(struct applicant) applicants;
    TABLE(struct ending, text) endings;
};

static void labelling_deinit(struct labelling *labelling)
{
    free(labelling->functions_of_family);
    free(labelling->applicants.items);
    table_deinit(&labelling->endings);
}

static const struct variant *leader_of(const struct variants *variants, uint32_t root)
{
    return &variants->list.items[variants->list.items[root].leader];
}

/* Prefers a variant with a file, then one of the new side, then one with a start line. */
static int rank_as_leader(const struct variant *variant)
{
    return (variant->path ? 4 : 0) + (variant->sides & SEEN_NOW ? 2 : 0) + !!variant->start_line;
}

static bool is_anonymous(const struct variants *variants, const struct variant *variant)
{
    return same_text(profile_text(variants->profile, variant->name), ANONYMOUS_FUNCTION);
}

static pconv_error *list_applicants(struct labelling *labelling)
{
    const struct variants *variants = labelling->variants;
    /* A root comes before its other variants. */
    for (uint32_t id = 0; id < variants->list.count; id++) {
        struct variant *variant = &variants->list.items[id];
        struct variant *root = &variants->list.items[variants_find_root(variants, id)];
        if (root == variant ||
            rank_as_leader(variant) > rank_as_leader(&variants->list.items[root->leader]))
            root->leader = id;
        variant->label = variant->unique_name = variant->name;
        labelling->functions_of_family[variant->family] += root == variant && variant->sides;
    }
    for (uint32_t id = 0; id < variants->list.count; id++) {
        if (variants->list.items[id].parent != id || !variants->list.items[id].sides)
            continue;
        const struct variant *leader = leader_of(variants, id);
        const char *path = pool_text(&variants->texts, leader->path),
                   *name = profile_text(variants->profile, leader->name);
        /* As the runtime wrote it, a Python function's name ends in its file already. */
        bool wants_file =
            leader->is_python ? !ends_with(name, path) : *path && is_anonymous(variants, leader);
        bool has_namesake = labelling->functions_of_family[leader->family] > 1 &&
                            (leader->path || leader->module_name) && leader->kind != FRAME_MARKER;
        if (wants_file || has_namesake)
            TRY(vec_push(
                &labelling->applicants,
                (struct applicant){id, leader->is_python ? path_count_python_parts(path) : 1}));
    }
    return NULL;
}

static pconv_error *gather_endings(struct labelling *labelling)
{
    struct variants *variants = labelling->variants;
    table_clear(&labelling->endings);
    VEC_EACH (applicant, &labelling->applicants) {
        const struct variant *leader = leader_of(variants, applicant->root);
        struct ending ending = {leader->family, .path = leader->path};
        TRY(pool_intern(&variants->texts,
                        path_ending(pool_text(&variants->texts, leader->path), applicant->parts),
                        &ending.text));
        TRY(table_intern(&labelling->endings, &ending, &applicant->ending));
        struct ending *known = &labelling->endings.items[applicant->ending];
        known->functions++;
        known->has_other_paths |= known->path != leader->path;
    }
    return NULL;
}

static pconv_error *lengthen_paths(struct labelling *labelling)
{
    for (bool has_grown = true; has_grown;) {
        TRY(gather_endings(labelling));
        has_grown = false;
        VEC_EACH (applicant, &labelling->applicants) {
            if (!labelling->endings.items[applicant->ending].has_other_paths ||
                applicant->parts == UINT32_MAX)
                continue;
            applicant->parts =
                applicant->parts < MOST_PATH_PARTS ? applicant->parts + 1 : UINT32_MAX;
            has_grown = true;
        }
    }
    return NULL;
}

static pconv_error *give_label(const struct labelling *labelling, const struct applicant *applicant)
{
    struct variants *variants = labelling->variants;
    struct string_pool *strings = &variants->profile->strings;
    struct variant *root = &variants->list.items[applicant->root];
    const struct variant *leader = leader_of(variants, applicant->root);
    const struct ending *ending = &labelling->endings.items[applicant->ending];
    uint32_t namesakes = labelling->functions_of_family[leader->family];
    const char *name = pool_text(strings, leader->name),
               *file = pool_text(&variants->texts, ending->text),
               *module = pool_text(&variants->texts, leader->module_name);
    bool needs_module = *module && (!*file || ending->functions > 1);
    AUTO_FREE struct text label = {0};
    if (*file && leader->start_column)
        text_format(&label, "(anonymous %s:%u:%u)", file, leader->start_line, leader->start_column);
    else if (*file && is_anonymous(variants, leader))
        text_format(&label, "(anonymous %s:%u)", file, leader->start_line);
    else if (needs_module && (!*file || ending->functions == namesakes))
        text_format(&label, "%s (%s)", name, module);
    else if (needs_module)
        text_format(&label, "%s (%s, %s)", name, file, module);
    else
        text_format(&label, "%s (%s)", name, file);
    TRY(text_error(&label));
    TRY(pool_intern(strings, text_string(&label), &root->label));
    if (namesakes > 1 || !leader->is_python)
        root->unique_name = root->label;
    return pool_intern(strings, needs_module || leader->start_column ? "" : file,
                       &root->short_file);
}

pconv_error *variants_label(struct variants *variants)
{
    SCOPED(labelling_deinit)
    struct labelling labelling = {variants, calloc(variants->families.count + 1, sizeof(uint32_t))};
    TRY_ALLOC(labelling.functions_of_family);
    TRY(list_applicants(&labelling));
    TRY(lengthen_paths(&labelling));
    VEC_EACH (applicant, &labelling.applicants)
        TRY(give_label(&labelling, applicant));
    return NULL;
}
