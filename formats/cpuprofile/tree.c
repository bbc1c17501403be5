#include "formats/cpuprofile/tree.h"

#include <inttypes.h>

#define MICROSECOND_DECIMALS 3

void v8_tree_deinit(struct v8_tree *tree)
{
    table_deinit(&tree->nodes);
    free(tree->samples.items);
    free(tree->deltas.items);
    free(tree->name.data);
    free(tree->url.data);
}

static pconv_error *node_of(struct v8_tree *tree, int64_t id, struct v8_node **node)
{
    struct v8_node fresh = {id, -1, NO_ID};
    uint32_t at;
    TRY(table_intern(&tree->nodes, &fresh, sizeof id, &at));
    *node = &tree->nodes.items[at];
    return NULL;
}

static pconv_error *read_call_frame(struct v8_tree *tree, pconv_builder *builder,
                                    struct json_stream *json, uint32_t *frame)
{
    struct line_spec line = {0};
    tree->name.size = tree->url.size = 0;
    JSON_EACH_KEY (key, json) {
        if (same_text(key, "functionName") || same_text(key, "url"))
            json_copy_text(json, *key == 'f' ? &tree->name : &tree->url);
        else if (same_text(key, "lineNumber")) /* from 0, and -1 for none */
            line.number = line.start_line = (uint32_t)json_take_integer(json, -1) + 1;
        else
            json_skip(json);
    }
    line.function = tree->name.size ? text_string(&tree->name) : ANONYMOUS_FUNCTION;
    line.file = text_string(&tree->url);
    line.file += starts_with(line.file, "file:///") ? strlen("file://") : 0;
    if (same_text(line.function, "(root)"))
        return NULL;
    bool is_state = tree->name.size && *line.function == '(' && !*line.file;
    return builder_add_named_frame(
        builder, &(struct place_spec){.kind = is_state ? FRAME_MARKER : FRAME_JIT}, &line, 1,
        frame);
}

static pconv_error *read_node(struct v8_tree *tree, pconv_builder *builder,
                              struct json_stream *json)
{
    struct v8_node read = {-1, -1, NO_ID}, *node;
    AUTO_FREE VEC(int64_t) children = {0};
    JSON_EACH_KEY (key, json) {
        if (same_text(key, "id") || same_text(key, "parent") || same_text(key, "hitCount")) {
            int64_t *field = *key == 'i' ? &read.id : *key == 'p' ? &read.parent : &read.hits;
            *field = json_take_integer(json, *field);
        } else if (same_text(key, "callFrame")) {
            TRY(read_call_frame(tree, builder, json, &read.frame));
        } else if (same_text(key, "children")) {
            JSON_EACH_ITEM (json)
                TRY(vec_push(&children, json_take_integer(json, -1)));
        } else {
            json_skip(json);
        }
    }
    TRY(node_of(tree, read.id, &node));
    read.parent = read.parent < 0 ? node->parent : read.parent;
    *node = read;
    VEC_EACH (child, &children) {
        TRY(node_of(tree, *child, &node));
        node->parent = read.id;
    }
    return NULL;
}

pconv_error *v8_tree_read(struct v8_tree *tree, pconv_builder *builder, struct json_stream *json)
{
    for (size_t depth = json_enter(json, KIND_OBJECT); depth;) {
        const char *key = json_key(json);
        if (!key) {
            depth--;
        } else if (same_text(key, "cpuProfile") || same_text(key, "profile")) {
            depth += json_enter(json, KIND_OBJECT);
        } else if (same_text(key, "nodes")) {
            JSON_EACH_ITEM (json)
                TRY(read_node(tree, builder, json));
        } else if (same_text(key, "samples")) {
            JSON_EACH_ITEM (json)
                TRY(vec_push(&tree->samples, json_take_integer(json, -1)));
        } else if (same_text(key, "timeDeltas")) {
            JSON_EACH_ITEM (json)
                TRY(vec_push(&tree->deltas, json_take_fixed(json, MICROSECOND_DECIMALS, 0)));
        } else if (same_text(key, "startTime") || same_text(key, "endTime")) {
            int64_t *field = *key == 's' ? &tree->start : &tree->end;
            *field = json_take_fixed(json, MICROSECOND_DECIMALS, 0);
        } else {
            json_skip(json);
        }
    }
    return NULL;
}

/* Leaves *is_whole false for a node that is not listed, or whose parents run in a circle. */
static pconv_error *gather_stack(const struct v8_tree *tree, pconv_builder *builder, int64_t id,
                                 frame_list *frames, bool *is_whole)
{
    frames->count = 0;
    size_t steps = 0;
    for (; steps < tree->nodes.count; steps++) {
        uint32_t at = table_find(&tree->nodes, &id, sizeof id);
        if (at == NO_ID)
            break;
        const struct v8_node *node = &tree->nodes.items[at];
        TRY(node->frame == NO_ID ? NULL : vec_push(frames, node->frame));
        if ((id = node->parent) < 0)
            return allowance_count_frames(&builder->allowance, steps + 1 - frames->count);
    }
    *is_whole = false;
    frames->count = 0;
    return allowance_count_frames(&builder->allowance, steps);
}

/* Without a list of samples, the nodes' counts share the time evenly. */
static pconv_error *add_hits(const struct v8_tree *tree, pconv_builder *builder,
                             struct new_sample sample, frame_list *frames, bool *is_whole)
{
    double hits = 0;
    VEC_EACH (node, &tree->nodes)
        hits += (double)MAX(node->hits, 0);
    VEC_EACH (node, &tree->nodes) {
        if (node->hits <= 0)
            continue;
        TRY(gather_stack(tree, builder, node->id, frames, is_whole));
        sample.frames = frames->items;
        sample.depth = (uint32_t)frames->count;
        sample.count = node->hits;
        sample.weight = (int64_t)MIN(
            MAX((double)tree->end - (double)tree->start, 0) * (double)node->hits / hits, 0x1p62);
        TRY(builder_add_sample(builder, sample));
    }
    return NULL;
}

pconv_error *v8_tree_add_samples(const struct v8_tree *tree, pconv_builder *builder,
                                 uint32_t thread, const char *input_name)
{
    AUTO_FREE frame_list frames = {0};
    uint32_t event;
    TRY(builder_add_event(
        builder,
        &(struct event_spec){"cpu", "nanoseconds", true, .is_default = true, .may_repeat = true},
        &event));
    if (builder->options->lines || builder->options->by == BY_LINE)
        TRY(feedback_warn(
            builder->feedback,
            "%s: the samples of a V8 profile have only their function's first line; for hot lines, record node --perf-prof",
            input_name));
    bool is_whole = tree->samples.count == tree->deltas.count;
    if (!tree->samples.count)
        TRY(add_hits(tree, builder, plain_sample(&frames, thread, event, (struct decimal){0}),
                     &frames, &is_whole));
    /* Samples are a little out of order now and then, so a delta can be negative. */
    int64_t time = MAX(tree->start, 0), reached = time;
    for (size_t i = 0; i < MIN(tree->samples.count, tree->deltas.count); i++) {
        if (__builtin_add_overflow(time, tree->deltas.items[i], &time))
            return error_new(PCONV_ERROR_INPUT,
                             "%s: the times of the samples need more than 63 bits", input_name);
        TRY(gather_stack(tree, builder, tree->samples.items[i], &frames, &is_whole));
        struct new_sample sample =
            plain_sample(&frames, thread, event, (struct decimal){MAX(time, reached) - reached});
        sample.time = (uint64_t)(reached = MAX(time, reached));
        TRY(builder_add_sample(builder, sample));
    }
    return is_whole
               ? NULL
               : feedback_damage(
                     builder->feedback,
                     "%s: some samples of the CPU profile have no time, or no node that leads to the root",
                     input_name);
}
