#include "formats/top/top.h"
#include "model/quantity.h"
#include "views/captions.h"

#include <inttypes.h>
#include <math.h>

#define USUAL_ROWS 30

const char *top_key_name(enum row_key by)
{
    static const char *const names[] = {"function", "line", "file", "module", "thread", "address"};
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

int top_quantity_width(const struct rows *rows)
{
    return rows_are_narrow(rows) ? 10 : 14;
}

void top_add_quantity(struct rows *rows, const pconv_profile *view, int64_t value)
{
    AUTO_FREE struct text cell = {0};
    text_add_quantity(&cell, value, view_scale(view), view_unit(view));
    add_column(&rows->text, &cell, top_quantity_width(rows));
}

static void add_weights(struct rows *rows, const pconv_profile *view, const struct ranking *ranking,
                        const struct ranked_row *row)
{
    double whole = (double)ranking->all.total.value;
    top_add_quantity(rows, view, row->self.value);
    rows_add_percent(rows, percent_of((double)row->self.value, whole));
    if (!rows_are_narrow(rows))
        top_add_quantity(rows, view, row->total.value);
    rows_add_percent(rows, percent_of((double)row->total.value, whole));
    AUTO_FREE struct text cell = {0};
    text_add_grouped(&cell, row->self.samples);
    if (!rows_are_narrow(rows))
        add_column(&rows->text, &cell, 11);
}

static void add_amount(struct rows *rows, const pconv_profile *view, const char *sign,
                       double amount)
{
    AUTO_FREE struct text cell = {0};
    text_add(&cell, sign);
    text_add_amount(&cell, amount, view_scale(view), view_unit(view));
    add_column(&rows->text, &cell, 12);
}

void top_add_plain_change(struct rows *rows, const pconv_profile *view, struct change change)
{
    double growth = change.now - change.base;
    if (!rows_are_narrow(rows))
        add_amount(rows, view, "", change.base);
    add_amount(rows, view, "", change.now);
    rows_set_style(rows, fabs(growth) <= change.noise ? STYLE_PLAIN
                         : growth > 0                 ? STYLE_RED
                                                      : STYLE_BLUE);
    add_amount(rows, view, growth > 0 ? "+" : "", growth);
    if (change.base && change.now)
        text_format(&rows->text, " %+8.1f%%", percent_of(growth, change.base));
    else
        text_format(&rows->text, " %9s", change.now ? "new" : change.base ? "gone" : "");
    rows_set_style(rows, STYLE_PLAIN);
}

void top_add_change(struct rows *rows, const pconv_profile *view, struct change change)
{
    top_add_plain_change(rows, view, change);
    if (!rows_are_narrow(rows))
        add_amount(rows, view, "", change.noise);
    text_add(&rows->text, change_stands_out(change) ? " *" : "  ");
}

void top_add_change_heading(struct rows *rows)
{
    text_format(&rows->text, "%s%12s%12s%10s", rows_are_narrow(rows) ? "" : "        base", "now",
                "change", "");
}

static void add_comparison_headline(struct text *text, const pconv_profile *view)
{
    const struct comparison *comparison = view->comparison;
    size_t new_runs = comparison->runs.count - comparison->base_runs;
    text_add_printable(text, profile_text(view->profile, view_event(view)->name));
    text_format(
        text,
        ", %s weight%s: %zu run%s against %zu of the base; * marks a change beyond the noise, as %s",
        view->options->sort == SORT_BY_TOTAL || view->options->peek ? "total" : "self",
        view->options->normalize ? " at equal totals" : "", new_runs, new_runs == 1 ? "" : "s",
        comparison->base_runs,
        comparison->runs.count > 2 ? "the runs' spread shows it" : "sample counts alone show it");
}

static void add_heading(struct rows *rows, const pconv_profile *view, const struct ranking *ranking)
{
    struct text *text = &rows->text;
    (view->comparison ? add_comparison_headline : top_add_headline)(text, view);
    if (view->options->peek && !view->comparison) {
        text_add(text, "; a call's share is of the function in the middle\n");
        return;
    }
    text_add_char(text, '\n');
    rows_set_style(rows, STYLE_BOLD);
    if (view->comparison) {
        top_add_change_heading(rows);
        text_add(text, rows_are_narrow(rows) ? "  " : "       noise  ");
    } else if (rows_are_narrow(rows)) {
        text_format(text, "%18s%8s", "self", "total");
    } else {
        text_format(text, "%22s%22s%11s", "self", "total", "samples");
    }
    text_format(text, "  %s", top_key_name(row_key_asked(view->options)));
    rows_set_style(rows, STYLE_PLAIN);
    text_add_char(text, '\n');
    if (view->comparison) {
        top_add_change(rows, view, ranking->all.total_change);
        text_add(text, "  (all)\n");
    }
}

pconv_error *top_add_name(struct rows *rows, const pconv_profile *view,
                          const struct ranking *ranking, const struct ranked_row *row,
                          enum style style)
{
    AUTO_FREE struct text remark = {0};
    enum row_key by = row_key_asked(view->options);
    const char *name = ranking_text(ranking, row->name), *file = ranking_text(ranking, row->file);
    bool is_bare = row->name == row->bare_name; /* else the name says where it is */
    text_add(&remark, ranking_text(ranking, row->instruction_key));
    if (by == BY_LINE && row->file && view->comparison && row->start_line)
        text_format(&remark, "  %s:%+d", ranking_text(ranking, row->file_key), row->line_key);
    else if ((by == BY_LINE || by == BY_ADDRESS) && row->file && row->line)
        text_format(&remark, "  %s:%u", rows->terminal.columns ? file_name_of(file) : file,
                    row->line);
    else if (by == BY_LINE && row->line)
        text_format(&remark, "  line %u", row->line);
    else if (is_bare && row->is_script && row->file && !view->comparison)
        text_format(&remark, "  (%s)", file_name_of(file));
    else if (is_bare && row->module &&
             !caption_tells_module(name, ranking_text(ranking, row->module)))
        text_format(&remark, "  (%s)", ranking_text(ranking, row->module));
    TRY(text_error(&remark));
    return rows_add_name(rows, name, style, text_string(&remark));
}

static pconv_error *add_rows(struct rows *rows, const pconv_profile *view,
                             const struct ranking *ranking, size_t *left_out)
{
    const struct render_options *options = view->options;
    size_t shown = MIN(ranking->rows.count, options->limit ? options->limit : USUAL_ROWS);
    for (const struct ranked_row *row = ranking->rows.items;
         shown && row < ranking->rows.items + shown; row++) {
        if (view->comparison)
            top_add_change(rows, view,
                           options->sort == SORT_BY_TOTAL ? row->total_change : row->self_change);
        else
            add_weights(rows, view, ranking, row);
        text_add(&rows->text, "  ");
        if (options->by == BY_ADDRESS && !view->comparison)
            text_format(&rows->text, "%#10" PRIx64 "  ", row->address);
        TRY(top_add_name(rows, view, ranking, row, STYLE_PLAIN));
    }
    *left_out = ranking->rows.count - shown;
    return NULL;
}

static pconv_error *write_top(const pconv_profile *view, pconv_sink *sink)
{
    if (view->main_event == NO_ID)
        return NULL;
    SCOPED(ranking_deinit) struct ranking ranking = {0};
    SCOPED(rows_deinit) struct rows rows = rows_for(view, sink);
    size_t left_out = 0;
    TRY(ranking_init_as_asked(&ranking, view));
    add_heading(&rows, view, &ranking);
    TRY((view->options->peek ? peek_add_rows : add_rows)(&rows, view, &ranking, &left_out));
    if (left_out)
        text_format(&rows.text, "%*s  and %zu more\n",
                    view->options->peek      ? 0
                    : rows_are_narrow(&rows) ? 26
                                             : 55,
                    "", left_out);
    return rows_write(&rows);
}

const pconv_format top_format = {
    .size = sizeof(pconv_format),
    .name = "top",
    .description = "a table of what has most weight, or changed most",
    .write = write_top,
    .traits = PCONV_FORMAT_ONE_EVENT,
};
