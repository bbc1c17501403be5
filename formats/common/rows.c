#include "formats/common/rows.h"

#include "base/sort.h"
#include "formats/common/short_names.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>

#define ELLIPSIS "\xe2\x80\xa6"
/* A name gets at least this much room, even if its line then wraps. */
#define FEWEST_COLUMNS 24
#define LONGEST_DIFFERENCE 32

struct rows rows_for(const pconv_profile *view, pconv_sink *sink)
{
    struct rows rows = {.sink = sink, .terminal = sink_terminal(sink)};
    if (view->options->full_names)
        rows.terminal.columns = 0;
    return rows;
}

void rows_deinit(struct rows *rows)
{
    free(rows->text.data);
    pool_deinit(&rows->names);
    free(rows->waiting.items);
}

void rows_set_style(struct rows *rows, enum style style)
{
    static const char *const codes[] = {"0", "1", "2", "31", "32", "34"};
    if (rows->terminal.has_color)
        text_format(&rows->text, "\x1b[%sm", codes[style]);
}

void rows_add_percent(struct rows *rows, double percent)
{
    /* The same steps as in perf report. */
    rows_set_style(rows, fabs(percent) >= 5     ? STYLE_RED
                         : fabs(percent) >= 0.5 ? STYLE_GREEN
                                                : STYLE_PLAIN);
    text_format(&rows->text, " %6.2f%%", percent);
    rows_set_style(rows, STYLE_PLAIN);
}

/* How much of the last line is used. Escape sequences take no room. */
static size_t current_column(struct text *text)
{
    const char *all = text_string(text), *at = memrchr(all, '\n', text->failed ? 0 : text->size);
    size_t columns = columns_of(at = at ? at + 1 : all);
    for (; (at = strchr(at, '\x1b')); at++)
        columns -= strcspn(at, "m") + 1;
    return columns;
}

pconv_error *rows_add_name(struct rows *rows, const char *name, enum style style,
                           const char *remark)
{
    size_t width = rows->terminal.columns;
    rows_set_style(rows, style);
    if (width) {
        size_t room = width - MIN(width, current_column(&rows->text));
        if (room < columns_of(remark) + MIN(FEWEST_COLUMNS, columns_of(name)))
            remark = "";
        struct waiting_name waiting = {rows->text.size,
                                       .columns = MAX(room - columns_of(remark), FEWEST_COLUMNS)};
        TRY(pool_intern(&rows->names, name, &waiting.whole));
        TRY(vec_push(&rows->waiting, waiting));
    } else {
        text_add(&rows->text, name);
    }
    rows_set_style(rows, STYLE_PLAIN);
    rows_set_style(rows, STYLE_DIM);
    text_add(&rows->text, remark);
    rows_set_style(rows, STYLE_PLAIN);
    text_add_char(&rows->text, '\n');
    return text_error(&rows->text);
}

static pconv_error *fit(struct rows *rows, struct waiting_name *waiting, const char *difference)
{
    AUTO_FREE struct text brief = {0}, shown = {0};
    const char *whole = pool_text(&rows->names, waiting->whole);
    size_t result_type = name_add_short(&brief, whole);
    text_string(&brief);
    TRY(text_error(&brief));
    name_add_fitted(&shown, *difference ? brief.data : whole + result_type, brief.data,
                    waiting->columns - columns_of(difference));
    text_add(&shown, difference);
    TRY(text_error(&shown));
    return pool_intern_bytes(&rows->names, shown.data, shown.size, &waiting->shown);
}

static size_t common_length(const char *a, const char *b)
{
    size_t length = 0;
    while (a[length] && a[length] == b[length])
        length++;
    return length;
}

/* Shows the name from the word in which it parts from the most similar of the others. */
static pconv_error *add_difference(struct rows *rows, struct waiting_name *waiting, size_t common)
{
    const char *whole = pool_text(&rows->names, waiting->whole);
    size_t room = MIN(LONGEST_DIFFERENCE, waiting->columns / 2), start = common;
    while (start && common - start < room / 2 &&
           (isalnum((unsigned char)whole[start - 1]) || whole[start - 1] == '_'))
        start--;
    while (start && (whole[start] & 0xc0) == 0x80)
        start--;
    AUTO_FREE struct text difference = {0};
    text_add(&difference, start ? " " ELLIPSIS : " ");
    size_t length = strnlen(whole + start, room - 3);
    while (length && (whole[start + length] & 0xc0) == 0x80)
        length--;
    text_add_bytes(&difference, whole + start, length);
    text_add(&difference, whole[start + length] ? ELLIPSIS : "");
    return fit(rows, waiting, text_string(&difference));
}

static pconv_error *add_number(struct rows *rows, struct waiting_name *waiting, size_t number)
{
    char difference[24];
    snprintf(difference, sizeof difference, " #%zu", number);
    return fit(rows, waiting, difference);
}

struct look {
    uint64_t key; /* how it is shown, then its whole name */
    struct waiting_name *name;
};

/* Changes the names of one group, which look alike but are not all the same. */
static pconv_error *tell_apart(struct rows *rows, const struct look *group, size_t count,
                               bool by_number)
{
    for (size_t i = 0, number = 0; i < count; i++) {
        const char *whole = pool_text(&rows->names, group[i].name->whole);
        size_t common = 0;
        for (size_t other = 0; other < count && !by_number; other++)
            if (group[other].key != group[i].key)
                common =
                    MAX(common,
                        common_length(whole, pool_text(&rows->names, group[other].name->whole)));
        number += !i || group[i].key != group[i - 1].key;
        TRY(by_number ? add_number(rows, group[i].name, number)
                      : add_difference(rows, group[i].name, common));
    }
    return NULL;
}

static pconv_error *separate_lookalikes(struct rows *rows, bool by_number)
{
    AUTO_FREE VEC(struct look) looks = {0};
    VEC_EACH (waiting, &rows->waiting)
        TRY(vec_push(&looks,
                     (struct look){(uint64_t)waiting->shown << 32 | waiting->whole, waiting}));
    TRY(vec_sort_by_key(&looks));
    for (size_t first = 0, end = 0; first < looks.count; first = end) {
        while (end < looks.count && looks.items[end].key >> 32 == looks.items[first].key >> 32)
            end++;
        if (looks.items[first].key != looks.items[end - 1].key)
            TRY(tell_apart(rows, looks.items + first, end - first, by_number));
    }
    return NULL;
}

pconv_error *rows_write(struct rows *rows)
{
    if (!rows->waiting.count)
        return sink_drain(rows->sink, &rows->text);
    TRY(text_error(&rows->text));
    VEC_EACH (waiting, &rows->waiting)
        TRY(fit(rows, waiting, ""));
    TRY(separate_lookalikes(rows, false));
    TRY(separate_lookalikes(rows, true)); /* for the few that still look alike */
    AUTO_FREE struct text joined = {0};
    size_t done = 0;
    VEC_EACH (waiting, &rows->waiting) {
        text_add_bytes(&joined, rows->text.data + done, waiting->at - done);
        text_add(&joined, pool_text(&rows->names, waiting->shown));
        done = waiting->at;
    }
    text_add_bytes(&joined, rows->text.data + done, rows->text.size - done);
    return sink_drain(rows->sink, &joined);
}
