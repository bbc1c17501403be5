/* The source of the hottest functions, with each line's weight in the margin. */
#include "formats/common/source_files.h"
#include "formats/top/top.h"
#include "io/lines.h"
#include "model/paths.h"
#include "model/quantity.h"

#include <stdio.h>
#include <unistd.h>

#define USUAL_FUNCTIONS 5
#define CONTEXT_LINES 3

struct listing {
    const pconv_profile *view;
    struct ranking functions, lines;
    VEC(const struct ranked_row *) hot; /* the lines of one function */
    struct rows rows;
};

static void listing_deinit(struct listing *listing)
{
    ranking_deinit(&listing->functions);
    ranking_deinit(&listing->lines);
    free(listing->hot.items);
    rows_deinit(&listing->rows);
}

static void add_margin(struct listing *listing, const struct ranked_row *row, size_t number)
{
    const pconv_profile *view = listing->view;
    for (int is_total = 0; is_total < 2; is_total++) {
        AUTO_FREE struct text cell = {0};
        struct change change = !row       ? (struct change){0}
                               : is_total ? row->total_change
                                          : row->self_change;
        int64_t value = !row ? 0 : is_total ? row->total.value : row->self.value;
        if (change.now != change.base)
            text_add_amount(&cell, change.now - change.base, view_scale(view), view_unit(view));
        else if (value && !view->comparison)
            text_add_quantity(&cell, value, view_scale(view), view_unit(view));
        text_format(&listing->rows.text, "%11s", text_string(&cell));
        listing->rows.text.failed |= cell.failed;
    }
    text_format(&listing->rows.text, " %6zu  ", number);
}

static int compare_lines(const void *a, const void *b)
{
    return COMPARE((*(const struct ranked_row *const *)a)->line,
                   (*(const struct ranked_row *const *)b)->line);
}

static pconv_error *add_lines(struct listing *listing, const struct ranked_row *function,
                              struct text *source)
{
    struct line_reader lines = line_reader_over(source);
    size_t next = 0, shown_to = function->start_line, last_shown = 0;
    for (struct line_span code; line_reader_take(&lines, &code) &&
                                (next < listing->hot.count || lines.number <= shown_to);) {
        const struct ranked_row *row = next < listing->hot.count ? listing->hot.items[next] : NULL;
        bool is_near = row && lines.number + CONTEXT_LINES >= row->line &&
                       lines.number >= MIN(function->start_line, row->line);
        if (!is_near && (lines.number > shown_to || lines.number < function->start_line))
            continue;
        text_format(&listing->rows.text,
                    last_shown && last_shown + 1 < lines.number ? "%29s\n" : "%s",
                    last_shown && last_shown + 1 < lines.number ? "..." : "");
        add_margin(listing, row && row->line == lines.number ? row : NULL,
                   last_shown = lines.number);
        text_add_source_line(&listing->rows.text, code.text);
        text_add_char(&listing->rows.text, '\n');
        for (; next < listing->hot.count && listing->hot.items[next]->line == lines.number; next++)
            shown_to = lines.number + 1;
    }
    for (; next < listing->hot.count; next++) {
        add_margin(listing, listing->hot.items[next], listing->hot.items[next]->line);
        text_add_char(&listing->rows.text, '\n');
    }
    return NULL;
}

static pconv_error *add_heading(struct listing *listing, const struct ranked_row *function,
                                const char *more)
{
    double whole = (double)listing->functions.all.total.value;
    char remark[128];
    snprintf(remark, sizeof remark, ": %.1f%% self, %.1f%% total%s",
             percent_of((double)function->self.value, whole),
             percent_of((double)function->total.value, whole), more);
    text_add_char(&listing->rows.text, '\n');
    return rows_add_name(&listing->rows, ranking_text(&listing->functions, function->name),
                         STYLE_BOLD, remark);
}

static pconv_error *add_function(struct listing *listing, const struct ranked_row *function)
{
    const char *name = ranking_text(&listing->functions, function->name),
               *file = ranking_text(&listing->functions, function->file);
    AUTO_FREE struct text plain = {0};
    path_add_plain(&plain, listing->view->comparison ? file_name_of(file) : file);
    TRY(text_error(&plain));
    listing->hot.count = 0;
    VEC_EACH (row, &listing->lines.rows)
        if (row->line && same_text(ranking_text(&listing->lines, row->name), name) &&
            same_text(ranking_text(&listing->lines, row->file_key), text_string(&plain)))
            TRY(vec_push(&listing->hot, row));
    if (listing->hot.count)
        qsort(listing->hot.items, listing->hot.count, sizeof(struct ranked_row *), compare_lines);
    AUTO_FREE struct text source = {0};
    TRY(source_file_load(listing->view->options, file, &source));
    TRY(add_heading(listing, function, ""));
    text_format(&listing->rows.text, "%11s%11s  %s%s\n", "self", "total", file,
                source.size ? "" : " (not found; --source-path says where it is)");
    text_add(&listing->rows.text,
             listing->hot.count ? "" : "The profile has no line numbers for it.\n");
    return add_lines(listing, function, &source);
}

static pconv_error *write_source(const pconv_profile *view, pconv_sink *sink)
{
    if (view->main_event == NO_ID)
        return NULL;
    SCOPED(listing_deinit) struct listing listing = {view, .rows = rows_for(view, sink)};
    TRY(ranking_init(&listing.functions, view, BY_FUNCTION, view->options->sort));
    TRY(ranking_init(&listing.lines, view, BY_LINE, SORT_BY_NAME));
    top_add_headline(&listing.rows.text, view);
    text_add(&listing.rows.text,
             view->comparison ? "; the margins give the change from the base\n" : "\n");
    size_t most = view->options->limit ? view->options->limit : USUAL_FUNCTIONS, left = most;
    for (size_t i = 0; left && i < listing.functions.rows.count; i++) {
        const struct ranked_row *row = &listing.functions.rows.items[i];
        if (!row->file && i < most && row->self.value)
            TRY(add_heading(&listing, row, "; not shown, as it has no source lines"));
        if (!row->file)
            continue;
        TRY(add_function(&listing, row));
        left--;
    }
    text_add(
        &listing.rows.text,
        left == most
            ? "No frame has a source file; build with -g, or supply debug files with --debug-dir.\n"
            : "");
    return rows_write(&listing.rows);
}

const pconv_format source_format = {
    .size = sizeof(pconv_format),
    .name = "source",
    .description = "the hottest functions' source, with weights in the margin",
    .write = write_source,
    .traits = PCONV_FORMAT_ONE_EVENT,
};
