/*
 * The widest frames are drawn in the file, for viewers without scripts. Many more are in a block of
 * JSON, from which flamegraph.js draws what is wide enough at each zoom.
 */
#include "base/decimal.h"
#include "formats/common/short_names.h"
#include "formats/flamegraph/layout.h"
#include "formats/flamegraph/palette.h"
#include "formats/flamegraph/xml.h"
#include "formats/top/top.h"
#include "model/quantity.h"

#include <inttypes.h>
#include <math.h>

#define USUAL_WIDTH 1200
#define USUAL_LEAST_PIXELS 0.1
#define MOST_DRAWN 5000
#define MOST_KEPT 50000

/* These must match flamegraph.js. */
#define MARGIN 10
#define HEADER 72
#define ROW 17
#define CHARACTER 7.25

static const char styles[] = {
#include "flamegraph.css.inc"
};
static const char script[] = {
#include "flamegraph.js.inc"
};

/* What the boxes of one function share. */
struct face {
    uint32_t text;
    uint32_t tint;         /* enum tint */
    uint32_t module, file; /* functions in different places may share a name */
    uint32_t caption, short_text;
};

struct writer {
    const pconv_profile *view;
    struct layout layout;
    TABLE(struct face, file) faces;
    VEC(uint32_t) face_of; /* by box */
    unsigned width, height;
    uint64_t least_drawn; /* in units of weight */
    uint32_t deepest_drawn;
    struct text text, scratch, json;
};

static void writer_deinit(struct writer *writer)
{
    layout_deinit(&writer->layout);
    table_deinit(&writer->faces);
    void *blocks[] = {writer->face_of.items, writer->text.data, writer->scratch.data,
                      writer->json.data};
    for (size_t i = 0; i < COUNT_OF(blocks); i++)
        free(blocks[i]);
}

static const char *text_of(const struct writer *writer, uint32_t id)
{
    return pool_text(&writer->layout.tree.captions.texts, id);
}

static uint32_t file_of(const pconv_profile *view, const struct caption *caption)
{
    const struct profile *profile = view->profile;
    if (!caption || caption->line == NO_ID)
        return 0;
    return function_shown_file(
        &profile->functions.items[profile->lines.items[caption->line].function],
        view->options->lines);
}

static pconv_error *list_faces(struct writer *writer)
{
    struct call_tree *tree = &writer->layout.tree;
    TRY(captions_intern(&tree->captions, "all", &tree->nodes.items->text));
    VEC_EACH (box, &writer->layout.boxes) {
        const struct call_node *node = &tree->nodes.items[box->node];
        const struct caption *caption =
            node->caption == NO_ID ? NULL : &tree->captions.list.items[node->caption];
        struct face face = {node->text,
                            !caption                 ? TINT_MARKER
                            : caption->line == NO_ID ? TINT_UNNAMED
                            : caption->is_inlined    ? TINT_INLINED
                                                     : caption->kind,
                            caption ? caption->module : 0,
                            file_of(writer->view, caption),
                            node->caption,
                            NO_ID};
        uint32_t at;
        TRY(table_intern(&writer->faces, &face, &at));
        TRY(vec_push(&writer->face_of, at));
        if (writer->faces.items[at].short_text != NO_ID)
            continue;
        writer->scratch.size = 0;
        name_add_short(&writer->scratch, text_of(writer, face.text));
        TRY(pool_intern(&tree->captions.texts, text_string(&writer->scratch),
                        &writer->faces.items[at].short_text));
    }
    return NULL;
}

static uint32_t color_of(const struct writer *writer, const struct box *box)
{
    const struct face *face =
        &writer->faces.items[writer->face_of.items[box - writer->layout.boxes.items]];
    if (writer->view->comparison)
        return palette_color_of_change(((double)box->total - (double)box->base_total) /
                                       (double)MAX(box->width, 1));
    return palette_color(writer->view->options->colors, face->tint, text_of(writer, face->text));
}

static void add_real(struct text *text, const char *before, double number)
{
    text_add(text, before);
    text_add_decimal(text, (struct decimal){llround(fmax(fmin(number, 1e15), -1e15) * 100), 2});
}

static void add_users_text(struct writer *writer, const char *before, const char *string,
                           const char *after)
{
    AUTO_FREE struct text printable = {0};
    text_add_printable(&printable, string);
    text_add(&writer->text, before);
    text_add_xml(&writer->text, text_string(&printable));
    text_add(&writer->text, after);
    writer->text.failed |= printable.failed;
}

static void add_legend_entry(struct writer *writer, uint32_t color, const char *name, double *x)
{
    text_format(
        &writer->text,
        "<rect x=\"%.0f\" y=\"52\" width=\"10\" height=\"10\" rx=\"2\" fill=\"#%06x\"/><text x=\"%.0f\" y=\"61\">%s</text>\n",
        *x, color, *x + 14, name);
    *x += 26 + 7.5 * (double)strlen(name);
}

static void add_legend(struct writer *writer)
{
    static const struct {
        double change;
        const char *name;
    } changes[] = {{-1, "gone"}, {-0.2, "less"}, {0, "same"}, {0.2, "more"}, {1, "new"}};
    double x = MARGIN;
    bool is_used[TINTS] = {0};
    VEC_EACH (face, &writer->faces)
        is_used[face->tint] |= face->caption != NO_ID && !writer->view->comparison &&
                               palette_shows_kinds(writer->view->options->colors);
    text_add(&writer->text, "<g id=\"legend\">\n");
    for (enum tint tint = 0; tint < TINTS; tint++)
        if (is_used[tint])
            add_legend_entry(writer, palette_color(0, tint, NULL), tint_name(tint), &x);
    for (size_t i = 0; writer->view->comparison && i < COUNT_OF(changes); i++)
        add_legend_entry(writer, palette_color_of_change(changes[i].change), changes[i].name, &x);
    text_add(&writer->text, "</g>\n");
}

static void add_base(const struct writer *writer, struct text *text, const struct box *box)
{
    if (!writer->view->comparison)
        return;
    text_add(text, ", base ");
    text_add_quantity(text, box->base_total, view_scale(writer->view), view_unit(writer->view));
}

static void add_header(struct writer *writer)
{
    const struct render_options *options = writer->view->options;
    const char *title = options->title             ? options->title
                        : writer->view->comparison ? "Differential Flame Graph"
                        : options->flamechart      ? "Flame Chart"
                        : options->inverted        ? "Icicle Graph"
                                                   : "Flame Graph";
    text_format(&writer->text,
                "<g id=\"header\"><rect class=\"ground\" width=\"100%%\" height=\"%d\"/>\n",
                HEADER - 4);
    add_users_text(writer, "<text id=\"title\" x=\"10\" y=\"24\">", title, "</text>\n");
    writer->scratch.size = 0;
    if (writer->view->main_event == NO_ID || !writer->layout.boxes.items->width)
        text_add(&writer->scratch, "no samples");
    else
        top_add_headline(&writer->scratch, writer->view);
    add_base(writer, &writer->scratch, writer->layout.boxes.items);
    add_users_text(writer, "<text id=\"subtitle\" x=\"10\" y=\"42\">",
                   options->subtitle ? options->subtitle : text_string(&writer->scratch),
                   "</text>\n");
    add_legend(writer);
    text_add(&writer->text, "</g>\n");
}

static void draw_box(struct writer *writer, const struct box *box)
{
    const pconv_profile *view = writer->view;
    const struct box *root = writer->layout.boxes.items;
    const struct face *face = &writer->faces.items[writer->face_of.items[box - root]];
    struct text *text = &writer->text;
    double pixels = (double)(writer->width - 2 * MARGIN) / (double)root->width,
           x = MARGIN + (double)box->start * pixels, width = (double)box->width * pixels;
    unsigned y =
        HEADER + ROW * (view->options->inverted ? box->depth : writer->deepest_drawn - box->depth);
    text_add(text, "<g><title>");
    text_add_xml(text, text_of(writer, face->text));
    text_add(text, " (");
    text_add_quantity(text, box->total, view_scale(view), view_unit(view));
    text_add(text, same_text(view_unit(view), "count") &&
                           (view_counts_samples(view) || view_event(view)->lacks_counts)
                       ? " samples"
                       : "");
    add_real(text, ", ", percent_of((double)box->total, (double)root->total));
    text_add_char(text, '%');
    add_base(writer, text, box);
    add_real(text, ")</title><rect x=\"", x);
    add_real(text, "\" width=\"", width > 3 ? width - 0.5 : width);
    text_format(text, "\" y=\"%u\" height=\"%d\" fill=\"#%06x\"/>", y, ROW - 1,
                color_of(writer, box));
    if (width >= 6 + 3 * CHARACTER) {
        add_real(text, "<text x=\"", x + 3);
        text_format(text, "\" y=\"%u\">", y + 12);
        writer->scratch.size = 0;
        name_add_fitted(&writer->scratch, text_of(writer, face->text),
                        text_of(writer, face->short_text), (size_t)((width - 6) / CHARACTER));
        text_add_xml(text, text_string(&writer->scratch));
        text_add(text, "</text>");
    }
    text_add(text, "</g>\n");
}

static pconv_error *choose_drawn(struct writer *writer)
{
    AUTO_FREE VEC(uint64_t) widths = {0};
    double pixel = (double)writer->layout.boxes.items->width / (writer->width - 2 * MARGIN),
           least = writer->view->options->min_width ? 0 : USUAL_LEAST_PIXELS * pixel;
    writer->least_drawn = (uint64_t)fmax(ceil(least), 1);
    VEC_EACH (box, &writer->layout.boxes)
        if (box->width >= writer->least_drawn)
            TRY(vec_push(&widths, box->width));
    TRY(least_width_of(widths.items, widths.count, MOST_DRAWN, &writer->least_drawn));
    VEC_EACH (box, &writer->layout.boxes)
        if (box->width >= writer->least_drawn)
            writer->deepest_drawn = MAX(writer->deepest_drawn, box->depth);
    return NULL;
}

static void draw_boxes(struct writer *writer)
{
    text_add(&writer->text, "<g id=\"frames\">\n");
    VEC_EACH (box, &writer->layout.boxes)
        if (box->width >= writer->least_drawn)
            draw_box(writer, box);
    text_add(&writer->text, "</g>\n");
}

static void describe_face(struct writer *writer, const struct face *face)
{
    const struct profile *profile = writer->view->profile;
    const struct caption *caption =
        face->caption == NO_ID ? NULL : &writer->layout.tree.captions.list.items[face->caption];
    const struct line *line =
        caption && caption->line != NO_ID ? &profile->lines.items[caption->line] : NULL;
    const struct function *function = line ? &profile->functions.items[line->function] : NULL;
    const char *strings[] = {text_of(writer, face->text),
                             face->short_text == face->text ? ""
                                                            : text_of(writer, face->short_text),
                             profile_text(profile, face->file), text_of(writer, face->module),
                             caption ? tint_name(face->tint) : ""};
    text_add(&writer->json, face == writer->faces.items ? "[" : ",\n[");
    for (size_t i = 0; i < COUNT_OF(strings); i++) {
        text_add_json(&writer->json, strings[i]);
        text_add_char(&writer->json, ',');
    }
    text_format(
        &writer->json, "%u,%u]",
        line ? line_shown_number(line, function, writer->view->options->lines) : 0,
        palette_color(writer->view->options->colors, face->tint, text_of(writer, face->text)));
}

/* A box's total differs from its width only in a comparison, or where weights are negative. */
static size_t fields_per_box(const struct writer *writer)
{
    const struct box *root = writer->layout.boxes.items;
    return writer->view->comparison ? 9 : (uint64_t)root->total != root->width ? 7 : 6;
}

/* A box's start counts from its parent's or from the end of the sibling before it, so it is mostly
 * 0. */
static pconv_error *describe_boxes(struct writer *writer)
{
    AUTO_FREE uint64_t *next_start = calloc(writer->layout.deepest + 2, sizeof *next_start);
    TRY_ALLOC(next_start);
    VEC_EACH (box, &writer->layout.boxes) {
        const struct call_node *node = &writer->layout.tree.nodes.items[box->node];
        int64_t fields[] = {box->depth,
                            writer->face_of.items[box - writer->layout.boxes.items],
                            (int64_t)(box->start - next_start[box->depth]),
                            (int64_t)box->width,
                            node->self,
                            box->samples,
                            box->total,
                            box->base_total,
                            writer->view->comparison ? color_of(writer, box) : 0};
        for (size_t i = 0; i < fields_per_box(writer); i++) {
            text_add_bytes(&writer->json, ",", i || box->depth);
            text_add_signed(&writer->json, fields[i]);
        }
        next_start[box->depth] = box->start + box->width;
        next_start[box->depth + 1] = box->start;
    }
    return NULL;
}

static pconv_error *add_data(struct writer *writer)
{
    const pconv_profile *view = writer->view;
    text_add(&writer->json, "{\"unit\":");
    text_add_json(&writer->json, view_unit(view));
    text_format(&writer->json, ",\"fields\":%zu", fields_per_box(writer));
    text_format(
        &writer->json,
        ",\"decimals\":%u,\"inverted\":%d,\"compares\":%d,\"fixedWidth\":%u,\"deepest\":%u,\"faces\":[\n",
        view_scale(view), view->options->inverted, view->comparison != NULL,
        view->options->width ? writer->width : 0, writer->layout.deepest);
    VEC_EACH (face, &writer->faces)
        describe_face(writer, face);
    text_add(&writer->json, "],\n\"boxes\":[");
    TRY(describe_boxes(writer));
    text_add(&writer->json, "]}");
    text_add(&writer->text, "<metadata id=\"data\">");
    text_add_xml(&writer->text, text_string(&writer->json));
    text_add(&writer->text, "</metadata>\n");
    return text_error(writer->json.failed ? &writer->json : &writer->scratch);
}

static double least_share(const struct writer *writer)
{
    const char *given = writer->view->options->min_width;
    struct decimal number;
    bool is_share = given && ends_with(given, "%");
    double least = given && decimal_parse(given, strlen(given) - is_share, LARGEST_SCALE, &number)
                       ? decimal_value(number)
                       : 0;
    return least / (is_share ? 100 : writer->width - 2 * MARGIN);
}

static pconv_error *write_flamegraph(const pconv_profile *view, pconv_sink *sink)
{
    if (view->comparison && view->options->flamechart)
        return error_new(PCONV_ERROR_USAGE,
                         "two runs share no time order; leave out --flamechart or --diff");
    SCOPED(writer_deinit)
    struct writer writer = {
        view, .width = view->options->width ? MAX(view->options->width, 4 * MARGIN) : USUAL_WIDTH};
    TRY(layout_init(&writer.layout, view, least_share(&writer), MOST_KEPT));
    TRY(list_faces(&writer));
    TRY(choose_drawn(&writer));
    writer.height = HEADER + ROW * (writer.deepest_drawn + 1) + MARGIN;
    text_format(
        &writer.text,
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%u\" height=\"%u\" viewBox=\"0 0 %u %u\">\n"
        "<style>\n%s</style>\n<rect class=\"ground\" width=\"100%%\" height=\"100%%\"/>\n",
        writer.width, writer.height, writer.width, writer.height, styles);
    draw_boxes(&writer);
    add_header(&writer);
    TRY(add_data(&writer));
    text_format(&writer.text, "<script><![CDATA[\n%s]]></script>\n</svg>\n", script);
    return sink_drain(sink, &writer.text);
}

const pconv_format flamegraph_format = {
    .size = sizeof(pconv_format),
    .name = "flamegraph",
    .description = "a flame graph that zooms and searches, as one SVG file",
    .write = write_flamegraph,
    .suffixes = {".svg"},
    .traits = PCONV_FORMAT_ONE_EVENT,
};
