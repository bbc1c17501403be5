#include "base/decimal.h"
#include "formats/top/top.h"
#include "model/quantity.h"

#include <inttypes.h>
#include <math.h>

static void add_text(struct text *text, const char *key, const char *value)
{
    if (!*value)
        return;
    text_format(text, "\"%s\":", key);
    text_add_json(text, value);
    text_add_char(text, ',');
}

/* printf would follow the locale of a program that embeds the library. */
static void add_real(struct text *text, const char *key, const char *suffix, double value)
{
    unsigned decimals = fabs(value) < 1e12 ? 4 : 0;
    text_format(text, "\"%s%s\":", key, suffix);
    text_add_decimal(
        text, (struct decimal){
                  llround(fmax(fmin(value * (double)power_of_ten(decimals), 0x1p62), -0x1p62)),
                  decimals});
    text_add_char(text, ',');
}

static void add_weight(struct text *text, const pconv_profile *view, const char *key,
                       struct tally_cell cell, struct change change, const struct ranked_row *all)
{
    double unit = (double)power_of_ten(view_scale(view));
    if (view->comparison) {
        add_real(text, key, "", change.now / unit);
        add_real(text, key, "_base", change.base / unit);
        add_real(text, key, "_change", (change.now - change.base) / unit);
        if (change.base)
            add_real(text, key, "_change_percent",
                     percent_of(change.now - change.base, change.base));
        add_real(text, key, "_noise", change.noise / unit);
        text_format(text, "\"%s_stands_out\":%s,", key,
                    change_stands_out(change) ? "true" : "false");
    } else {
        text_format(text, "\"%s\":", key);
        text_add_decimal(text, (struct decimal){cell.value, view_scale(view)});
        text_add_char(text, ',');
    }
    add_real(text, key, "_percent", percent_of((double)cell.value, (double)all->total.value));
    text_format(text, "\"%s_samples\":", key);
    text_add_signed(text, cell.samples);
}

static void add_names(struct text *text, const struct ranking *ranking,
                      const struct ranked_row *row)
{
    add_text(text, "name", ranking_text(ranking, row->bare_name));
    if (row->name != row->bare_name)
        add_text(text, "label", ranking_text(ranking, row->name));
}

static void add_calls(struct text *text, const pconv_profile *view, const struct ranking *ranking,
                      const struct ranked_row *row, bool of_callers)
{
    struct call_span calls = ranking_calls(ranking, row, of_callers);
    double unit = (double)power_of_ten(view_scale(view));
    text_add(text, of_callers ? "\"callers\":[" : "\"callees\":[");
    for (const struct ranked_call *call = calls.first; call < calls.end; call++) {
        text_add(text, call == calls.first ? "{" : ",{");
        add_names(text, ranking, &ranking->rows.items[call->other]);
        if (view->comparison) {
            add_real(text, "weight", "_base", call->change.base / unit);
            add_real(text, "weight", "_change", (call->change.now - call->change.base) / unit);
            add_real(text, "weight", "", call->change.now / unit);
            text->size -= !text->failed; /* the last comma */
        } else {
            text_add(text, "\"weight\":");
            text_add_decimal(text, (struct decimal){call->weight.value, view_scale(view)});
        }
        text_add_char(text, '}');
    }
    text_add(text, "],");
}

static pconv_error *write_top_json(const pconv_profile *view, pconv_sink *sink)
{
    const struct render_options *options = view->options;
    SCOPED(ranking_deinit) struct ranking ranking = {0};
    TRY(ranking_init_as_asked(&ranking, view));
    AUTO_FREE struct text text = {0};
    text_add_char(&text, '{');
    add_text(&text, "event",
             view->main_event == NO_ID ? "" : profile_text(view->profile, view_event(view)->name));
    add_text(&text, "unit", view_unit(view));
    add_text(&text, "by", top_key_name(row_key_asked(options)));
    add_weight(&text, view, "total", ranking.all.total, ranking.all.total_change, &ranking.all);
    text_add(&text, ",\"rows\":[");
    size_t shown = 0;
    VEC_EACH (row, &ranking.rows) {
        if ((options->peek && !row->is_peeked) || (options->limit && shown == options->limit))
            continue;
        text_add(&text, shown++ ? ",\n{" : "\n{");
        add_names(&text, &ranking, row);
        if (options->by == BY_ADDRESS)
            text_format(&text, "\"address\":\"0x%" PRIx64 "\",", row->address);
        if (options->peek) {
            add_calls(&text, view, &ranking, row, true);
            add_calls(&text, view, &ranking, row, false);
        }
        add_text(&text, "module", ranking_text(&ranking, row->module));
        add_text(&text, "file", ranking_text(&ranking, row->file));
        if (row->line)
            add_real(&text, "line", "", row->line);
        add_weight(&text, view, "self", row->self, row->self_change, &ranking.all);
        text_add_char(&text, ',');
        add_weight(&text, view, "total", row->total, row->total_change, &ranking.all);
        text_add_char(&text, '}');
        TRY(sink_drain_if_full(sink, &text));
    }
    text_add(&text, "\n]}\n");
    return sink_drain(sink, &text);
}

const pconv_format top_json_format = {
    .size = sizeof(pconv_format),
    .name = "top-json",
    .description = "the same table as JSON, with all its rows",
    .write = write_top_json,
    .traits = PCONV_FORMAT_ONE_EVENT,
};
