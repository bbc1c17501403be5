/* /tmp/perf-PID.map: a line for each function, "START SIZE NAME". */
#include "base/scan.h"
#include "io/file.h"
#include "io/lines.h"
#include "io/recode.h"
#include "io/size_limits.h"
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
    TRY(check_memory_limit(file->path, "the perf map", size));
    TRY_ALLOC(text_room(&content, size));
    TRY(file_read_at(file->fd, file->path, table->consumed, content.data, size));
    content.size = size;
    bool was_recoded = false;
    TRY(text_recode(&content, &was_recoded));

    struct line_reader lines = line_reader_over(&content);
    size_t read_to = 0;
    for (struct line_span line; line_reader_take(&lines, &line);) {
        if (line.lacks_end) {
            table->is_cut = line.length;
            break;
        }
        read_to = lines.next;
        table->lines_read++;
        struct jit_code code = {0};
        if (parse_line(line.text, &code)) {
            TRY_ALLOC(code.name = arena_copy(jit_table_arena(table), code.name, strlen(code.name)));
            TRY(jit_table_add(table, &code));
        } else if (line.length && *line.text != '#') {
            jit_table_note_fault(table, table->lines_read);
        }
    }
    table->consumed = was_recoded ? 0 : table->consumed + read_to;
    return NULL;
}
