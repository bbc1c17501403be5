/* The block of JSON from which the script draws what is wide enough at each zoom. */
#include "formats/flamegraph/graph.h"
#include "formats/flamegraph/palette.h"

static void describe_face(const struct graph *graph, const struct face *face, struct text *json)
{
    const struct profile *profile = graph->view->profile;
    const struct caption *caption =
        face->caption == NO_ID ? NULL : &graph->layout.tree.captions.list.items[face->caption];
    const struct line *line =
        caption && caption->line != NO_ID ? &profile->lines.items[caption->line] : NULL;
    const struct function *function = line ? &profile->functions.items[line->function] : NULL;
    const char *strings[] = {graph_text(graph, face->text),
                             face->short_text == face->text ? ""
                                                            : graph_text(graph, face->short_text),
                             profile_text(profile, face->file), graph_text(graph, face->module),
                             caption ? tint_name(face->tint) : ""};
    text_add(json, face == graph->faces.items ? "[" : ",\n[");
    for (size_t i = 0; i < COUNT_OF(strings); i++) {
        text_add_json(json, strings[i]);
        text_add_char(json, ',');
    }
    text_format(
        json, "%u,%u]", line ? line_shown_number(line, function, graph->view->options->lines) : 0,
        palette_color(graph->view->options->colors, face->tint, graph_text(graph, face->text)));
}

/* A box's total differs from its width only in a comparison, or where weights are negative. */
static size_t fields_per_box(const struct graph *graph)
{
    const struct box *root = graph->layout.boxes.items;
    return graph->view->comparison ? 9 : (uint64_t)root->total != root->width ? 7 : 6;
}

/* A box's start counts from its parent's or from the end of the sibling before it, so it is mostly
 * 0. */
static pconv_error *describe_boxes(const struct graph *graph, struct text *json)
{
    AUTO_FREE uint64_t *next_start = calloc(graph->layout.deepest + 2, sizeof *next_start);
    TRY_ALLOC(next_start);
    VEC_EACH (box, &graph->layout.boxes) {
        const struct call_node *node = &graph->layout.tree.nodes.items[box->node];
        int64_t fields[] = {box->depth,
                            graph->face_of.items[box - graph->layout.boxes.items],
                            (int64_t)(box->start - next_start[box->depth]),
                            (int64_t)box->width,
                            node->self,
                            box->samples,
                            box->total,
                            box->base_total,
                            node->base_self};
        for (size_t i = 0; i < fields_per_box(graph); i++) {
            text_add_bytes(json, ",", i || box->depth);
            text_add_signed(json, fields[i]);
        }
        next_start[box->depth] = box->start + box->width;
        next_start[box->depth + 1] = box->start;
    }
    return NULL;
}

pconv_error *graph_add_data(const struct graph *graph, unsigned width, struct text *json)
{
    const pconv_profile *view = graph->view;
    text_add(json, "{\"unit\":");
    text_add_json(json, view_unit(view));
    text_format(json, ",\"fields\":%zu,\"decimals\":%u,\"fixedWidth\":%u,\"deepest\":%u",
                fields_per_box(graph), view_scale(view), width, graph->layout.deepest);
    text_format(json, ",\"inverted\":%d,\"reversed\":%d,\"compares\":%d,\"changeColors\":[",
                view->options->inverted, view->options->reverse, view->comparison != NULL);
    for (int step = STEP_GONE; view->comparison && step <= STEP_NEW; step++)
        text_format(json, step < STEP_NEW ? "%u," : "%u", palette_color_of_step(step));
    text_format(json, "],\"isWhole\":%d,\"faces\":[\n", graph->layout.is_whole);
    VEC_EACH (face, &graph->faces)
        describe_face(graph, face, json);
    text_add(json, "],\n\"boxes\":[");
    TRY(describe_boxes(graph, json));
    text_add(json, "]}");
    return text_error(json);
}
