#include "formats/collapsed/collapsed.h"

#include "base/decimal.h"
#include "base/sort.h"
#include "views/branches.h"

/*
 * A branch starts up to two runs of lines: its own, "name NUMBER", and its children's, "name;...".
 * Another name can sort between the two, so each run is a step of its own.
 */
struct step {
    uint64_t order; /* by the name with its separator, from the last */
    struct branch branch;
    size_t prefix_size;
    bool descends;
};

struct writer {
    struct captions captions;
    struct branching branching;
    struct splitter splitter;
    uint32_t *ranks; /* by a text's number times two, plus one for the run of its children */
    branch_list children;
    VEC(struct step) steps; /* the last is taken first */
    struct text prefix, lines;
};

static void writer_deinit(struct writer *writer)
{
    splitter_deinit(&writer->splitter);
    branching_deinit(&writer->branching);
    captions_deinit(&writer->captions);
    free(writer->ranks);
    free(writer->children.items);
    free(writer->steps.items);
    free(writer->prefix.data);
    free(writer->lines.data);
}

static char separator_of(bool descends)
{
    return descends ? ';' : ' ';
}

static int compare_separated(const void *a, const void *b, void *pool)
{
    uint32_t left = *(const uint32_t *)a, right = *(const uint32_t *)b;
    const uint8_t *x = (const uint8_t *)pool_text(pool, left / 2);
    const uint8_t *y = (const uint8_t *)pool_text(pool, right / 2);
    while (*x && *x == *y)
        x++, y++;
    int order = (*x ? *x : separator_of(left % 2)) - (*y ? *y : separator_of(right % 2));
    return order ? order : *x - *y;
}

static pconv_error *rank_texts(struct string_pool *texts, uint32_t *ranks)
{
    size_t count = 2 * pool_count(texts);
    AUTO_FREE uint32_t *sorted = calloc(count, sizeof *sorted);
    TRY_ALLOC(sorted);
    for (uint32_t i = 0; i < count; i++)
        sorted[i] = i;
    qsort_r(sorted, count, sizeof *sorted, compare_separated, texts);
    for (uint32_t i = 0; i < count; i++)
        ranks[sorted[i]] = i;
    return NULL;
}

static pconv_error *add_step(struct writer *writer, const struct branch *branch, bool descends)
{
    return vec_push(&writer->steps,
                    (struct step){UINT32_MAX - writer->ranks[2 * (size_t)branch->text + descends],
                                  *branch, writer->prefix.size, descends});
}

static pconv_error *plan_children(struct writer *writer, struct branch branch)
{
    size_t first = writer->steps.count;
    writer->children.count = 0;
    TRY(branch_split(&writer->splitter, branch, &writer->children));
    VEC_EACH (child, &writer->children) {
        if (child->first + 1 == child->end)
            branch_prefetch_rest(&writer->branching, child);
        TRY(child->going_on < child->end ? add_step(writer, child, true) : NULL);
        TRY(child->first < child->going_on ? add_step(writer, child, false) : NULL);
    }
    size_t count = writer->steps.count - first;
    return count > 1 ? sort_by_key(writer->steps.items + first, count, sizeof(struct step)) : NULL;
}

static void add_line(struct writer *writer, const pconv_profile *view, const struct branch *branch)
{
    struct weights own = branching_weigh(&writer->branching, branch->first, branch->going_on);
    text_add_bytes(&writer->lines, writer->prefix.data, writer->prefix.size);
    if (view->base_event != NO_ID) {
        text_add_decimal(&writer->lines, (struct decimal){own.base_value, view_scale(view)});
        text_add_char(&writer->lines, ' ');
    }
    text_add_decimal(&writer->lines, (struct decimal){own.value, view_scale(view)});
    text_add_char(&writer->lines, '\n');
}

static void add_to_prefix(struct writer *writer, uint32_t text, bool descends)
{
    const struct string_pool *texts = &writer->captions.texts;
    text_add_bytes(&writer->prefix, pool_text(texts, text), pool_length(texts, text));
    text_add_char(&writer->prefix, separator_of(descends));
}

pconv_error *collapsed_write(const pconv_profile *view, pconv_sink *sink)
{
    SCOPED(writer_deinit) struct writer writer = {.splitter = {&writer.branching}};
    struct string_pool *texts = &writer.captions.texts;
    TRY(branching_init(&writer.branching, view,
                       (struct tree_shape){.folded = true, view->options->reverse},
                       &writer.captions));
    TRY_ALLOC(writer.ranks = calloc(2 * pool_count(texts), sizeof *writer.ranks));
    TRY(rank_texts(texts, writer.ranks));
    TRY(plan_children(&writer, writer.branching.root));
    while (writer.steps.count) {
        struct step step = writer.steps.items[--writer.steps.count];
        writer.prefix.size = step.prefix_size;
        add_to_prefix(&writer, step.branch.text, step.descends);
        while (step.descends && step.branch.going_on + 1 == step.branch.end) {
            uint32_t text = branch_follow(&writer.branching, &step.branch);
            add_to_prefix(&writer, text, step.descends = step.branch.going_on < step.branch.end);
        }
        TRY(text_error(&writer.prefix));
        if (step.descends) {
            TRY(plan_children(&writer, step.branch));
        } else {
            add_line(&writer, view, &step.branch);
            TRY(sink_drain_if_full(sink, &writer.lines));
        }
    }
    return sink_drain(sink, &writer.lines);
}
