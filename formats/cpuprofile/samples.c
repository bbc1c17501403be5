/* Weighs the samples of V8's profile, and gives them their lines. */
#include "formats/cpuprofile/tree.h"

#include <inttypes.h>

struct adding {
    struct v8_tree *tree;
    pconv_builder *builder;
    struct v8_thread *thread;
    uint32_t event;
    bool uses_ticks;
    struct v8_stacks stacks;
    uint64_t faults;
};

static void adding_deinit(struct adding *adding)
{
    v8_stacks_deinit(&adding->stacks);
}

/* Ticks count a node's samples by line. Returns the next line, and lowers *count to its ticks. */
static uint32_t take_ticks(struct adding *adding, int64_t id, int64_t *count)
{
    struct v8_tree *tree = adding->tree;
    uint32_t at = adding->uses_ticks ? table_find(&tree->nodes, &id) : NO_ID;
    struct v8_node *node = at == NO_ID ? NULL : &tree->nodes.items[at];
    if (!node || node->ticks == node->ticks_end)
        return 0;
    struct v8_ticks *ticks = &tree->ticks.items[node->ticks];
    *count = MIN(*count, ticks->count);
    ticks->count -= *count;
    node->ticks += !ticks->count;
    return ticks->line;
}

static pconv_error *add_sample(struct adding *adding, int64_t node, uint32_t line,
                               struct moment moment)
{
    struct v8_stack stack = {node, line};
    TRY(v8_stacks_find(&adding->stacks, adding->tree, adding->builder, &stack));
    adding->faults += stack.is_whole ? 0 : (uint64_t)moment.count;
    struct sample_spec sample =
        plain_sample(stack.id, adding->thread->id, adding->event, (struct decimal){moment.weight});
    sample.count = moment.count;
    sample.time = moment.time;
    return builder_add_sample(adding->builder, sample);
}

/* The list of samples says more than the nodes' counts, unless the file's end has cut it. */
static pconv_error *count_hits(struct adding *adding, double *hits)
{
    struct v8_tree *tree = adding->tree;
    VEC_EACH (node, &tree->nodes)
        *hits += (double)node->hits;
    if (*hits > (double)tree->samples.count)
        return NULL;
    *hits = (double)tree->samples.count;
    VEC_EACH (node, &tree->nodes)
        node->hits = 0;
    VEC_EACH (id, &tree->samples) {
        TRY(v8_tree_add_node(tree, (struct v8_node){*id, NO_NODE, NO_ID}));
        tree->nodes.items[table_find(&tree->nodes, id)].hits++;
    }
    return NULL;
}

/* Samples without times share the profile's length evenly. Without that too, each weighs 1. */
static pconv_error *add_hits(struct adding *adding, double length)
{
    double hits = 0;
    TRY(count_hits(adding, &hits));
    VEC_EACH (node, &adding->tree->nodes) {
        for (int64_t left = node->hits, count; (count = left) > 0; left -= count) {
            uint32_t line = take_ticks(adding, node->id, &count);
            int64_t weight =
                length > 0 ? (int64_t)MIN(length * (double)count / hits, 0x1p62) : count;
            TRY(add_sample(adding, node->id, line, (struct moment){NO_TIME, count, weight}));
        }
    }
    return NULL;
}

static pconv_error *add_timed(struct adding *adding)
{
    const struct v8_tree *tree = adding->tree;
    int64_t time = MAX(tree->start, 0), covered = adding->thread->reached,
            reached = MAX(time, covered);
    for (size_t i = 0; i < tree->samples.count; i++) {
        bool has_time = i < tree->deltas.count;
        adding->faults += !has_time;
        if (has_time && __builtin_add_overflow(time, tree->deltas.items[i], &time))
            return error_new(PCONV_ERROR_INPUT, "the times of the samples need more than 63 bits");
        if (covered && time <= covered) {
            adding->thread->repeated++;
            continue;
        }
        int64_t node = tree->samples.items[i], count = 1;
        uint32_t line = i < tree->lines.count ? (uint32_t)MAX(tree->lines.items[i], 0)
                                              : take_ticks(adding, node, &count);
        /* Samples are a little out of order now and then, so a delta can be negative. */
        int64_t weight = MAX(time, reached) - reached;
        reached += weight;
        TRY(add_sample(adding, node, line, (struct moment){(uint64_t)reached, 1, weight}));
    }
    adding->thread->reached = reached;
    return NULL;
}

pconv_error *v8_tree_add_samples(struct v8_tree *tree, pconv_builder *builder,
                                 struct v8_thread *thread, const char *input_name)
{
    if (!tree->nodes.count && !tree->samples.count)
        return NULL;
    bool asks_for_lines = builder_options(builder)->wants_lines;
    /* Ticks do not say which sample was on which line, so a timeline has them only on request. */
    SCOPED(adding_deinit)
    struct adding adding = {tree, builder, thread,
                            .uses_ticks =
                                asks_for_lines || !builder_options(builder)->wants_timeline};
    double length = (double)tree->end - (double)tree->start;
    struct event_spec timed = {"cpu", "nanoseconds", true, .is_default = true, .may_repeat = true},
                      counted = {"samples", "count", .is_bare_type = true, .may_repeat = true};
    TRY(builder_add_event(builder, tree->deltas.count || length > 0 ? &timed : &counted,
                          &adding.event));
    if (asks_for_lines && !tree->ticks.count && !tree->lines.count)
        TRY(feedback_warn(
            builder_feedback(builder),
            "%s: the samples of this V8 profile have only their function's first line; for hot lines, record node --perf-prof",
            input_name));
    if (tree->deltas.count && tree->samples.count)
        TRY(add_timed(&adding));
    else
        TRY(add_hits(&adding, length));
    if (tree->samples.count && tree->deltas.count > tree->samples.count)
        adding.faults += tree->deltas.count - tree->samples.count;
    if (!adding.faults)
        return NULL;
    return feedback_damage(
        builder_feedback(builder),
        "%s: %" PRIu64
        " samples of the CPU profile have no time, or no node that leads to the root",
        input_name, adding.faults);
}
