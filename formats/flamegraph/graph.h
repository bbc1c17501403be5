/* What a flame graph shows. The still picture and the script's data are both made from it. */
#pragma once

#include "base/text.h"
#include "formats/flamegraph/layout.h"

/* What the boxes of one function share. */
struct face {
    uint32_t text;
    uint32_t tint;         /* enum tint */
    uint32_t module, file; /* functions in different places may share a name */
    uint32_t caption, short_text;
};

struct graph {
    const pconv_profile *view;
    struct layout layout;
    TABLE(struct face, file) faces;
    VEC(uint32_t) face_of; /* by box */
};

/* The limits are those of layout_init. Call graph_deinit whether or not this succeeds. */
MUST_CHECK pconv_error *graph_init(struct graph *graph, const pconv_profile *view,
                                   double least_share, size_t most);
void graph_deinit(struct graph *graph);

static inline const char *graph_text(const struct graph *graph, uint32_t id)
{
    return pool_text(&graph->layout.tree.captions.texts, id);
}

static inline const struct face *graph_face_of(const struct graph *graph, const struct box *box)
{
    return &graph->faces.items[graph->face_of.items[box - graph->layout.boxes.items]];
}

/* data.c. Appends the JSON that script/boxes.js reads. The width is 0 unless it is fixed. */
MUST_CHECK pconv_error *graph_add_data(const struct graph *graph, unsigned width,
                                       struct text *json);
