/* --peek: each matching row of the table, between its callers and its callees. */
#include "formats/top/top.h"

#include "model/quantity.h"

static void add_amount(struct rows *rows, const pconv_profile *view, struct tally_cell cell,
                       struct change change, double whole)
{
    if (view->comparison) {
        top_add_change(rows, view, change);
        return;
    }
    top_add_quantity(rows, view, cell.value);
    rows_add_percent(rows, percent_of((double)cell.value, whole));
}

static pconv_error *add_calls(struct rows *rows, const pconv_profile *view,
                              const struct ranking *ranking, const struct ranked_row *row,
                              bool of_callers)
{
    struct call_span calls = ranking_calls(ranking, row, of_callers);
    for (const struct ranked_call *call = calls.first; call < calls.end; call++) {
        add_amount(rows, view, call->weight, call->change, (double)row->total.value);
        text_add(&rows->text, of_callers ? "  from  " : "  calls ");
        TRY(top_add_name(rows, view, ranking, &ranking->rows.items[call->other], STYLE_PLAIN));
    }
    return NULL;
}

pconv_error *peek_add_rows(struct rows *rows, const pconv_profile *view,
                           const struct ranking *ranking, size_t *left_out)
{
    const size_t usual_rows = 10;
    size_t room = view->options->limit     ? view->options->limit
                  : rows->terminal.columns ? usual_rows
                                           : SIZE_MAX;
    VEC_EACH (row, &ranking->rows) {
        *left_out += row->is_peeked && !room;
        if (!row->is_peeked || !room)
            continue;
        room--;
        text_add_char(&rows->text, '\n');
        TRY(add_calls(rows, view, ranking, row, true));
        add_amount(rows, view, row->total, row->total_change, (double)ranking->all.total.value);
        text_add(&rows->text, "  ");
        TRY(top_add_name(rows, view, ranking, row, STYLE_BOLD));
        add_amount(rows, view, row->self, row->self_change, (double)row->total.value);
        text_add(&rows->text, "  self\n");
        TRY(add_calls(rows, view, ranking, row, false));
    }
    return NULL;
}
