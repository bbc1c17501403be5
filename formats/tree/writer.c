/*
 * The call tree as text. Unless the user sets the limits, it is pruned until it fits a screen or
 * two: first the lightest calls go, and then the middle of each long chain that only passes weight
 * on.
 */
#include "formats/format.h"
#include "formats/top/top.h"
#include "model/quantity.h"
#include "views/call_tree.h"

#include <math.h>

#define USUAL_ROWS 100
#define FIRST_PRUNING 0.5 /* percent */
/* Of a chain that is cut short, this many frames stay at each end. */
#define CHAIN_ENDS 2
/* On a terminal the indentation starts again after this many levels. */
#define LEVELS_PER_WRAP 16

/* A node's children are a range of the writer's `order`. */
struct family {
    size_t first_child, children;
};

struct pruning {
    double least_percent;
    bool cuts_chains;
};

/* A node that is to be printed. */
struct visit {
    uint32_t node, level;
    size_t skipped; /* frames between it and the row above */
};

struct writer {
    const pconv_profile *view;
    struct call_tree tree;
    struct family *families; /* by node */
    uint32_t *order;         /* the nodes by parent, and then from the heaviest */
    VEC(struct visit) visits, pending;
    struct rows rows;
};

static void writer_deinit(struct writer *writer)
{
    call_tree_deinit(&writer->tree);
    free(writer->families);
    free(writer->order);
    free(writer->visits.items);
    free(writer->pending.items);
    rows_deinit(&writer->rows);
}

static uint64_t size_of(const struct writer *writer, uint32_t node)
{
    struct weights total = writer->tree.nodes.items[node].total;
    return MAX(magnitude_of(total.value), magnitude_of(total.base_value));
}

static const char *name_of(const struct writer *writer, uint32_t node)
{
    return pool_text(&writer->tree.captions.texts, writer->tree.nodes.items[node].text);
}

static int compare_nodes(const void *a, const void *b, void *context)
{
    const struct writer *writer = context;
    uint32_t left = *(const uint32_t *)a, right = *(const uint32_t *)b;
    int order =
        COMPARE(writer->tree.nodes.items[left].parent, writer->tree.nodes.items[right].parent);
    if (!order)
        order = COMPARE(size_of(writer, right), size_of(writer, left));
    return order ? order : strcmp(name_of(writer, left), name_of(writer, right));
}

static pconv_error *measure(struct writer *writer)
{
    const struct call_node *nodes = writer->tree.nodes.items;
    size_t count = writer->tree.nodes.count;
    TRY_ALLOC(writer->families = calloc(count, sizeof *writer->families));
    TRY_ALLOC(writer->order = calloc(count, sizeof *writer->order));
    for (uint32_t id = 1; id < count; id++)
        writer->order[id - 1] = id;
    qsort_r(writer->order, count - 1, sizeof *writer->order, compare_nodes, writer);
    for (size_t at = count - 1; at-- > 0;) {
        struct family *parent = &writer->families[nodes[writer->order[at]].parent];
        parent->first_child = at;
        parent->children++;
    }
    return NULL;
}

static size_t count_shown_children(const struct writer *writer, uint32_t node, double least)
{
    const struct family *family = &writer->families[node];
    size_t count = 0;
    while (count < family->children &&
           (double)size_of(writer, writer->order[family->first_child + count]) >= least)
        count++;
    return count;
}

/* The node's only shown child, if that has nearly all of its weight; else NO_ID. */
static uint32_t next_in_chain(const struct writer *writer, uint32_t node, double least)
{
    if (count_shown_children(writer, node, least) != 1)
        return NO_ID;
    uint32_t child = writer->order[writer->families[node].first_child];
    return (double)size_of(writer, node) - (double)size_of(writer, child) < least ? child : NO_ID;
}

/* Lists the chain that starts at the visit, and leaves *visit at its last node. */
static pconv_error *visit_chain(struct writer *writer, struct visit *visit, double least, bool cuts)
{
    size_t length = 1;
    for (uint32_t node = visit->node; (node = next_in_chain(writer, node, least)) != NO_ID;)
        length++;
    for (size_t at = 0;; at++) {
        bool is_cut =
            cuts && length > 2 * CHAIN_ENDS + 1 && at >= CHAIN_ENDS && at < length - CHAIN_ENDS;
        if (!is_cut)
            TRY(vec_push(&writer->visits, *visit));
        if (at + 1 == length)
            return NULL;
        *visit = (struct visit){next_in_chain(writer, visit->node, least), visit->level + !is_cut,
                                is_cut ? visit->skipped + 1 : 0};
    }
}

static pconv_error *add_children(struct writer *writer, uint32_t node, uint32_t level, double least)
{
    for (size_t i = count_shown_children(writer, node, least); i-- > 0;)
        TRY(vec_push(&writer->pending,
                     (struct visit){writer->order[writer->families[node].first_child + i], level}));
    return NULL;
}

static pconv_error *list_visits(struct writer *writer, struct pruning pruning)
{
    /* The factor keeps a call of exactly the least share from being lost to rounding. */
    double least = (double)size_of(writer, 0) * pruning.least_percent / 100 * (1 - 1e-12);
    writer->visits.count = 0;
    TRY(add_children(writer, 0, 0, least));
    while (writer->pending.count) {
        struct visit visit = writer->pending.items[--writer->pending.count];
        TRY(visit_chain(writer, &visit, least, pruning.cuts_chains));
        TRY(add_children(writer, visit.node, visit.level + 1, least));
    }
    return NULL;
}

static size_t most_rows(const struct render_options *options)
{
    return options->limit ? options->limit : USUAL_ROWS;
}

static bool read_least_percent(const struct render_options *options, double *percent)
{
    struct decimal given;
    if (!options->min_width ||
        !decimal_parse(options->min_width, strcspn(options->min_width, "%"), LARGEST_SCALE, &given))
        return false;
    *percent = decimal_value(given);
    return true;
}

static bool has_negative_weights(const struct profile *profile)
{
    VEC_EACH (event, &profile->events)
        if (event->weight_extent != (uint64_t)event->weight ||
            event->count_extent != (uint64_t)event->count)
            return true;
    return false;
}

/*
 * Spares building what no pruning would show. A comparison's root may be twice as wide as its
 * heavier side, and a negative weight has no width at all.
 */
static struct tree_limits limits_of(const pconv_profile *view)
{
    double percent = FIRST_PRUNING;
    read_least_percent(view->options, &percent);
    return (struct tree_limits){has_negative_weights(view->profile) ? 0 : percent / 100 / 2.01,
                                most_rows(view->options) + 1, SIZE_MAX};
}

static pconv_error *prune(struct writer *writer, struct pruning *chosen)
{
    static const struct pruning steps[] = {{0},
                                           {FIRST_PRUNING},
                                           {1},
                                           {1, .cuts_chains = true},
                                           {2, .cuts_chains = true},
                                           {3, .cuts_chains = true},
                                           {5, .cuts_chains = true},
                                           {10, .cuts_chains = true},
                                           {20, .cuts_chains = true}};
    const struct render_options *options = writer->view->options;
    if (options->min_width && !ends_with(options->min_width, "%") &&
        !same_text(options->min_width, "0"))
        return error_new(PCONV_ERROR_USAGE, "a tree has no pixels; write --min-width %s%%",
                         options->min_width);
    *chosen = (struct pruning){0};
    if (read_least_percent(options, &chosen->least_percent))
        return list_visits(writer, *chosen);
    size_t most = most_rows(options);
    for (size_t i = 0; i < COUNT_OF(steps) && (!i || writer->visits.count > most); i++)
        TRY(list_visits(writer, *chosen = steps[i]));
    return NULL;
}

static void add_weights(struct writer *writer, uint32_t node)
{
    const pconv_profile *view = writer->view;
    struct weights total = writer->tree.nodes.items[node].total;
    double whole = (double)writer->tree.nodes.items->total.value;
    if (view->comparison) {
        top_add_plain_change(
            &writer->rows, view,
            (struct change){.base = (double)total.base_value, .now = (double)total.value});
        return;
    }
    top_add_quantity(&writer->rows, view, total.value);
    rows_add_percent(&writer->rows, percent_of((double)total.value, whole));
    int64_t self = writer->tree.nodes.items[node].self;
    /* In a reversed tree the running functions are the roots, and their weight is all their own. */
    if (!view->options->reverse && self)
        rows_add_percent(&writer->rows, percent_of((double)self, whole));
    else if (!view->options->reverse)
        text_format(&writer->rows.text, "%8s", "");
}

static pconv_error *add_row(struct writer *writer, const struct visit *visit)
{
    struct rows *rows = &writer->rows;
    const struct call_node *node = &writer->tree.nodes.items[visit->node];
    uint32_t wrapped = rows->terminal.columns ? visit->level - visit->level % LEVELS_PER_WRAP : 0;
    add_weights(writer, visit->node);
    text_add(&rows->text, "  ");
    if (wrapped)
        text_format(&rows->text, "+%u ", wrapped);
    text_format(&rows->text, "%*s", (int)(visit->level - wrapped) * (rows_are_narrow(rows) ? 1 : 2),
                "");
    if (visit->skipped)
        text_format(&rows->text, "... %zu more ... ", visit->skipped);
    bool is_inlined =
        node->caption != NO_ID && writer->tree.captions.list.items[node->caption].is_inlined;
    return rows_add_name(rows, name_of(writer, visit->node), STYLE_PLAIN,
                         node->is_recursive ? "  (recursive)"
                         : is_inlined       ? "  (inlined)"
                                            : "");
}

static void add_heading(struct writer *writer, struct pruning pruning)
{
    const pconv_profile *view = writer->view;
    struct text *text = &writer->rows.text;
    top_add_headline(text, view);
    text_add(text, view->options->reverse ? "; callers are under their callees" : "");
    if (pruning.least_percent) {
        text_add(text, "; calls under ");
        text_add_decimal(text, (struct decimal){llround(pruning.least_percent * 1e6), 6});
        text_add(text, "% are left out (--min-width)");
    }
    text_add_char(text, '\n');
    rows_set_style(&writer->rows, STYLE_BOLD);
    if (view->comparison)
        top_add_change_heading(&writer->rows);
    else
        text_format(text, "%*s%s", top_quantity_width(&writer->rows) + 8, "total",
                    view->options->reverse ? "" : "    self");
    text_add(text, "  function");
    rows_set_style(&writer->rows, STYLE_PLAIN);
    text_add_char(text, '\n');
}

static pconv_error *write_tree(const pconv_profile *view, pconv_sink *sink)
{
    if (view->main_event == NO_ID)
        return NULL;
    SCOPED(writer_deinit) struct writer writer = {view, .rows = rows_for(view, sink)};
    struct pruning pruning;
    TRY(call_tree_init(
        &writer.tree, view,
        (struct tree_shape){.is_reversed = view->options->reverse, .merges_recursion = true},
        limits_of(view)));
    TRY(measure(&writer));
    TRY(prune(&writer, &pruning));
    add_heading(&writer, pruning);
    size_t shown =
        view->options->limit ? MIN(writer.visits.count, view->options->limit) : writer.visits.count;
    for (size_t i = 0; i < shown; i++)
        TRY(add_row(&writer, &writer.visits.items[i]));
    if (shown < writer.visits.count)
        text_format(&writer.rows.text, "and %zu more\n", writer.visits.count - shown);
    return rows_write(&writer.rows);
}

const pconv_format tree_format = {
    .size = sizeof(pconv_format),
    .name = "tree",
    .description = "the call tree from the roots, or with --reverse from the leaves",
    .write = write_tree,
    .traits = PCONV_FORMAT_ONE_EVENT,
};
