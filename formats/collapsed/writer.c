#include "formats/collapsed/collapsed.h"

#include "base/decimal.h"
#include "base/sort.h"
#include "views/call_tree.h"

/*
 * A node starts up to two runs of lines: its own, "name NUMBER", and its children's, "name;...".
 * Another name can sort between the two, so each run is a step of its own.
 */
struct step {
    uint64_t order; /* the parent, then the rank of the name with its separator */
    uint32_t node;
    bool descends;
};

struct level {
    size_t next_step;
    uint32_t parent;
    size_t prefix_size;
};

typedef VEC(struct step) step_list;

static char separator_of(bool descends)
{
    return descends ? ';' : ' ';
}

/* Each item is a text's number times two, plus one for the run of its children. */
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

static pconv_error *plan_steps(struct call_tree *tree, step_list *steps)
{
    AUTO_FREE uint32_t *ranks = calloc(2 * pool_count(&tree->captions.texts), sizeof *ranks);
    AUTO_FREE bool *has_children = calloc(tree->nodes.count, sizeof *has_children);
    TRY_ALLOC(ranks && has_children);
    TRY(rank_texts(&tree->captions.texts, ranks));
    for (uint32_t id = (uint32_t)tree->nodes.count - 1; id > 0; id--) {
        const struct call_node *node = &tree->nodes.items[id];
        uint64_t parent = (uint64_t)node->parent << 32;
        has_children[node->parent] = true;
        if (node->has_samples)
            TRY(vec_push(steps, (struct step){parent | ranks[2 * (size_t)node->text], id, false}));
        if (has_children[id])
            TRY(vec_push(steps,
                         (struct step){parent | ranks[2 * (size_t)node->text + 1], id, true}));
    }
    return vec_sort_by_key(steps);
}

static void add_caption(struct text *text, const struct call_tree *tree, const struct step *step)
{
    uint32_t caption = tree->nodes.items[step->node].text;
    text_add_bytes(text, pool_text(&tree->captions.texts, caption),
                   pool_length(&tree->captions.texts, caption));
    text_add_char(text, separator_of(step->descends));
}

static void add_numbers(struct text *text, const pconv_profile *view, const struct call_node *node)
{
    if (view->base_event != NO_ID) {
        text_add_decimal(text, (struct decimal){node->base_self, view_scale(view)});
        text_add_char(text, ' ');
    }
    text_add_decimal(text, (struct decimal){node->self, view_scale(view)});
}

static pconv_error *write_lines(const pconv_profile *view, const struct call_tree *tree,
                                const step_list *steps, pconv_sink *sink)
{
    AUTO_FREE uint32_t *first_step = calloc(tree->nodes.count, sizeof *first_step);
    TRY_ALLOC(first_step);
    for (size_t i = steps->count; i-- > 0;)
        first_step[steps->items[i].order >> 32] = (uint32_t)i;

    AUTO_FREE VEC(struct level) levels = {0};
    AUTO_FREE struct text prefix = {0}, lines = {0};
    TRY(vec_push(&levels, (struct level){0}));
    while (levels.count) {
        struct level *level = vec_last(&levels);
        if (level->next_step == steps->count ||
            steps->items[level->next_step].order >> 32 != level->parent) {
            levels.count--;
            continue;
        }
        const struct step *step = &steps->items[level->next_step++];
        prefix.size = level->prefix_size;
        add_caption(&prefix, tree, step);
        TRY(text_error(&prefix));
        if (step->descends) {
            TRY(vec_push(&levels, (struct level){first_step[step->node], step->node, prefix.size}));
            continue;
        }
        text_add_bytes(&lines, prefix.data, prefix.size);
        add_numbers(&lines, view, &tree->nodes.items[step->node]);
        text_add_char(&lines, '\n');
        TRY(sink_drain_if_full(sink, &lines));
    }
    return sink_drain(sink, &lines);
}

pconv_error *collapsed_write(const pconv_profile *view, pconv_sink *sink)
{
    SCOPED(call_tree_deinit) struct call_tree tree = {0};
    AUTO_FREE step_list steps = {0};
    TRY(call_tree_init(&tree, view, (struct tree_shape){.folded = true, view->options->reverse}));
    TRY(plan_steps(&tree, &steps));
    return write_lines(view, &tree, &steps, sink);
}
