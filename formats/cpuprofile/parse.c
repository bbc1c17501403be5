/* The JSON of V8's profile. Its nodes are a flat list, or in the old layout nested under "head". */
#include "formats/cpuprofile/tree.h"

#define MICROSECOND_DECIMALS 3
#define SECOND_DECIMALS 9
#define SECOND 1000000000

/* A node whose closing brace has not come yet. Its keys may follow its children. */
struct open_node {
    struct v8_node node;
    struct text name, url;
    uint32_t line, column;
    size_t first_child; /* in the parsing's children */
    bool is_in_children;
};

struct parsing {
    struct v8_tree *tree;
    pconv_builder *builder;
    struct json_stream *json;
    VEC(struct open_node) open;
    v8_numbers children, timestamps;
    bool is_nested;
};

static void drop_node(struct parsing *parsing)
{
    free(vec_last(&parsing->open)->name.data);
    free(vec_last(&parsing->open)->url.data);
    parsing->open.count--;
}

static void parsing_deinit(struct parsing *parsing)
{
    while (parsing->open.count)
        drop_node(parsing);
    free(parsing->open.items);
    free(parsing->children.items);
    free(parsing->timestamps.items);
}

/* A "callFrame" counts lines and columns from 0, and the old layout's own keys from 1. */
static void read_function_key(struct json_stream *json, const char *key, int first,
                              struct open_node *open)
{
    if (same_text(key, "functionName") || same_text(key, "url")) {
        json_copy_text(json, *key == 'f' ? &open->name : &open->url);
    } else if (same_text(key, "lineNumber") || same_text(key, "columnNumber")) {
        uint32_t *field = *key == 'l' ? &open->line : &open->column;
        int64_t number = json_take_integer(json, -1);
        *field = number >= 0 && number < INT32_MAX ? (uint32_t)(number + 1 - first) : 0;
    } else {
        json_skip(json);
    }
}

static pconv_error *read_ticks(struct parsing *parsing, struct v8_node *node)
{
    node->ticks = parsing->tree->ticks.count;
    JSON_EACH_ITEM (parsing->json) {
        struct v8_ticks ticks = {0};
        JSON_EACH_KEY (key, parsing->json) {
            if (same_text(key, "line"))
                ticks.line = (uint32_t)json_take_integer(parsing->json, 0);
            else if (same_text(key, "ticks"))
                ticks.count = json_take_integer(parsing->json, 0);
            else
                json_skip(parsing->json);
        }
        if (ticks.count > 0)
            TRY(vec_push(&parsing->tree->ticks, ticks));
    }
    node->ticks_end = parsing->tree->ticks.count;
    return NULL;
}

static pconv_error *read_node_key(struct parsing *parsing, const char *key, struct open_node *open)
{
    struct json_stream *json = parsing->json;
    struct v8_node *node = &open->node;
    if (same_text(key, "id") || same_text(key, "parent") || same_text(key, "hitCount")) {
        int64_t *field = *key == 'i' ? &node->id : *key == 'p' ? &node->parent : &node->hits;
        int64_t number = json_take_integer(json, -1);
        *field = number < 0 ? *field : number;
    } else if (same_text(key, "callFrame")) {
        JSON_EACH_KEY (inner, json)
            read_function_key(json, inner, 0, open);
    } else if (same_text(key, "children")) {
        open->is_in_children = json_enter(json, KIND_ARRAY);
    } else if (same_text(key, "positionTicks")) {
        TRY(read_ticks(parsing, node));
    } else {
        read_function_key(json, key, 1, open);
    }
    return NULL;
}

static pconv_error *add_frame(pconv_builder *builder, struct open_node *open)
{
    struct line_spec line = {open->name.size ? text_string(&open->name) : ANONYMOUS_FUNCTION,
                             .file = text_string(&open->url), .number = open->line,
                             .start_line = open->line,
                             .start_column = open->name.size ? 0 : open->column};
    line.file += starts_with(line.file, "file:///") ? strlen("file://") : 0;
    if (same_text(line.function, "(root)"))
        return NULL;
    bool is_state = open->name.size && *line.function == '(' && !*line.file;
    return builder_add_named_frame(
        builder, &(struct place_spec){.kind = is_state ? FRAME_MARKER : FRAME_JIT}, &line, 1,
        &open->node.frame);
}

static pconv_error *open_node(struct parsing *parsing)
{
    if (!json_enter(parsing->json, KIND_OBJECT))
        return NULL;
    return vec_push(&parsing->open, (struct open_node){{NO_NODE, NO_NODE, NO_ID, .is_listed = true},
                                                       .first_child = parsing->children.count});
}

static pconv_error *close_node(struct parsing *parsing)
{
    struct open_node *open = vec_last(&parsing->open);
    /* Nodes without ids get negative ones, which no file can refer to. */
    if (open->node.id == NO_NODE)
        open->node.id = -1 - (int64_t)parsing->tree->nodes.count;
    int64_t id = open->node.id;
    /* If the file is cut short inside a node, its name may be missing. */
    if (open->name.size || json_is_sound(parsing->json)) {
        TRY(add_frame(parsing->builder, open));
        TRY(v8_tree_add_node(parsing->tree, open->node));
    }
    for (size_t i = open->first_child; i < parsing->children.count; i++)
        TRY(v8_tree_add_node(parsing->tree,
                             (struct v8_node){parsing->children.items[i], id, NO_ID}));
    parsing->children.count = open->first_child;
    drop_node(parsing);
    return parsing->open.count ? vec_push(&parsing->children, id) : NULL;
}

/* Reads a node and those inside it. */
static pconv_error *read_node(struct parsing *parsing)
{
    struct json_stream *json = parsing->json;
    TRY(open_node(parsing));
    while (parsing->open.count) {
        struct open_node *open = vec_last(&parsing->open);
        if (!open->is_in_children) {
            const char *key = json_key(json);
            if (key)
                TRY(read_node_key(parsing, key, open));
            else
                TRY(close_node(parsing));
        } else if (!json_item(json)) {
            open->is_in_children = false;
        } else if (json_peek(json) == KIND_OBJECT) {
            TRY(open_node(parsing));
        } else {
            TRY(vec_push(&parsing->children, json_take_integer(json, NO_NODE)));
        }
    }
    return NULL;
}

/* Some writers give a list both inside "cpuProfile" and beside it. The longer one counts. */
static pconv_error *read_numbers(struct json_stream *json, unsigned decimals, int64_t otherwise,
                                 v8_numbers *list)
{
    size_t count = 0;
    JSON_EACH_ITEM (json) {
        int64_t number = json_take_fixed(json, decimals, otherwise);
        if (count++ == list->count)
            TRY(vec_push(list, number));
    }
    return NULL;
}

static pconv_error *convert_timestamps(struct parsing *parsing)
{
    struct v8_tree *tree = parsing->tree;
    const int64_t *times = parsing->timestamps.items;
    if (!parsing->timestamps.count || tree->deltas.count)
        return NULL;
    /* A start that is missing, or cut to whole seconds, would give the first sample far too much.
     */
    int64_t first = MAX(times[0], 0),
            gap = parsing->timestamps.count > 1 ? MAX(times[1], first) - first : 0;
    if (tree->start % SECOND == 0 || tree->start > first)
        tree->start = MIN(MAX(tree->start, first - gap), first);
    bool lists_start = parsing->timestamps.count == tree->samples.count + 1;
    int64_t before = tree->start = lists_start ? first : MAX(tree->start, 0);
    for (size_t i = lists_start; i < parsing->timestamps.count; i++) {
        TRY(vec_push(&tree->deltas, MAX(times[i], 0) - before));
        before = MAX(times[i], 0);
    }
    return NULL;
}

/* The two layouts differ in the unit, and the time may come before the nodes. */
struct bound {
    int64_t if_flat, if_nested;
};

static struct bound take_bound(struct json_stream *json)
{
    const char *text = json_take_text(json);
    struct bound bound;
    if (!decimal_parse_fixed(text, strlen(text), MICROSECOND_DECIMALS, &bound.if_flat))
        bound.if_flat = 0;
    if (!decimal_parse_fixed(text, strlen(text), SECOND_DECIMALS, &bound.if_nested))
        bound.if_nested = 0;
    return bound;
}

pconv_error *v8_tree_read(struct v8_tree *tree, pconv_builder *builder, struct json_stream *json)
{
    SCOPED(parsing_deinit) struct parsing parsing = {tree, builder, json};
    struct bound start = {0}, end = {0};
    for (size_t depth = json_enter(json, KIND_OBJECT); depth;) {
        const char *key = json_key(json);
        if (!key) {
            depth--;
        } else if (same_text(key, "cpuProfile") || same_text(key, "profile") ||
                   same_text(key, "result")) {
            depth += json_enter(json, KIND_OBJECT);
        } else if (same_text(key, "nodes")) {
            JSON_EACH_ITEM (json)
                TRY(read_node(&parsing));
        } else if (same_text(key, "head")) {
            parsing.is_nested = true;
            TRY(read_node(&parsing));
        } else if (same_text(key, "samples")) {
            TRY(read_numbers(json, 0, NO_NODE, &tree->samples));
        } else if (same_text(key, "lines")) {
            TRY(read_numbers(json, 0, 0, &tree->lines));
        } else if (same_text(key, "timeDeltas")) {
            TRY(read_numbers(json, MICROSECOND_DECIMALS, 0, &tree->deltas));
        } else if (same_text(key, "timestamps")) {
            TRY(read_numbers(json, MICROSECOND_DECIMALS, 0, &parsing.timestamps));
        } else if (same_text(key, "startTime")) {
            start = take_bound(json);
        } else if (same_text(key, "endTime")) {
            end = take_bound(json);
        } else {
            json_skip(json);
        }
    }
    /* Only the nested layout with "timeDeltas" is as new as the flat one's microseconds. */
    bool has_seconds = parsing.is_nested && !tree->deltas.count;
    tree->start = has_seconds ? start.if_nested : start.if_flat;
    tree->end = has_seconds ? end.if_nested : end.if_flat;
    return convert_timestamps(&parsing);
}
