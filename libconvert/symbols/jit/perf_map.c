/* /tmp/perf-PID.map: a line for each function, "START SIZE NAME". */
#include "base/ceilings.h"
#include "base/file.h"
#include "base/scan.h"
#include "symbols/jit/table.h"

static bool parse_line(char *line, struct jit_code *code)
{
    uint64_t size;
    line = scan_blanks(line);
    if (!scan_hex(&line, &code->start) || !is_blank(*line))
        return false;
    line = scan_blanks(line);
    if (!scan_hex(&line, &size) || !is_blank(*line) || size > UINT32_MAX)
        return false;
    code->size = (uint32_t)size;
    code->name = line = scan_blanks(line);
    for (char *end = line + strlen(line); end > line && is_blank(end[-1]);)
        *--end = '\0';
    return *line && strlen(line) <= LONGEST_NAME;
}

/*
 * A last line without its line end may be one that is still being written, or that an editor
 * saved so. Only a whole name is safe to show, and nothing shows that this one is whole.
 */
pconv_error *perf_map_parse(struct jit_table *table, const struct jit_file *file)
{
    AUTO_FREE struct text content = {0};
    size_t size = file->size - table->consumed;
    TRY(ceiling_on_memory(file->path, "the perf map", size));
    TRY_ALLOC(text_room(&content, size));
    TRY(file_read_at(file->fd, file->path, table->consumed, content.data, size));
    content.size = size;
    struct line_scanner scanner;
    TRY(line_scanner_init(&scanner, &content));
    bool was_recoded = content.size != size;

    const char *read_to = content.data;
    for (char *line; (line = line_scanner_next(&scanner));) {
        if (!scanner.was_whole) {
            table->is_cut = *scan_blanks(line);
            break;
        }
        read_to = scanner.next;
        table->lines_read++;
        struct jit_code code = {0};
        if (parse_line(line, &code)) {
            TRY_ALLOC(code.name = arena_copy(jit_table_arena(table), code.name, strlen(code.name)));
            TRY(jit_table_add(table, &code));
        } else if (*scan_blanks(line) && *line != '#') {
            jit_table_note_fault(table, table->lines_read);
        }
    }
    table->consumed = was_recoded ? 0 : table->consumed + (uint64_t)(read_to - content.data);
    return NULL;
}
