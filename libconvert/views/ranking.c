#include "views/ranking.h"

#include "model/paths.h"
#include "views/captions.h"

#include <math.h>

struct counting {
    struct ranking *ranking;
    const pconv_profile *view;
    enum row_key by;
    enum row_order order;
    struct captions captions;
    uint32_t *row_of;     /* by caption, or by thread */
    uint32_t *file_texts; /* by the profile's string: its number among the captions' texts */
    size_t *last_sample;  /* by row, plus one; keeps recursion from counting twice */
    size_t runs;
    struct tally_cell
        *cells; /* self and total, by row and run; a last row sums the whole profile */
};

static void counting_deinit(struct counting *counting)
{
    captions_deinit(&counting->captions);
    free(counting->row_of);
    free(counting->file_texts);
    free(counting->last_sample);
    free(counting->cells);
}

void ranking_deinit(struct ranking *ranking)
{
    pool_deinit(&ranking->texts);
    table_deinit(&ranking->rows);
}

static pconv_error *place_row(struct counting *counting, const struct caption *caption,
                              struct ranked_row *row)
{
    const struct profile *profile = counting->view->profile;
    const struct line *line = &profile->lines.items[caption->line];
    const struct function *function = &profile->functions.items[line->function];
    row->line = counting->by == BY_LINE ? line->number : function->start_line;
    row->start_line = function->start_line;
    row->is_script = caption->kind == FRAME_JIT || caption->kind == FRAME_INTERPRETER;
    /* An anonymous function has no name but its label. */
    const char *name = profile_text(profile, function->name);
    row->bare_name = caption->text;
    if (function->label != function->name && !same_text(name, ANONYMOUS_FUNCTION))
        TRY(captions_intern(&counting->captions, name, &row->bare_name));
    uint32_t file = function_shown_file(function, counting->by != BY_FUNCTION);
    uint32_t *text = &counting->file_texts[file];
    if (!*text)
        TRY(captions_intern(&counting->captions, profile_text(profile, file), text));
    row->file = *text;
    return NULL;
}

/* Two builds may lie in different folders, so a comparison uses only the file's name. */
static pconv_error *key_of_file(struct counting *counting, uint32_t file, uint32_t *key)
{
    const char *path = pool_text(&counting->captions.texts, file);
    AUTO_FREE struct text plain = {0};
    path_add_plain(&plain, counting->view->comparison ? file_name_of(path) : path);
    TRY(text_error(&plain));
    return pool_intern_bytes(&counting->captions.texts, plain.data, plain.size, key);
}

static pconv_error *describe_caption(struct counting *counting, const struct caption *caption,
                                     struct ranked_row *row)
{
    bool compares = counting->view->comparison;
    if (counting->by == BY_MODULE) {
        row->name = caption->module;
        return NULL;
    }
    if (caption->line != NO_ID)
        TRY(place_row(counting, caption, row));
    if (counting->by == BY_FILE) {
        *row = (struct ranked_row){row->file};
        return NULL;
    }
    row->name = caption->text;
    row->module = compares ? 0 : caption->module;
    if (counting->by != BY_LINE)
        return NULL;
    row->line_key = (int32_t)(row->line - (compares ? row->start_line : 0));
    return key_of_file(counting, row->file, &row->file_key);
}

/* A row takes its file and line from the first frame that has them, and a module only if all
 * agree. */
static void add_to_row(struct ranked_row *row, const struct ranked_row *more)
{
    if (row->module != more->module)
        row->module = 0;
    if (row->file && (row->start_line || !more->start_line))
        return;
    row->file = more->file;
    row->line = more->line;
    row->start_line = more->start_line;
}

static pconv_error *list_rows(struct counting *counting)
{
    const struct profile *profile = counting->view->profile;
    size_t count =
        counting->by == BY_THREAD ? profile->threads.count : counting->captions.list.count;
    TRY_ALLOC(counting->row_of = calloc(count + 1, sizeof *counting->row_of));
    TRY_ALLOC(counting->file_texts = calloc(pool_count(&profile->strings), sizeof(uint32_t)));
    for (size_t i = 0; i < count; i++) {
        struct ranked_row row = {0};
        /* Thread ids differ between runs, so a comparison goes by name. */
        if (counting->by == BY_THREAD)
            TRY(captions_intern_thread(&counting->captions, profile, &profile->threads.items[i],
                                       counting->view->comparison ? GROUP_BY_COMM : GROUP_BY_THREAD,
                                       &row.name));
        else
            TRY(describe_caption(counting, &counting->captions.list.items[i], &row));
        if (!row.name)
            TRY(captions_intern(&counting->captions, UNKNOWN_CAPTION, &row.name));
        if (!row.bare_name)
            row.bare_name = row.name;
        TRY(table_intern(&counting->ranking->rows, &row, &counting->row_of[i]));
        add_to_row(&counting->ranking->rows.items[counting->row_of[i]], &row);
    }
    return NULL;
}

static struct tally_cell *cells_of(const struct counting *counting, size_t row)
{
    return &counting->cells[2 * row * counting->runs];
}

static void add_to_cell(struct tally_cell *cell, int64_t value, int64_t samples)
{
    cell->value += value;
    cell->samples += samples;
}

static void charge_row(struct counting *counting, size_t row, const struct run_sample *sample,
                       size_t number, bool is_leaf)
{
    struct tally_cell *self = cells_of(counting, row) + 2 * (size_t)sample->run, *total = self + 1;
    if (is_leaf)
        add_to_cell(self, sample->value, sample->samples);
    if (counting->last_sample[row] != number + 1)
        add_to_cell(total, sample->value, sample->samples);
    counting->last_sample[row] = number + 1;
}

static void charge(struct counting *counting, const struct run_sample *sample, size_t number)
{
    const struct profile *profile = counting->view->profile;
    const struct stack *stack = &profile->stacks.items[sample->stack];
    charge_row(counting, counting->ranking->rows.count, sample, number, true);
    if (counting->by == BY_THREAD)
        charge_row(counting, counting->row_of[sample->thread], sample, number, true);
    for (uint32_t depth = 0; counting->by != BY_THREAD && depth < stack->depth; depth++) {
        const uint32_t *starts =
            &counting->captions.starts[profile->frames.items[stack->frames[depth]].location];
        for (uint32_t i = starts[0]; i < starts[1]; i++)
            charge_row(counting, counting->row_of[i], sample, number, !depth && i == starts[0]);
    }
}

static void sum_up(const struct counting *counting, size_t id, struct ranked_row *row)
{
    const struct comparison *comparison = counting->view->comparison;
    const struct tally_cell *cells = cells_of(counting, id);
    for (size_t run = 0; run < counting->runs; run++) {
        if (comparison && comparison->runs.items[run].is_base)
            continue;
        add_to_cell(&row->self, cells[2 * run].value, cells[2 * run].samples);
        add_to_cell(&row->total, cells[2 * run + 1].value, cells[2 * run + 1].samples);
    }
    if (comparison) {
        row->self_change = comparison_measure(comparison, cells, 2);
        row->total_change = comparison_measure(comparison, cells + 1, 2);
    }
}

static int compare_weights(const struct counting *counting, const struct ranked_row *a,
                           const struct ranked_row *b, bool by_total)
{
    const struct change *left = by_total ? &a->total_change : &a->self_change,
                        *right = by_total ? &b->total_change : &b->self_change;
    if (counting->view->comparison)
        return COMPARE(fabs(right->now - right->base), fabs(left->now - left->base));
    return by_total ? COMPARE(b->total.value, a->total.value)
                    : COMPARE(b->self.value, a->self.value);
}

static int compare_rows(const void *left, const void *right, void *context)
{
    const struct counting *counting = context;
    const struct ranked_row *a = left, *b = right;
    bool by_weight = counting->order != SORT_BY_NAME, by_total = counting->order == SORT_BY_TOTAL;
    int order = by_weight ? compare_weights(counting, a, b, by_total) : 0;
    if (!order && by_weight)
        order = compare_weights(counting, a, b, !by_total);
    const uint32_t texts[][2] = {{a->name, b->name}, {a->file_key, b->file_key}};
    for (size_t i = 0; !order && i < COUNT_OF(texts); i++)
        order = strcmp(pool_text(&counting->captions.texts, texts[i][0]),
                       pool_text(&counting->captions.texts, texts[i][1]));
    return order ? order : COMPARE(a->line_key, b->line_key);
}

static void charge_all(struct counting *counting)
{
    const pconv_profile *view = counting->view;
    for (size_t i = 0; view->comparison && i < view->comparison->samples.count; i++)
        charge(counting, &view->comparison->samples.items[i], i);
    for (size_t i = 0; !view->comparison && i < view->profile->samples.count; i++) {
        const struct sample *sample = &view->profile->samples.items[i];
        if (sample->event == view->main_event)
            charge(counting,
                   &(struct run_sample){sample->stack, sample->thread, 0,
                                        event_samples(view->profile, view_event(view),
                                                      sample->count, sample->weight),
                                        view_value(view, sample)},
                   i);
    }
}

pconv_error *ranking_init(struct ranking *ranking, const pconv_profile *view, enum row_key by,
                          enum row_order order)
{
    SCOPED(counting_deinit)
    struct counting counting = {ranking, view, by, order,
                                .runs = view->comparison ? view->comparison->runs.count : 1};
    TRY(captions_init(&counting.captions, view->profile, (struct caption_style){0}));
    TRY(list_rows(&counting));
    size_t rows = ranking->rows.count, used = 0;
    TRY_ALLOC(counting.last_sample = calloc(rows + 1, sizeof *counting.last_sample));
    TRY_ALLOC(counting.cells = calloc(rows + 1, 2 * counting.runs * sizeof *counting.cells));
    charge_all(&counting);
    sum_up(&counting, rows, &ranking->all);
    for (size_t id = 0; id < rows; id++) {
        sum_up(&counting, id, &ranking->rows.items[id]);
        if (counting.last_sample[id])
            ranking->rows.items[used++] = ranking->rows.items[id];
    }
    ranking->rows.count = used;
    if (used)
        qsort_r(ranking->rows.items, used, sizeof *ranking->rows.items, compare_rows, &counting);
    ranking->texts = counting.captions.texts;
    counting.captions.texts = (struct string_pool){0};
    return NULL;
}
