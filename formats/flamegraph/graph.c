#include "formats/flamegraph/graph.h"

#include "formats/common/short_names.h"
#include "formats/flamegraph/palette.h"

static uint32_t file_of(const pconv_profile *view, const struct caption *caption)
{
    const struct profile *profile = view->profile;
    if (!caption || caption->line == NO_ID)
        return 0;
    return function_shown_file(
        &profile->functions.items[profile->lines.items[caption->line].function],
        view->options->lines);
}

static pconv_error *list_faces(struct graph *graph)
{
    AUTO_FREE struct text scratch = {0};
    struct call_tree *tree = &graph->layout.tree;
    TRY(captions_intern(&tree->captions, "all", &tree->nodes.items->text));
    VEC_EACH (box, &graph->layout.boxes) {
        const struct call_node *node = &tree->nodes.items[box->node];
        const struct caption *caption =
            node->caption == NO_ID ? NULL : &tree->captions.list.items[node->caption];
        struct face face = {node->text,
                            !caption                 ? TINT_MARKER
                            : caption->line == NO_ID ? TINT_UNNAMED
                            : caption->is_inlined    ? TINT_INLINED
                                                     : caption->kind,
                            caption ? caption->module : 0,
                            file_of(graph->view, caption),
                            node->caption,
                            NO_ID};
        uint32_t at;
        TRY(table_intern(&graph->faces, &face, &at));
        TRY(vec_push(&graph->face_of, at));
        if (graph->faces.items[at].short_text != NO_ID)
            continue;
        scratch.size = 0;
        name_add_short(&scratch, graph_text(graph, face.text));
        TRY(pool_intern(&tree->captions.texts, text_string(&scratch),
                        &graph->faces.items[at].short_text));
    }
    return text_error(&scratch);
}

pconv_error *graph_init(struct graph *graph, const pconv_profile *view, double least_share,
                        size_t most)
{
    graph->view = view;
    TRY(layout_init(&graph->layout, view, least_share, most));
    return list_faces(graph);
}

void graph_deinit(struct graph *graph)
{
    layout_deinit(&graph->layout);
    table_deinit(&graph->faces);
    free(graph->face_of.items);
}
