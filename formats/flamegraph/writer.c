/*
 * The widest frames are drawn in the file, for viewers without scripts. Many more are in a block of
 * JSON, from which the script draws what is wide enough at each zoom.
 */
#include "base/decimal.h"
#include "formats/common/short_names.h"
#include "formats/flamegraph/graph.h"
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

#define HEADER 72
/* These must match script/picture.js. */
#define MARGIN 10
#define ROW 17
#define CHARACTER 7.25

static const char styles[] = {
#include "flamegraph.css.inc"
};
static const char script[] = {
#include "flamegraph.js.inc"
};

/* What the picture and the script's data are both made from. */
struct canvas {
    const struct graph *graph;
    unsigned width;
};

struct writer {
    const pconv_profile *view;
    const struct graph *graph;
    struct text *text;
    unsigned width, height;
    uint64_t least_drawn; /* in units of weight */
    uint32_t deepest_drawn;
    struct text scratch;
};

static uint32_t color_of(const struct writer *writer, const struct box *box)
{
    const struct face *face = graph_face_of(writer->graph, box);
    if (writer->view->comparison)
        return palette_color_of_step(
            palette_step_of_change(box->base_total, box->total, box->width));
    return palette_color(writer->view->options->colors, face->tint,
                         graph_text(writer->graph, face->text));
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
    text_add(writer->text, before);
    text_add_xml(writer->text, text_string(&printable));
    text_add(writer->text, after);
    writer->text->failed |= printable.failed;
}

static void add_legend_entry(struct writer *writer, uint32_t color, const char *name, double *x)
{
    text_format(
        writer->text,
        "<rect x=\"%.0f\" y=\"52\" width=\"10\" height=\"10\" rx=\"2\" fill=\"#%06x\"/><text x=\"%.0f\" y=\"61\">%s</text>\n",
        *x, color, *x + 14, name);
    *x += 26 + 7.5 * (double)strlen(name);
}

static void add_legend(struct writer *writer)
{
    static const struct {
        int step;
        const char *name;
    } changes[] = {{STEP_GONE, "gone"},
                   {-CHANGE_STEPS / 2, "less"},
                   {0, "same"},
                   {CHANGE_STEPS / 2, "more"},
                   {STEP_NEW, "new"}};
    double x = MARGIN;
    bool is_used[TINTS] = {0};
    VEC_EACH (face, &writer->graph->faces)
        is_used[face->tint] |= face->caption != NO_ID && !writer->view->comparison &&
                               palette_shows_kinds(writer->view->options->colors);
    text_add(writer->text, "<g id=\"legend\">\n");
    for (enum tint tint = 0; tint < TINTS; tint++)
        if (is_used[tint])
            add_legend_entry(writer, palette_color(0, tint, NULL), tint_name(tint), &x);
    for (size_t i = 0; writer->view->comparison && i < COUNT_OF(changes); i++)
        add_legend_entry(writer, palette_color_of_step(changes[i].step), changes[i].name, &x);
    text_add(writer->text, "</g>\n");
}

static void add_base(const struct writer *writer, struct text *text, const struct box *box)
{
    if (!writer->view->comparison)
        return;
    text_add(text, ", base ");
    text_add_amount(text, (double)box->base_total, view_scale(writer->view),
                    view_unit(writer->view));
}

static void list_headings(const struct writer *writer, struct text *title, struct text *subtitle)
{
    const pconv_profile *view = writer->view;
    const struct render_options *options = view->options;
    const struct box *root = writer->graph->layout.boxes.items;
    if (options->title)
        text_format(title, "%s%s", options->title, options->reverse ? " (reversed)" : "");
    else
        text_format(title, "%s%s", options->reverse ? "Reversed " : "",
                    view->comparison      ? "Differential Flame Graph"
                    : options->flamechart ? "Flame Chart"
                    : options->inverted   ? "Icicle Graph"
                                          : "Flame Graph");
    if (options->subtitle) {
        text_add(subtitle, options->subtitle);
        return;
    }
    if (view->main_event == NO_ID || !root->width)
        text_add(subtitle, "no samples");
    else
        top_add_headline(subtitle, view);
    add_base(writer, subtitle, root);
}

/* Text in SVG does not wrap, so a long heading gets smaller letters. The script wraps it instead.
 */
static void add_heading(struct writer *writer, const char *id, int y, double size,
                        const char *words)
{
    const double least_size = 8, width_of_letter = 0.62;
    double fitting =
        (writer->width - 2 * MARGIN) / width_of_letter / (double)MAX(columns_of(words), 1);
    text_format(writer->text, "<text id=\"%s\" x=\"%d\" y=\"%d\"", id, MARGIN, y);
    if (fitting < size)
        text_format(writer->text, " style=\"font-size:%.0fpx\"", fmax(floor(fitting), least_size));
    add_users_text(writer, ">", words, "</text>\n");
}

static void add_header(struct writer *writer, const char *title, const char *subtitle)
{
    text_add(writer->text, "<g id=\"header\">\n");
    add_heading(writer, "title", 24, 17, title);
    add_heading(writer, "subtitle", 42, 12, subtitle);
    add_legend(writer);
    text_add(writer->text, "</g>\n");
}

static void draw_box(struct writer *writer, const struct box *box)
{
    const pconv_profile *view = writer->view;
    const struct box *root = writer->graph->layout.boxes.items;
    const struct face *face = graph_face_of(writer->graph, box);
    struct text *text = writer->text;
    double pixels = (double)(writer->width - 2 * MARGIN) / (double)root->width,
           x = MARGIN + (double)box->start * pixels, width = (double)box->width * pixels;
    unsigned y =
        HEADER + ROW * (view->options->inverted ? box->depth : writer->deepest_drawn - box->depth);
    text_add(text, "<g><title>");
    text_add_xml(text, graph_text(writer->graph, face->text));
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
        name_add_fitted(&writer->scratch, graph_text(writer->graph, face->text),
                        graph_text(writer->graph, face->short_text),
                        (size_t)((width - 6) / CHARACTER));
        text_add_xml(text, text_string(&writer->scratch));
        text_add(text, "</text>");
    }
    text_add(text, "</g>\n");
}

static pconv_error *choose_drawn(struct writer *writer)
{
    AUTO_FREE VEC(uint64_t) widths = {0};
    double pixel = (double)writer->graph->layout.boxes.items->width / (writer->width - 2 * MARGIN),
           least = writer->view->options->min_width ? 0 : USUAL_LEAST_PIXELS * pixel;
    writer->least_drawn = (uint64_t)fmax(ceil(least), 1);
    VEC_EACH (box, &writer->graph->layout.boxes)
        if (box->width >= writer->least_drawn)
            TRY(vec_push(&widths, box->width));
    TRY(least_width_of(widths.items, widths.count, MOST_DRAWN, &writer->least_drawn));
    VEC_EACH (box, &writer->graph->layout.boxes)
        if (box->width >= writer->least_drawn)
            writer->deepest_drawn = MAX(writer->deepest_drawn, box->depth);
    return NULL;
}

static void draw_boxes(struct writer *writer)
{
    text_add(writer->text, "<g id=\"frames\">\n");
    VEC_EACH (box, &writer->graph->layout.boxes)
        if (box->width >= writer->least_drawn)
            draw_box(writer, box);
    text_add(writer->text, "</g>\n");
}

static pconv_error *add_picture(struct writer *writer)
{
    TRY(choose_drawn(writer));
    writer->height = HEADER + ROW * (writer->deepest_drawn + 1) + MARGIN;
    AUTO_FREE struct text title = {0}, subtitle = {0};
    list_headings(writer, &title, &subtitle);
    text_format(
        writer->text,
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%u\" height=\"%u\" viewBox=\"0 0 %u %u\">\n",
        writer->width, writer->height, writer->width, writer->height);
    add_users_text(writer, "<title>", text_string(&title), "");
    add_users_text(writer, " - ", text_string(&subtitle), "</title>\n");
    text_format(writer->text,
                "<style>\n%s</style>\n<rect class=\"ground\" width=\"100%%\" height=\"100%%\"/>\n",
                styles);
    draw_boxes(writer);
    add_header(writer, text_string(&title), text_string(&subtitle));
    TRY(text_error(title.failed ? &title : &subtitle));
    return text_error(&writer->scratch);
}

static pconv_error *add_data_and_script(const struct canvas *canvas, struct text *text)
{
    AUTO_FREE struct text json = {0};
    const struct graph *graph = canvas->graph;
    TRY(graph_add_data(graph, graph->view->options->width ? canvas->width : 0, &json));
    text_add(text, "<metadata id=\"data\">");
    text_add_xml(text, text_string(&json));
    text_add(text, "</metadata>\n");
    text_format(text, "<script><![CDATA[\n\"use strict\";\n{\n%s}\n]]></script>\n</svg>\n", script);
    return text_error(&json);
}

/* The two halves of the file are made at once. */
static pconv_error *render_half(const void *context, size_t half, struct text *text)
{
    const struct canvas *canvas = context;
    if (half)
        return add_data_and_script(canvas, text);
    struct writer writer = {canvas->graph->view, canvas->graph, text, canvas->width};
    pconv_error *error = add_picture(&writer);
    free(writer.scratch.data);
    return error;
}

static double least_share(const char *given, unsigned width)
{
    struct decimal number;
    bool is_share = given && ends_with(given, "%");
    double least = given && decimal_parse(given, strlen(given) - is_share, LARGEST_SCALE, &number)
                       ? decimal_value(number)
                       : 0;
    return least / (is_share ? 100 : width - 2 * MARGIN);
}

static pconv_error *write_flamegraph(const pconv_profile *view, pconv_sink *sink)
{
    if (view->comparison && view->options->flamechart)
        return error_new(PCONV_ERROR_USAGE,
                         "two runs share no time order; leave out --flamechart or --diff");
    SCOPED(graph_deinit) struct graph graph = {0};
    unsigned width = view->options->width ? MAX(view->options->width, 4 * MARGIN) : USUAL_WIDTH;
    TRY(graph_init(&graph, view, least_share(view->options->min_width, width), MOST_KEPT));
    return sink_render(sink, 2, render_half, &(struct canvas){&graph, width});
}

const pconv_format flamegraph_format = {
    .size = sizeof(pconv_format),
    .name = "flamegraph",
    .description = "a flame graph that zooms and searches, as one SVG file",
    .write = write_flamegraph,
    .suffixes = {".svg"},
    .traits = PCONV_FORMAT_ONE_EVENT,
};
