#include "formats/top/top.h"
#include "model/quantity.h"

#define USUAL_ROWS 30

const char *top_key_name(enum row_key by)
{
    static const char *const names[] = {"function", "line", "file", "module", "thread"};
    return names[by];
}

void top_add_headline(struct text *text, const pconv_profile *view)
{
    const struct event *event = view_event(view);
    text_add_printable(text, profile_text(view->profile, event->name));
    text_add(text, ": ");
    text_add_quantity(text, event->weight, event->scale, profile_text(view->profile, event->unit));
    if (event->lacks_counts)
        return;
    text_add(text, " in ");
    text_add_grouped(text, event->count);
    text_add(text, " samples");
}

static void add_column(struct text *table, struct text *cell, int width)
{
    text_format(table, "%*s", width, text_string(cell));
    table->failed |= cell->failed;
    cell->size = 0;
}

static void add_weights(struct text *table, const pconv_profile *view,
                        const struct ranking *ranking, const struct ranked_row *row)
{
    AUTO_FREE struct text cell = {0};
    const int64_t values[] = {row->self.value, row->total.value};
    for (size_t i = 0; i < COUNT_OF(values); i++) {
        text_add_quantity(&cell, values[i], view_scale(view), view_unit(view));
        add_column(table, &cell, 14);
        text_format(table, " %6.2f%%",
                    percent_of((double)values[i], (double)ranking->all.total.value));
    }
    text_add_grouped(&cell, row->self.samples);
    add_column(table, &cell, 11);
}

static void add_change(struct text *table, const pconv_profile *view, struct change change)
{
    AUTO_FREE struct text cell = {0};
    const double amounts[] = {change.base, change.now, change.now - change.base, change.noise};
    for (size_t i = 0; i < COUNT_OF(amounts); i++) {
        text_add(&cell, i == 2 && amounts[i] > 0 ? "+" : "");
        text_add_amount(&cell, amounts[i], view_scale(view), view_unit(view));
        add_column(table, &cell, 12);
        if (i == 2 && change.base && change.now)
            text_format(table, " %+8.1f%%", percent_of(amounts[i], change.base));
        else if (i == 2)
            text_format(table, " %9s", change.now ? "new" : change.base ? "gone" : "");
    }
    text_add(table, change_stands_out(change) ? " *" : "  ");
}

static void add_heading(struct text *table, const pconv_profile *view,
                        const struct ranking *ranking)
{
    const struct comparison *comparison = view->comparison;
    const char *key = top_key_name(top_row_key(view->options));
    if (!comparison) {
        top_add_headline(table, view);
        text_format(table, "\n%22s%22s%11s  %s\n", "self", "total", "samples", key);
        return;
    }
    text_add_printable(table, profile_text(view->profile, view_event(view)->name));
    text_format(
        table,
        ", %s weight%s: %zu run%s against %zu of the base; * marks a change beyond the noise, as %s\n",
        view->options->sort == SORT_BY_TOTAL ? "total" : "self",
        view->options->normalize ? " at equal totals" : "",
        comparison->runs.count - comparison->base_runs,
        comparison->runs.count - comparison->base_runs == 1 ? "" : "s", comparison->base_runs,
        comparison->runs.count > 2 ? "the runs' spread shows it" : "sample counts alone show it");
    text_format(table, "%12s%12s%12s%10s%12s    %s\n", "base", "now", "change", "", "noise", key);
    add_change(table, view, ranking->all.total_change);
    text_add(table, "  (all)\n");
}

static void add_name(struct text *table, const pconv_profile *view, const struct ranking *ranking,
                     const struct ranked_row *row)
{
    bool is_bare = row->name == row->bare_name; /* else the name says where it is */
    text_format(table, "  %s", ranking_text(ranking, row->name));
    if (top_row_key(view->options) == BY_LINE && row->file && view->comparison && row->start_line)
        text_format(table, "  %s:%+d", ranking_text(ranking, row->file_key), row->line_key);
    else if (top_row_key(view->options) == BY_LINE && row->file && row->line)
        text_format(table, "  %s:%u", ranking_text(ranking, row->file), row->line);
    else if (is_bare && row->is_script && row->file && !view->comparison)
        text_format(table, "  (%s)", file_name_of(ranking_text(ranking, row->file)));
    else if (is_bare && row->module)
        text_format(table, "  (%s)", ranking_text(ranking, row->module));
    text_add_char(table, '\n');
}

static pconv_error *write_top(const pconv_profile *view, pconv_sink *sink)
{
    const struct render_options *options = view->options;
    if (view->main_event == NO_ID)
        return NULL;
    SCOPED(ranking_deinit) struct ranking ranking = {0};
    TRY(ranking_init(&ranking, view, top_row_key(options), options->sort));
    AUTO_FREE struct text table = {0};
    add_heading(&table, view, &ranking);
    size_t shown = MIN(ranking.rows.count, options->limit ? options->limit : USUAL_ROWS);
    for (size_t i = 0; i < shown; i++) {
        const struct ranked_row *row = &ranking.rows.items[i];
        if (view->comparison)
            add_change(&table, view,
                       options->sort == SORT_BY_TOTAL ? row->total_change : row->self_change);
        else
            add_weights(&table, view, &ranking, row);
        add_name(&table, view, &ranking, row);
    }
    if (ranking.rows.count > shown)
        text_format(&table, "%55s  and %zu more\n", "", ranking.rows.count - shown);
    return sink_drain(sink, &table);
}

const pconv_format top_format = {
    .size = sizeof(pconv_format),
    .name = "top",
    .description = "a table of what has most weight, or changed most",
    .write = write_top,
    .traits = PCONV_FORMAT_ONE_EVENT,
};
