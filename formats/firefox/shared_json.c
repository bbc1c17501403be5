/* The shared tables as version 70 of the processed format has them. */
#include "formats/firefox/shared.h"

#define RESOURCE_LIBRARY 1

/* Appends a column with a cell for each `item` of a table. A NO_ID is written as `absent`. */
#define ADD_COLUMN(text, key, table, cell, absent)                \
    do {                                                          \
        text_add(text, "\"" key "\":[");                          \
        VEC_EACH (item, table)                                    \
            add_cell(text, item == (table)->items, cell, absent); \
        text_add(text, "],");                                     \
    } while (0)

static void add_cell(struct text *text, bool is_first, uint32_t cell, const char *absent)
{
    text_add_bytes(text, ",", !is_first);
    if (cell == NO_ID)
        text_add(text, absent);
    else
        text_add_unsigned(text, cell);
}

static void add_constant_column(struct text *text, const char *key, const char *cell, size_t rows)
{
    text_format(text, "\"%s\":[", key);
    for (size_t i = 0; i < rows; i++)
        add_cell(text, !i, NO_ID, cell);
    text_add(text, "],");
}

static void end_table(struct text *text, size_t rows)
{
    text_format(text, "\"length\":%zu},\n", rows);
}

static void add_libraries(const struct shared_tables *tables, struct text *text)
{
    text_add(text, "\"libs\":[");
    VEC_EACH (library, &tables->libraries) {
        const struct module *module = &tables->profile->modules.items[library->id];
        const char *path = profile_text(tables->profile, module->path);
        const char *const members[][2] = {
            {"name", file_name_of(path)},
            {"debugName", file_name_of(path)},
            {"path", path},
            {"debugPath", path},
            {"codeId", profile_text(tables->profile, module->build_id)}};
        text_add(text, library == tables->libraries.items ? "\n{" : ",\n{");
        for (size_t i = 0; i < COUNT_OF(members); i++) {
            text_format(text, "\"%s\":", members[i][0]);
            text_add_json(text, members[i][1]);
            text_add_char(text, ',');
        }
        text_add(text, "\"breakpadId\":\"\",\"arch\":\"\"}");
    }
    text_add(text, "],\n");
}

/* Each library is also a resource, with the same index. */
static pconv_error *add_resources(struct shared_tables *tables, struct text *text)
{
    text_add(text, "\"resourceTable\":{\"name\":[");
    VEC_EACH (library, &tables->libraries) {
        const char *path =
            profile_text(tables->profile, tables->profile->modules.items[library->id].path);
        uint32_t name;
        TRY(captions_intern(&tables->captions, file_name_of(path), &name));
        add_cell(text, library == tables->libraries.items, name, "");
    }
    text_add(text, "],");
    ADD_COLUMN(text, "type", &tables->libraries, RESOURCE_LIBRARY, "");
    add_constant_column(text, "host", "null", tables->libraries.count);
    end_table(text, tables->libraries.count);
    return NULL;
}

static void add_sources(const struct shared_tables *tables, struct text *text)
{
    static const char *const constants[][2] = {{"id", "null"},
                                               {"startLine", "1"},
                                               {"startColumn", "1"},
                                               {"sourceMapURL", "null"},
                                               {"content", "null"}};
    text_add(text, "\"sources\":{");
    ADD_COLUMN(text, "filename", &tables->files, item->id, "");
    for (size_t i = 0; i < COUNT_OF(constants); i++)
        add_constant_column(text, constants[i][0], constants[i][1], tables->files.count);
    end_table(text, tables->files.count);
    text_add(text, "\"sourceLocationTable\":{\"source\":[],\"line\":[],\"column\":[],");
    end_table(text, 0);
}

static void add_functions(const struct shared_tables *tables, struct text *text)
{
    size_t rows = tables->functions.count;
    text_add(text, "\"funcTable\":{\"isJS\":[");
    VEC_EACH (function, &tables->functions)
        add_cell(text, function == tables->functions.items, NO_ID,
                 function->is_script ? "true" : "false");
    text_add(text, "],");
    ADD_COLUMN(text, "name", &tables->functions, item->name, "");
    ADD_COLUMN(text, "resource", &tables->functions, item->library, "-1");
    ADD_COLUMN(text, "source", &tables->functions, item->file, "null");
    ADD_COLUMN(text, "lineNumber", &tables->functions, item->start_line ? item->start_line : NO_ID,
               "null");
    add_constant_column(text, "relevantForJS", "false", rows);
    add_constant_column(text, "columnNumber", "null", rows);
    add_constant_column(text, "originalLocation", "null", rows);
    end_table(text, rows);
}

/* The profiler marks a frame as inlined only if it lies in a symbol, so each function is also one.
 */
static void add_symbols(const struct shared_tables *tables, struct text *text)
{
    text_add(text, "\"nativeSymbols\":{");
    ADD_COLUMN(text, "name", &tables->functions, item->name, "");
    ADD_COLUMN(text, "libIndex", &tables->functions, item->library, "0");
    add_constant_column(text, "address", "0", tables->functions.count);
    add_constant_column(text, "functionSize", "null", tables->functions.count);
    end_table(text, tables->functions.count);
}

static void add_frames(const struct shared_tables *tables, struct text *text)
{
    const struct shared_function *functions = tables->functions.items;
    size_t rows = tables->frames.count;
    text_add(text, "\"frameTable\":{");
    ADD_COLUMN(text, "func", &tables->frames, item->function, "");
    ADD_COLUMN(text, "lib", &tables->frames, functions[item->function].library, "-1");
    ADD_COLUMN(text, "line", &tables->frames, item->line ? item->line : NO_ID, "null");
    ADD_COLUMN(text, "inlineDepth", &tables->frames, MIN(item->depth, UINT8_MAX), "");
    ADD_COLUMN(text, "nativeSymbol", &tables->frames,
               functions[item->holder].library == NO_ID ? NO_ID : item->holder, "null");
    ADD_COLUMN(text, "category", &tables->frames, item->category, "");
    add_constant_column(text, "subcategory", "0", rows);
    add_constant_column(text, "address", "-1", rows);
    add_constant_column(text, "innerWindowID", "0", rows);
    add_constant_column(text, "column", "null", rows);
    add_constant_column(text, "originalLocation", "null", rows);
    end_table(text, rows);
}

static pconv_error *write_stacks(const struct shared_tables *tables, struct text *text,
                                 pconv_sink *sink)
{
    for (int is_frame = 0; is_frame < 2; is_frame++) {
        text_add(text, is_frame ? "],\"frame\":[" : "\"stackTable\":{\"prefixOffset\":[");
        for (uint32_t row = 0; row < tables->stacks.count; row++) {
            struct shared_stack stack = tables->stacks.items[row];
            add_cell(text, !row,
                     is_frame                ? stack.frame
                     : stack.caller == NO_ID ? 0
                                             : row - stack.caller,
                     "");
            TRY(sink_drain_if_full(sink, text));
        }
    }
    text_add(text, "],");
    end_table(text, tables->stacks.count);
    return NULL;
}

pconv_error *shared_tables_write(struct shared_tables *tables, struct text *text, pconv_sink *sink)
{
    add_libraries(tables, text);
    text_add(text, "\"shared\":{\n");
    TRY(add_resources(tables, text));
    add_sources(tables, text);
    add_functions(tables, text);
    add_symbols(tables, text);
    add_frames(tables, text);
    TRY(write_stacks(tables, text, sink));
    text_add(text, "\"stringArray\":[");
    for (uint32_t id = 0; id < pool_count(&tables->captions.texts); id++) {
        text_add_bytes(text, ",", id > 0);
        text_add_json(text, pool_text(&tables->captions.texts, id));
        TRY(sink_drain_if_full(sink, text));
    }
    text_add(text, "]},\n");
    return NULL;
}
