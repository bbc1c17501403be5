#include "formats/firefox/document.h"

#include "model/profile.h"

#define WIDEST_ROW 12
#define DEEPEST_PROCESS 16

static const struct {
    const char *table, *key;
    unsigned decimals;
} known_columns[COLUMNS] = {
    [SAMPLE_STACK] = {"samples", "stack"},
    [SAMPLE_TIME] = {"samples", "time", FINE_DECIMALS},
    [SAMPLE_TIME_DELTA] = {"samples", "timeDeltas", FINE_DECIMALS},
    [SAMPLE_WEIGHT] = {"samples", "weight", FINE_DECIMALS},
    [SAMPLE_CPU_TIME] = {"samples", "threadCPUDelta"},
    [STACK_FRAME] = {"stackTable", "frame"},
    [STACK_PREFIX] = {"stackTable", "prefix"},
    [STACK_PREFIX_OFFSET] = {"stackTable", "prefixOffset"},
    [FRAME_FUNCTION] = {"frameTable", "func"},
    [FRAME_ADDRESS] = {"frameTable", "address"},
    [FRAME_LIBRARY] = {"frameTable", "lib"},
    [FRAME_LINE] = {"frameTable", "line"},
    [FRAME_INLINE_DEPTH] = {"frameTable", "inlineDepth"},
    [FRAME_CATEGORY] = {"frameTable", "category"},
    [FRAME_FLAGS] = {"frameTable", "flags"},
    [FRAME_TEXT] = {"frameTable", "location"},
    [FUNCTION_NAME] = {"funcTable", "name"},
    [FUNCTION_IS_JS] = {"funcTable", "isJS"},
    [FUNCTION_RESOURCE] = {"funcTable", "resource"},
    [FUNCTION_FILE] = {"funcTable", "fileName"},
    [FUNCTION_SOURCE] = {"funcTable", "source"},
    [FUNCTION_LINE] = {"funcTable", "lineNumber"},
    [FUNCTION_FLAGS] = {"funcTable", "flags"},
    [RESOURCE_LIBRARY] = {"resourceTable", "lib"},
    [SOURCE_FILE] = {"sources", "filename"},
};

struct loading {
    struct firefox_document *document;
    struct json_stream *json;
};

/* One of Gecko's tables. Its schema, which says what the cells of a row are, may come last. */
struct rows_in_waiting {
    column cells[WIDEST_ROW];
    enum column_name names[WIDEST_ROW];
    uint32_t named; /* a bit for each of those that the schema has set */
};

static void rows_in_waiting_deinit(struct rows_in_waiting *rows)
{
    for (size_t i = 0; i < WIDEST_ROW; i++)
        free(rows->cells[i].items);
}

static void tables_deinit(struct firefox_tables *tables)
{
    for (size_t i = 0; i < COLUMNS; i++)
        free(tables->columns[i].items);
    free(tables->strings.items);
    free(tables->libraries.items);
}

void firefox_document_deinit(struct firefox_document *document)
{
    VEC_EACH (process, &document->processes) {
        tables_deinit(&process->shared);
        free(process->categories.items);
    }
    VEC_EACH (thread, &document->threads)
        tables_deinit(&thread->tables);
    free(document->processes.items);
    free(document->threads.items);
    pool_deinit(&document->texts);
}

static pconv_error *take_text(struct loading *loading, const char **text)
{
    uint32_t id;
    TRY(pool_intern(&loading->document->texts, json_take_text(loading->json), &id));
    *text = pool_text(&loading->document->texts, id);
    return NULL;
}

static int64_t take_cell(struct json_stream *json, unsigned decimals)
{
    bool is_true = json_peek(json) == KIND_TRUE;
    int64_t number = json_take_fixed(json, decimals, NO_CELL);
    return is_true ? 1 : number;
}

/* COLUMNS if there is none. A NULL key stands for any. */
static enum column_name find_column(const char *table, const char *key)
{
    enum column_name name = 0;
    while (name < COLUMNS && (!same_text(table, known_columns[name].table) ||
                              (key && !same_text(key, known_columns[name].key))))
        name++;
    return name;
}

static pconv_error *load_rows(struct json_stream *json, struct rows_in_waiting *rows)
{
    JSON_EACH_ITEM (json) {
        size_t at = 0;
        JSON_EACH_ITEM (json) {
            int64_t cell = take_cell(json, FINE_DECIMALS);
            if (at < WIDEST_ROW)
                TRY(vec_push(&rows->cells[at], cell));
            at++;
        }
        for (; at < WIDEST_ROW; at++)
            TRY(vec_push(&rows->cells[at], NO_CELL));
    }
    return NULL;
}

static void load_schema(struct json_stream *json, const char *table, struct rows_in_waiting *rows)
{
    JSON_EACH_KEY (key, json) {
        enum column_name name = find_column(table, key);
        int64_t at = json_take_integer(json, -1);
        if (name < COLUMNS && at >= 0 && at < WIDEST_ROW) {
            rows->names[at] = name;
            rows->named |= 1U << at;
        }
    }
}

static void move_rows(struct rows_in_waiting *rows, struct firefox_tables *tables)
{
    for (size_t at = 0; at < WIDEST_ROW; at++) {
        if (!(rows->named >> at & 1))
            continue;
        column *named = &tables->columns[rows->names[at]], replaced = *named;
        *named = rows->cells[at];
        rows->cells[at] = replaced;
        VEC_EACH (cell, named)
            if (*cell != NO_CELL)
                *cell /= power_of_ten(FINE_DECIMALS - known_columns[rows->names[at]].decimals);
    }
}

static pconv_error *load_table(struct loading *loading, const char *table,
                               struct firefox_tables *tables, const char **weight_type)
{
    struct json_stream *json = loading->json;
    SCOPED(rows_in_waiting_deinit) struct rows_in_waiting rows = {0};
    JSON_EACH_KEY (key, json) {
        enum column_name name = find_column(table, key);
        if (name < COLUMNS) {
            JSON_EACH_ITEM (json)
                TRY(vec_push(&tables->columns[name],
                             take_cell(json, known_columns[name].decimals)));
        } else if (same_text(key, "schema")) {
            load_schema(json, table, &rows);
        } else if (same_text(key, "data")) {
            TRY(load_rows(json, &rows));
        } else if (same_text(key, "weightType") && weight_type) {
            TRY(take_text(loading, weight_type));
        } else {
            json_skip(json);
        }
    }
    move_rows(&rows, tables);
    return NULL;
}

static pconv_error *load_library(struct loading *loading, struct library *library)
{
    JSON_EACH_KEY (key, loading->json) {
        const char **text = same_text(key, "path")     ? &library->path
                            : same_text(key, "name")   ? &library->name
                            : same_text(key, "codeId") ? &library->code_id
                                                       : NULL;
        uint64_t *number = same_text(key, "start")    ? &library->start
                           : same_text(key, "end")    ? &library->end
                           : same_text(key, "offset") ? &library->offset
                                                      : NULL;
        if (text)
            TRY(take_text(loading, text));
        else if (number)
            *number = (uint64_t)json_take_integer(loading->json, 0);
        else
            json_skip(loading->json);
    }
    return NULL;
}

/* Skips the value of any other key. */
static pconv_error *load_tables_member(struct loading *loading, const char *key,
                                       struct firefox_tables *tables, const char **weight_type)
{
    enum column_name first = find_column(key, NULL);
    if (first < COLUMNS)
        return load_table(loading, known_columns[first].table, tables, weight_type);
    if (same_text(key, "stringArray") || same_text(key, "stringTable")) {
        JSON_EACH_ITEM (loading->json) {
            TRY(vec_push(&tables->strings, NULL));
            TRY(take_text(loading, vec_last(&tables->strings)));
        }
    } else if (same_text(key, "libs")) {
        JSON_EACH_ITEM (loading->json) {
            TRY(vec_push(&tables->libraries, (struct library){"", "", ""}));
            TRY(load_library(loading, vec_last(&tables->libraries)));
        }
    } else {
        json_skip(loading->json);
    }
    return NULL;
}

/* samply writes "12.1" for the second process that had the pid 12. */
static int32_t take_id(struct json_stream *json)
{
    const char *text = json_take_text(json);
    char *end;
    long id = strtol(text, &end, 10);
    return end > text && (!*end || *end == '.') && id >= 0 && id <= INT32_MAX ? (int32_t)id
                                                                              : UNKNOWN;
}

static pconv_error *load_thread(struct loading *loading, struct firefox_thread *thread)
{
    JSON_EACH_KEY (key, loading->json) {
        int32_t *id = same_text(key, "pid")   ? &thread->pid
                      : same_text(key, "tid") ? &thread->tid
                                              : NULL;
        if (id)
            *id = take_id(loading->json);
        else if (same_text(key, "name"))
            TRY(take_text(loading, &thread->name));
        else
            TRY(load_tables_member(loading, key, &thread->tables, &thread->weight_type));
    }
    thread->is_whole = json_is_sound(loading->json);
    return NULL;
}

/* Takes one member of an object. */
static pconv_error *take_text_of(struct loading *loading, const char *wanted, const char **text)
{
    JSON_EACH_KEY (key, loading->json) {
        if (same_text(key, wanted))
            TRY(take_text(loading, text));
        else
            json_skip(loading->json);
    }
    return NULL;
}

static pconv_error *load_own_meta(struct loading *loading, struct firefox_process *process)
{
    JSON_EACH_KEY (key, loading->json) {
        if (same_text(key, "event") || same_text(key, "unit"))
            TRY(take_text(loading, *key == 'e' ? &process->event : &process->unit));
        else if (same_text(key, "hasTimes"))
            process->has_times = take_cell(loading->json, 0) == 1;
        else
            json_skip(loading->json);
    }
    return NULL;
}

static pconv_error *load_meta(struct loading *loading, struct firefox_process *process)
{
    struct json_stream *json = loading->json;
    JSON_EACH_KEY (key, json) {
        int64_t *time = same_text(key, "startTime")  ? &process->start_time
                        : same_text(key, "interval") ? &process->interval
                                                     : NULL;
        int64_t *version = same_text(key, "version") ? &process->version
                           : same_text(key, "preprocessedProfileVersion")
                               ? &process->processed_version
                               : NULL;
        if (time || version) {
            *(time ? time : version) = json_take_fixed(json, time ? FINE_DECIMALS : 0, 0);
        } else if (same_text(key, "sampleUnits")) {
            TRY(take_text_of(loading, "threadCPUDelta", &process->cpu_time_unit));
        } else if (same_text(key, "categories")) {
            JSON_EACH_ITEM (json) {
                TRY(vec_push(&process->categories, ""));
                TRY(take_text_of(loading, "name", vec_last(&process->categories)));
            }
        } else if (same_text(key, "pconv")) {
            TRY(load_own_meta(loading, process));
        } else {
            json_skip(json);
        }
    }
    return NULL;
}

/* NOLINTNEXTLINE(misc-no-recursion): DEEPEST_PROCESS bounds it */
static pconv_error *load_process(struct loading *loading, unsigned depth)
{
    struct firefox_document *document = loading->document;
    struct json_stream *json = loading->json;
    size_t number = document->processes.count;
    TRY(vec_push(&document->processes,
                 (struct firefox_process){.is_shared_whole = true, .has_times = true}));
    JSON_EACH_KEY (key, json) {
        struct firefox_process *process = &document->processes.items[number];
        if (same_text(key, "meta")) {
            TRY(load_meta(loading, process));
        } else if (same_text(key, "threads")) {
            JSON_EACH_ITEM (json) {
                TRY(vec_push(&document->threads,
                             (struct firefox_thread){.pid = UNKNOWN, UNKNOWN, number}));
                TRY(load_thread(loading, vec_last(&document->threads)));
            }
        } else if (same_text(key, "processes") && depth < DEEPEST_PROCESS) {
            JSON_EACH_ITEM (json)
                TRY(load_process(loading, depth + 1));
        } else if (same_text(key, "shared")) {
            JSON_EACH_KEY (inner, json)
                TRY(load_tables_member(loading, inner, &process->shared, NULL));
            process->is_shared_whole = json_is_sound(json);
        } else if (same_text(key, "libs")) {
            TRY(load_tables_member(loading, key, &process->shared, NULL));
        } else {
            json_skip(json);
        }
    }
    return NULL;
}

pconv_error *firefox_document_load(struct firefox_document *document, struct json_stream *json)
{
    return load_process(&(struct loading){document, json}, 0);
}
