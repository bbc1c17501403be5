#include "views/ranking.h"

#include "base/pattern.h"
#include "base/sort.h"
#include "model/paths.h"
#include "views/charges.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

struct counted_call {
    uint32_t caller, callee; /* rows */
    size_t last_sample;      /* plus one */
};

struct counting {
    struct ranking *ranking;
    const pconv_profile *view;
    enum row_key by;
    enum row_order order;
    struct captions captions;
    uint32_t *row_of;     /* by caption, thread or location */
    uint32_t *file_texts; /* by the profile's string: its number among the captions' texts */
    size_t runs;
    const char *peek; /* NULL unless calls are counted */
    TABLE(struct counted_call, callee) calls;
    VEC(struct tally_cell) call_cells; /* by call and run */
    struct charged_rows charged;
};

static void counting_deinit(struct counting *counting)
{
    captions_deinit(&counting->captions);
    free(counting->row_of);
    free(counting->file_texts);
    free(counting->charged.cells);
    free(counting->charged.is_used);
    table_deinit(&counting->calls);
    free(counting->call_cells.items);
}

void ranking_deinit(struct ranking *ranking)
{
    pool_deinit(&ranking->texts);
    table_deinit(&ranking->rows);
    free(ranking->calls.items);
}

static pconv_error *place_row(struct counting *counting, const struct caption *caption,
                              struct ranked_row *row)
{
    const struct profile *profile = counting->view->profile;
    const struct line *line = &profile->lines.items[caption->line];
    const struct function *function = &profile->functions.items[line->function];
    row->line =
        counting->by == BY_LINE || counting->by == BY_ADDRESS ? line->number : function->start_line;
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

/* An instruction is named after the function that holds it, and has its innermost line. */
static pconv_error *describe_instruction(struct counting *counting, uint32_t id,
                                         struct ranked_row *row)
{
    const struct profile *profile = counting->view->profile;
    const struct location *location = &profile->locations.items[id];
    const struct routine *routine = profile_routine_of(profile, location);
    const struct caption *innermost = &counting->captions.list.items[counting->captions.starts[id]],
                         *outermost =
                             &counting->captions.list.items[counting->captions.starts[id + 1] - 1];
    if (innermost->line != NO_ID)
        TRY(place_row(counting, innermost, row));
    row->name = row->bare_name = outermost->text;
    row->module = outermost->module;
    row->address = location->offset;
    const struct mapping *mapping =
        location->mapping == NO_ID ? NULL : &profile->mappings.items[location->mapping];
    if (mapping && mapping->elf_type && location->kind == FRAME_NATIVE)
        row->address += mapping->segment_address - mapping->segment_offset;
    char place[32] = "";
    if (routine || row->address)
        snprintf(place, sizeof place, routine ? "+0x%" PRIx64 : " at 0x%" PRIx64,
                 routine ? location->offset - routine->offset : row->address);
    /* Two parts or versions of one function have the same distances, and only this tells them
     * apart. */
    row->line_key = counting->view->comparison ? 0 : (int32_t)row->address;
    return captions_intern(&counting->captions, place, &row->instruction_key);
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
    size_t count = counting->by == BY_THREAD    ? profile->threads.count
                   : counting->by == BY_ADDRESS ? profile->locations.count
                                                : counting->captions.list.count;
    TRY_ALLOC(counting->row_of = calloc(count + 1, sizeof *counting->row_of));
    TRY_ALLOC(counting->file_texts = calloc(pool_count(&profile->strings), sizeof(uint32_t)));
    for (size_t i = 0; i < count; i++) {
        struct ranked_row row = {0};
        /* Thread ids differ between runs, so a comparison goes by name. */
        if (counting->by == BY_THREAD)
            TRY(captions_intern_thread(&counting->captions, profile, &profile->threads.items[i],
                                       counting->view->comparison ? GROUP_BY_COMM : GROUP_BY_THREAD,
                                       &row.name));
        else if (counting->by == BY_ADDRESS)
            TRY(describe_instruction(counting, (uint32_t)i, &row));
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

static pconv_error *charge_call(struct counting *counting, uint32_t caller, uint32_t callee,
                                const struct run_sample *sample, size_t number)
{
    const struct ranked_row *rows = counting->ranking->rows.items;
    if (callee == NO_ID || caller == callee || !(rows[caller].is_peeked || rows[callee].is_peeked))
        return NULL;
    uint32_t id;
    TRY(table_intern(&counting->calls, (&(struct counted_call){caller, callee}), &id));
    while (counting->call_cells.count < (id + 1) * counting->runs)
        TRY(vec_push(&counting->call_cells, (struct tally_cell){0}));
    if (counting->calls.items[id].last_sample != number + 1)
        add_to_cell(&counting->call_cells.items[id * counting->runs + sample->run], sample->value,
                    sample->samples);
    counting->calls.items[id].last_sample = number + 1;
    return NULL;
}

static pconv_error *charge_calls(struct counting *counting, const struct run_sample *sample,
                                 size_t number)
{
    const struct profile *profile = counting->view->profile;
    const struct stack *stack = &profile->stacks.items[sample->stack];
    for (uint32_t depth = 0, callee = NO_ID; depth < stack->depth; depth++) {
        const uint32_t *starts =
            &counting->captions.starts[profile->frames.items[stack->frames[depth]].location];
        for (uint32_t i = starts[0]; i < starts[1]; callee = counting->row_of[i++])
            TRY(charge_call(counting, counting->row_of[i], callee, sample, number));
    }
    return NULL;
}

static void sum_up(const struct counting *counting, size_t id, struct ranked_row *row)
{
    const struct comparison *comparison = counting->view->comparison;
    const struct tally_cell *cells = &counting->charged.cells[2 * id * counting->runs];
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
    const uint32_t texts[][2] = {
        {a->name, b->name}, {a->file_key, b->file_key}, {a->instruction_key, b->instruction_key}};
    for (size_t i = 0; !order && i < COUNT_OF(texts); i++)
        order = strcmp(pool_text(&counting->captions.texts, texts[i][0]),
                       pool_text(&counting->captions.texts, texts[i][1]));
    return order ? order : COMPARE(a->line_key, b->line_key);
}

static pconv_error *charge_all(struct counting *counting)
{
    counting->charged = (struct charged_rows){counting->view,
                                              counting->by,
                                              &counting->captions,
                                              counting->row_of,
                                              counting->ranking->rows.count,
                                              counting->runs};
    struct run_sample sample;
    for (size_t i = 0; counting->peek && i < charged_sample_count(counting->view); i++)
        if (charged_sample(counting->view, i, &sample))
            TRY(charge_calls(counting, &sample, i));
    return charge_rows(&counting->charged);
}

/* A name that is pasted from the table has brackets, so it also matches as it is written. */
static pconv_error *mark_peeked(struct counting *counting)
{
    SCOPED(pattern_deinit) struct pattern pattern = {0};
    TRY(pattern_compile(&pattern, counting->peek));
    VEC_EACH (row, &counting->ranking->rows) {
        const char *label = pool_text(&counting->captions.texts, row->name),
                   *bare = pool_text(&counting->captions.texts, row->bare_name);
        row->is_peeked = same_text(label, counting->peek) || same_text(bare, counting->peek) ||
                         pattern_matches(&pattern, bare) || pattern_matches(&pattern, label);
    }
    TRY_ALLOC(!pattern.lacks_memory);
    return NULL;
}

static int compare_calls(const void *left, const void *right)
{
    const struct ranked_call *a = left, *b = right;
    int order = COMPARE(a->key, b->key);
    if (!order)
        order = COMPARE(fabs(b->change.now - b->change.base), fabs(a->change.now - a->change.base));
    if (!order)
        order = COMPARE(b->weight.value, a->weight.value);
    return order ? order : COMPARE(a->other, b->other);
}

/* Call it once the rows are sorted. `count` is how many there were before the unused ones went. */
static pconv_error *list_calls(const struct counting *counting, size_t count)
{
    struct ranking *ranking = counting->ranking;
    const struct comparison *comparison = counting->view->comparison;
    AUTO_FREE uint32_t *number_of = calloc(count + 1, sizeof *number_of);
    TRY_ALLOC(number_of);
    for (uint32_t i = 0; i < ranking->rows.count; i++)
        number_of[ranking->rows.items[i].first_number] = i;
    for (size_t id = 0; id < counting->calls.count; id++) {
        const struct tally_cell *cells = &counting->call_cells.items[id * counting->runs];
        uint32_t caller = number_of[counting->calls.items[id].caller],
                 callee = number_of[counting->calls.items[id].callee];
        struct ranked_call call = {2 * (uint64_t)caller, callee, *cells};
        if (comparison)
            call.change = comparison_measure(comparison, cells, 1);
        TRY(vec_push(&ranking->calls, call));
        call.key = 2 * (uint64_t)callee + 1;
        call.other = caller;
        TRY(vec_push(&ranking->calls, call));
    }
    if (ranking->calls.count)
        qsort(ranking->calls.items, ranking->calls.count, sizeof *ranking->calls.items,
              compare_calls);
    return NULL;
}

static pconv_error *rank(struct ranking *ranking, const pconv_profile *view, enum row_key by,
                         enum row_order order, const char *peek)
{
    SCOPED(counting_deinit)
    struct counting counting = {
        ranking, view,         by,
        order,   .peek = peek, .runs = view->comparison ? view->comparison->runs.count : 1};
    TRY(captions_init(&counting.captions, view->profile, (struct caption_style){0}));
    TRY(list_rows(&counting));
    if (peek)
        TRY(mark_peeked(&counting));
    size_t rows = ranking->rows.count, used = 0;
    TRY(charge_all(&counting));

    sum_up(&counting, rows, &ranking->all);
    for (uint32_t id = 0; id < rows; id++) {
        sum_up(&counting, id, &ranking->rows.items[id]);
        ranking->rows.items[id].first_number = id;
        if (counting.charged.is_used[id])
            ranking->rows.items[used++] = ranking->rows.items[id];
    }
    ranking->rows.count = used;
    if (used)
        qsort_r(ranking->rows.items, used, sizeof *ranking->rows.items, compare_rows, &counting);
    ranking->texts = counting.captions.texts;
    counting.captions.texts = (struct string_pool){0};
    return peek ? list_calls(&counting, rows) : NULL;
}

pconv_error *ranking_init(struct ranking *ranking, const pconv_profile *view, enum row_key by,
                          enum row_order order)
{
    return rank(ranking, view, by, order, NULL);
}

pconv_error *ranking_init_as_asked(struct ranking *ranking, const pconv_profile *view)
{
    const struct render_options *options = view->options;
    if (options->peek && (options->by == BY_THREAD || options->by == BY_ADDRESS))
        return error_new(PCONV_ERROR_USAGE,
                         "threads and instructions have no callers; leave out --by or --peek");
    TRY(rank(ranking, view, row_key_asked(options),
             options->peek && !options->sort ? SORT_BY_TOTAL : options->sort, options->peek));
    bool has_match = !options->peek;
    VEC_EACH (row, &ranking->rows)
        has_match |= row->is_peeked;
    return has_match ? NULL
                     : error_new(PCONV_ERROR_INPUT, "--peek %s matches nothing in the profile",
                                 options->peek);
}

struct call_span ranking_calls(const struct ranking *ranking, const struct ranked_row *row,
                               bool of_callers)
{
    const struct ranked_call *calls = ranking->calls.items;
    uint64_t key = 2 * (uint64_t)(row - ranking->rows.items) + of_callers;
    if (!calls)
        return (struct call_span){0};
    return (struct call_span){calls + count_below(calls, ranking->calls.count, sizeof *calls, key),
                              calls + vec_count_up_to(&ranking->calls, key)};
}
