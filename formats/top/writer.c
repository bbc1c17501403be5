#include "formats/format.h"

#include "profile/captions.h"
#include "profile/quantity.h"

#define ROWS_SHOWN 30

struct row {
    struct caption caption;

    int64_t self, total;
    size_t last_sample; /* plus one; keeps recursion from counting twice */
};

struct ranking {
    struct captions captions;
    TABLE(struct row) rows;
    uint32_t *row_of_caption;
    int64_t total;
};

static void ranking_deinit(struct ranking *ranking)
{
    captions_deinit(&ranking->captions);
    table_deinit(&ranking->rows);
    free(ranking->row_of_caption);
}

static void charge(struct ranking *ranking, const struct view *view, size_t number)
{
    const struct profile *profile = view->profile;
    const struct sample *sample = &profile->samples.items[number];
    const struct stack *stack = &profile->stacks.items[sample->stack];
    int64_t value = view_value(view, sample);
    ranking->total += value;
    for (uint32_t depth = 0; depth < stack->depth; depth++) {
        const uint32_t *starts =
            &ranking->captions.starts[profile->frames.items[stack->frames[depth]].location];
        for (uint32_t i = starts[0]; i < starts[1]; i++) {
            struct row *row = &ranking->rows.items[ranking->row_of_caption[i]];
            if (depth == 0 && i == starts[0])
                row->self += value;
            if (row->last_sample != number + 1)
                row->total += value;
            row->last_sample = number + 1;
        }
    }
}

static int compare_rows(const void *a, const void *b, void *texts)
{
    const struct row *left = a, *right = b;
    if (left->self != right->self)
        return COMPARE(right->self, left->self);
    if (left->total != right->total)
        return COMPARE(right->total, left->total);
    int order = strcmp(pool_text(texts, left->caption.text), pool_text(texts, right->caption.text));
    return order ? order : COMPARE(left->caption.module, right->caption.module);
}

static pconv_error *rank(struct ranking *ranking, const struct view *view)
{
    TRY(captions_init(&ranking->captions, view->profile, false));
    size_t captions = ranking->captions.list.count;
    TRY_ALLOC(ranking->row_of_caption = calloc(captions + 1, sizeof(uint32_t)));
    for (size_t i = 0; i < captions; i++) {
        struct row row = {ranking->captions.list.items[i]};
        TRY(table_intern(&ranking->rows, &row, sizeof row.caption, &ranking->row_of_caption[i]));
    }
    for (size_t i = 0; i < view->profile->samples.count; i++)
        if (view->profile->samples.items[i].event == view->main_event)
            charge(ranking, view, i);
    size_t used = 0;
    VEC_EACH (row, &ranking->rows)
        if (row->last_sample)
            ranking->rows.items[used++] = *row;
    ranking->rows.count = used;
    if (used)
        qsort_r(ranking->rows.items, used, sizeof(struct row), compare_rows,
                &ranking->captions.texts);
    return NULL;
}

static void add_share(struct text *table, int64_t value, int64_t total, const char *unit)
{
    AUTO_FREE struct text quantity = {0};
    text_add_quantity(&quantity, value, unit);
    text_format(table, "%14s %6.2f%%", text_string(&quantity),
                percent_of((double)value, (double)total));
    table->failed |= quantity.failed;
}

static pconv_error *write_top(const struct view *view, struct sink *sink)
{
    const struct profile *profile = view->profile;
    if (view->main_event == NO_ID)
        return NULL;
    SCOPED(ranking_deinit) struct ranking ranking = {0};
    TRY(rank(&ranking, view));
    const struct event *event = &profile->events.items[view->main_event];
    const char *unit =
        view->options->weight == WEIGH_SAMPLES ? "" : profile_text(profile, event->unit);

    AUTO_FREE struct text table = {0};
    text_add_printable(&table, profile_text(profile, event->name));
    text_add(&table, ": ");
    text_add_quantity(&table, event->weight, profile_text(profile, event->unit));
    text_add(&table, " in ");
    text_add_grouped(&table, event->count);
    text_format(&table, " samples\n%22s%22s  function\n", "self", "total");
    for (size_t i = 0; i < MIN(ranking.rows.count, ROWS_SHOWN); i++) {
        const struct row *row = &ranking.rows.items[i];
        add_share(&table, row->self, ranking.total, unit);
        add_share(&table, row->total, ranking.total, unit);
        text_format(&table, "  %s", pool_text(&ranking.captions.texts, row->caption.text));
        if (row->caption.module)
            text_format(&table, "  (%s)", pool_text(&ranking.captions.texts, row->caption.module));
        text_add_char(&table, '\n');
    }
    if (ranking.rows.count > ROWS_SHOWN)
        text_format(&table, "%44s  and %zu more\n", "", ranking.rows.count - ROWS_SHOWN);
    return sink_drain(sink, &table);
}

const struct format top_format = {
    .name = "top",
    .description = "a table of the functions with most weight",
    .write = write_top,
    .shows_one_event = true,
};
