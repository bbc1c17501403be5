/* The source of the hottest functions, with each line's weight in the margin. */
#include "formats/top/top.h"
#include "io/file.h"
#include "io/lines.h"
#include "io/recode.h"
#include "model/paths.h"
#include "model/quantity.h"

#include <limits.h>
#include <unistd.h>

#define USUAL_FUNCTIONS 5
#define CONTEXT_LINES 3
#define LARGEST_SOURCE ((off_t)64 << 20)

struct listing {
    const pconv_profile *view;
    struct ranking functions, lines;
    VEC(const struct ranked_row *) hot; /* the lines of one function */
    struct text text;
};

static void listing_deinit(struct listing *listing)
{
    ranking_deinit(&listing->functions);
    ranking_deinit(&listing->lines);
    free(listing->hot.items);
    free(listing->text.data);
}

static pconv_error *try_source(const char *folder, const char *rest, struct text *content)
{
    AUTO_FREE struct text path = {0};
    text_format(&path, "%s%s%s", folder, *folder && *rest != '/' ? "/" : "", rest);
    TRY(text_error(&path));
    struct stat status;
    AUTO_CLOSE int fd = content->size ? -1 : file_open_regular(path.data, &status);
    if (fd < 0 || !status.st_size || status.st_size > LARGEST_SOURCE)
        return NULL;
    /* A profile can name any file, and one that cannot be read is as good as missing. */
    TRY_ALLOC(text_room(content, (size_t)status.st_size));
    pconv_error_free(
        file_read_some(fd, path.data, 0, content->data, (size_t)status.st_size, &content->size));
    return NULL;
}

/* FROM=DIR replaces the start of the path. Under a plain DIR, ever shorter ends of the path are
 * tried. */
static pconv_error *load_source(const struct render_options *options, const char *file,
                                struct text *content)
{
    if (strlen(file) >= PATH_MAX)
        return NULL;
    VEC_EACH (place, &options->source_paths) {
        const char *equals = strchr(*place, '=');
        if (equals && !strncmp(file, *place, (size_t)(equals - *place)))
            TRY(try_source(equals + 1, file + (equals - *place), content));
        for (const char *rest = equals ? NULL : file; rest && *rest; rest = strchr(rest + 1, '/'))
            TRY(try_source(*place, rest, content));
    }
    return try_source("", file, content);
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
        text_format(&listing->text, "%11s", text_string(&cell));
        listing->text.failed |= cell.failed;
    }
    text_format(&listing->text, " %6zu  ", number);
}

static void add_code(struct text *text, char *line)
{
    for (char *piece; (piece = strsep(&line, "\t"));) {
        text_add_printable(text, piece);
        text_add(text, line ? "    " : "\n");
    }
}

static int compare_lines(const void *a, const void *b)
{
    return COMPARE((*(const struct ranked_row *const *)a)->line,
                   (*(const struct ranked_row *const *)b)->line);
}

static pconv_error *add_lines(struct listing *listing, const struct ranked_row *function,
                              struct text *source)
{
    TRY(text_recode(source, NULL));
    struct line_reader lines = line_reader_over(source);
    size_t next = 0, shown_to = function->start_line, last_shown = 0;
    for (struct line_span code; line_reader_take(&lines, &code) &&
                                (next < listing->hot.count || lines.number <= shown_to);) {
        const struct ranked_row *row = next < listing->hot.count ? listing->hot.items[next] : NULL;
        bool is_near = row && lines.number + CONTEXT_LINES >= row->line &&
                       lines.number >= MIN(function->start_line, row->line);
        if (!is_near && (lines.number > shown_to || lines.number < function->start_line))
            continue;
        text_format(&listing->text, last_shown && last_shown + 1 < lines.number ? "%29s\n" : "%s",
                    last_shown && last_shown + 1 < lines.number ? "..." : "");
        add_margin(listing, row && row->line == lines.number ? row : NULL,
                   last_shown = lines.number);
        add_code(&listing->text, code.text);
        for (; next < listing->hot.count && listing->hot.items[next]->line == lines.number; next++)
            shown_to = lines.number + 1;
    }
    for (; next < listing->hot.count; next++) {
        add_margin(listing, listing->hot.items[next], listing->hot.items[next]->line);
        text_add_char(&listing->text, '\n');
    }
    return NULL;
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
    TRY(load_source(listing->view->options, file, &source));
    text_format(
        &listing->text, "\n%s: %.1f%% self, %.1f%% total\n%11s%11s  %s%s\n", name,
        percent_of((double)function->self.value, (double)listing->functions.all.total.value),
        percent_of((double)function->total.value, (double)listing->functions.all.total.value),
        "self", "total", file, source.size ? "" : " (not found; --source-path says where it is)");
    text_add(&listing->text, listing->hot.count ? "" : "The profile has no line numbers for it.\n");
    return add_lines(listing, function, &source);
}

static pconv_error *write_source(const pconv_profile *view, pconv_sink *sink)
{
    if (view->main_event == NO_ID)
        return NULL;
    SCOPED(listing_deinit) struct listing listing = {view};
    TRY(ranking_init(&listing.functions, view, BY_FUNCTION, view->options->sort));
    TRY(ranking_init(&listing.lines, view, BY_LINE, SORT_BY_NAME));
    top_add_headline(&listing.text, view);
    text_add(&listing.text,
             view->comparison ? "; the margins give the change from the base\n" : "\n");
    size_t most = view->options->limit ? view->options->limit : USUAL_FUNCTIONS, left = most;
    for (size_t i = 0; left && i < listing.functions.rows.count; i++) {
        if (!listing.functions.rows.items[i].file)
            continue;
        TRY(add_function(&listing, &listing.functions.rows.items[i]));
        left--;
    }
    text_add(
        &listing.text,
        left == most
            ? "No frame has a source file; build with -g, or supply debug files with --debug-dir.\n"
            : "");
    return sink_drain(sink, &listing.text);
}

const pconv_format source_format = {
    .size = sizeof(pconv_format),
    .name = "source",
    .description = "the hottest functions' source, with weights in the margin",
    .write = write_source,
    .traits = PCONV_FORMAT_ONE_EVENT,
};
