/* jit-PID.dump: timed records of code being loaded and moved. The code itself is not read. */
#include "base/cursor.h"
#include "base/sort.h"
#include "base/table.h"
#include "base/window.h"
#include "symbols/jit/table.h"

#include <inttypes.h>

#define MAGIC 0x4A695444
#define HEADER_SIZE 40
#define PREFIX_SIZE 16
#define FLAG_TSC 1
/* V8 signs its padding so. */
#define V8_PADDING 0xDEADBEEF
#define SMALLEST_ENTRY 17
#define MOST_PADDING 7
#define LARGEST_FUNCTION (UINT64_C(1) << 28)
#define SAME_FILE "\xff"
#define LARGEST_DESCRIPTION ((size_t)64 << 20)
#define LARGEST_LOAD_HEAD ((size_t)64 << 10) /* holds the name; the code is not read */

enum record_type {
    RECORD_LOAD,
    RECORD_MOVE,
    RECORD_DEBUG_INFO,
    RECORD_CLOSE,
    RECORD_UNWINDING,
};

struct record {
    uint32_t type, size;
    uint64_t offset, time;
    struct cursor body; /* of a load, only the start */
};

/* Lines that wait for the load of their address. Threads' records may interleave. */
struct waiting_lines {
    uint64_t address;
    const struct jit_line *lines;
    uint32_t count;
};

struct known_index {
    uint64_t index;
    uint32_t code;
};

struct parser {
    struct jit_table *table;
    struct window window;
    TABLE(struct waiting_lines) waiting;
    const struct jit_unwinding *unwinding; /* for the next load */
    const char *last_file;
    TABLE(struct known_index) by_index; /* filled only once there is a move */
    size_t indexed;
};

static void parser_deinit(struct parser *parser)
{
    window_deinit(&parser->window);
    table_deinit(&parser->waiting);
    table_deinit(&parser->by_index);
}

static pconv_error *read_header(struct parser *parser)
{
    struct jit_header *header = &parser->table->header;
    const char *name = parser->window.name;
    if (parser->window.file_size < HEADER_SIZE)
        return error_new(PCONV_ERROR_INPUT,
                         "%s: the jitdump ends at byte %" PRIu64 ", in its header", name,
                         parser->window.file_size);
    const uint8_t *bytes;
    TRY(window_get(&parser->window, 0, HEADER_SIZE, &bytes));
    header->swap = load_u32(bytes, false) != MAGIC;
    struct cursor cursor = cursor_over(bytes, HEADER_SIZE, header->swap);
    if (cursor_u32(&cursor) != MAGIC)
        return error_new(PCONV_ERROR_INPUT,
                         "%s: not a jitdump: it does not start with JiTD in either byte order",
                         name);
    uint32_t version = cursor_u32(&cursor), size = cursor_u32(&cursor);
    if (version > 2 || size < HEADER_SIZE || size > parser->window.file_size)
        return error_new(PCONV_ERROR_INPUT,
                         "%s: cannot read a jitdump of version %" PRIu32
                         " with a header of %" PRIu32 " bytes",
                         name, version, size);
    header->machine = cursor_u32(&cursor);
    header->is_v8 = cursor_u32(&cursor) == V8_PADDING;
    header->pid = cursor_u32(&cursor);
    cursor_u64(&cursor); /* a time, on whichever clock the runtime liked */
    header->in_tsc = cursor_u64(&cursor) & FLAG_TSC;
    parser->table->consumed = size;
    return NULL;
}

static pconv_error *read_load(struct parser *parser, struct record *record)
{
    struct cursor *body = &record->body;
    size_t available = body->left;
    cursor_take(body, 16); /* pid, tid and vma */
    struct jit_code code = {
        .start = cursor_u64(body), .time = record->time, .unwinding = parser->unwinding};
    uint64_t size = cursor_u64(body);
    code.index = cursor_u64(body);
    const char *name = cursor_string(body);
    parser->unwinding = NULL;
    if (body->overrun || size > UINT32_MAX) {
        cursor_fail(body);
        return NULL;
    }
    code.size = (uint32_t)size;
    /* The code ends the record, as perf reads it. Some runtimes leave it out. */
    if (size <= record->size - PREFIX_SIZE - (available - body->left))
        code.bytes_at = record->offset + record->size - size;
    TRY_ALLOC(code.name = arena_copy(jit_table_arena(parser->table), name, strlen(name)));
    uint32_t at = table_find(&parser->waiting, &code.start, sizeof code.start);
    if (at != NO_ID) {
        /* For baseline code V8 gives places in the bytecode, which would be wrong lines. */
        bool is_v8_baseline =
            parser->table->header.is_v8 && strncmp(strchrnul(name, ':'), ":^", 2) == 0;
        code.lines = parser->waiting.items[at].lines;
        code.line_count = is_v8_baseline ? 0 : parser->waiting.items[at].count;
        parser->waiting.items[at].count = 0;
    }
    return jit_table_add(parser->table, &code);
}

/* Not every runtime numbers its code, so the address has to agree too. */
static pconv_error *find_moved(struct parser *parser, uint64_t index, uint64_t from, uint32_t *code)
{
    const struct jit_table *table = parser->table;
    for (; parser->indexed < table->codes.count; parser->indexed++) {
        const struct jit_code *loaded = &table->codes.items[parser->indexed];
        struct known_index known = {loaded->index ^ loaded->start * UINT64_C(0x9e3779b97f4a7c15)};
        uint32_t at;
        TRY(table_intern(&parser->by_index, &known, sizeof known.index, &at));
        parser->by_index.items[at].code = (uint32_t)parser->indexed;
    }
    uint64_t key = index ^ from * UINT64_C(0x9e3779b97f4a7c15);
    uint32_t at = table_find(&parser->by_index, &key, sizeof key);
    *code = at == NO_ID ? NO_ID : parser->by_index.items[at].code;
    return NULL;
}

static pconv_error *read_move(struct parser *parser, struct record *record)
{
    struct jit_table *table = parser->table;
    struct cursor *body = &record->body;
    cursor_take(body, 16); /* pid, tid and vma */
    uint64_t from = cursor_u64(body), to = cursor_u64(body);
    cursor_u64(body); /* the size, which may not change */
    uint32_t id;
    TRY(find_moved(parser, cursor_u64(body), from, &id));
    if (body->overrun || id == NO_ID) {
        cursor_fail(body);
        return NULL;
    }
    struct jit_code code = table->codes.items[id];
    struct timed_range vacated = {from, saturating_add(from, code.size), record->time,
                                  id | JIT_VACATED};
    TRY(range_history_add(&table->ranges, vacated));
    code.start = to;
    code.time = record->time;
    return jit_table_add(table, &code);
}

static struct jit_line take_line(const struct parser *parser, struct cursor *body, uint64_t code)
{
    uint64_t bias = parser->table->header.is_v8 ? JIT_LINE_BIAS : 0;
    struct jit_line line = {cursor_u64(body) - bias - code, ""};
    line.number = cursor_u32(body);
    line.number = line.number > INT32_MAX ? 0 : line.number;
    cursor_u32(body); /* a discriminator, or for V8 a column */
    return line;
}

static bool are_in_code(const struct jit_line *lines, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (lines[i].offset > LARGEST_FUNCTION)
            return false;
    return true;
}

/* As Node 18 writes: the first entry has the name, and the others refer to it. */
static bool take_lines_named_once(const struct parser *parser, struct cursor all, uint64_t code,
                                  struct jit_line *lines, size_t count)
{
    size_t later_size = (count - 1) * (SMALLEST_ENTRY + strlen(SAME_FILE));
    for (size_t padding = 0;
         padding <= MOST_PADDING && SMALLEST_ENTRY + later_size + padding <= all.left; padding++) {
        struct cursor body = all;
        struct cursor first = cursor_split(&body, all.left - later_size - padding);
        lines[0] = take_line(parser, &first, code);
        bool refers_back = true;
        for (size_t i = 1; refers_back && i < count; i++) {
            lines[i] = take_line(parser, &body, code);
            refers_back = same_text(cursor_string(&body), SAME_FILE);
        }
        if (refers_back && are_in_code(lines, count))
            return true;
    }
    return false;
}

/* As Node 20 writes: each entry has the name, so all are of one size. */
static bool take_lines_of_one_size(const struct parser *parser, struct cursor all, uint64_t code,
                                   struct jit_line *lines, size_t count)
{
    for (size_t size = all.left / count;
         size >= SMALLEST_ENTRY && all.left - size * count <= MOST_PADDING; size--) {
        struct cursor body = all;
        for (size_t i = 0; i < count; i++) {
            struct cursor entry = cursor_split(&body, size);
            lines[i] = take_line(parser, &entry, code);
        }
        if (are_in_code(lines, count))
            return true;
    }
    return false;
}

/*
 * For some scripts V8 writes as many bytes as the name has, but from the wrong place, zeros
 * included. The entries are then found by their sizes, and their file is the function's own.
 */
static bool recover_lines(const struct parser *parser, struct cursor all, uint64_t code,
                          struct jit_line *lines, size_t count)
{
    return take_lines_named_once(parser, all, code, lines, count) ||
           take_lines_of_one_size(parser, all, code, lines, count);
}

static pconv_error *read_debug_info(struct parser *parser, struct record *record)
{
    struct arena *arena = jit_table_arena(parser->table);
    struct cursor *body = &record->body;
    struct waiting_lines waiting = {cursor_u64(body)};
    uint64_t count = cursor_u64(body);
    if (count > body->left / SMALLEST_ENTRY) {
        cursor_fail(body);
        return NULL;
    }
    struct cursor entries = *body;
    struct jit_line *lines = arena_allocate(arena, count * sizeof *lines);
    TRY_ALLOC(lines);
    for (size_t i = 0; i < count; i++) {
        lines[i] = take_line(parser, body, waiting.address);
        const char *file = cursor_string(body);
        if (!same_text(file, SAME_FILE) && !same_text(file, parser->last_file))
            TRY_ALLOC(parser->last_file = arena_copy(arena, file, strlen(file)));
        lines[i].file = parser->last_file;
    }
    if (parser->table->header.is_v8 && count &&
        (body->left > MOST_PADDING || !are_in_code(lines, count)))
        body->overrun = !recover_lines(parser, entries, waiting.address, lines, count);
    if (body->overrun)
        return NULL;
    TRY(sort_by_key(lines, count, sizeof *lines));
    parser->table->has_lines_from_start |= count && lines->offset != JIT_LINE_BIAS;
    uint32_t at;
    TRY(table_intern(&parser->waiting, &waiting, sizeof waiting.address, &at));
    parser->waiting.items[at] = (struct waiting_lines){waiting.address, lines, (uint32_t)count};
    return NULL;
}

static pconv_error *read_unwinding(struct parser *parser, struct record *record)
{
    struct cursor *body = &record->body;
    uint64_t size = cursor_u64(body), header_size = cursor_u64(body);
    cursor_u64(body); /* how much of it is mapped */
    const uint8_t *data = cursor_take(body, size);
    parser->unwinding = NULL;
    if (body->overrun || header_size >= size)
        return NULL;
    size -= header_size;
    /* The specification puts the header first, and runtimes put it last. A CIE has the id 0. */
    if (size >= 8 && load_u32(data + 4, false) != 0)
        data += header_size;
    struct jit_unwinding *unwinding =
        arena_allocate(jit_table_arena(parser->table), sizeof *unwinding + size);
    TRY_ALLOC(parser->unwinding = unwinding);
    unwinding->size = (uint32_t)size;
    memcpy(unwinding->eh_frame, data, size);
    return NULL;
}

static pconv_error *read_record(struct parser *parser, struct record *record)
{
    static pconv_error *(*const readers[])(struct parser *, struct record *) = {
        [RECORD_LOAD] = read_load,
        [RECORD_MOVE] = read_move,
        [RECORD_DEBUG_INFO] = read_debug_info,
        [RECORD_UNWINDING] = read_unwinding,
    };
    if (record->type >= COUNT_OF(readers) || !readers[record->type])
        return NULL;
    size_t size = MIN(record->size - PREFIX_SIZE,
                      record->type == RECORD_LOAD ? LARGEST_LOAD_HEAD : LARGEST_DESCRIPTION);
    const uint8_t *bytes;
    TRY(window_get(&parser->window, record->offset + PREFIX_SIZE, size, &bytes));
    record->body = cursor_over(bytes, size, parser->table->header.swap);
    TRY(readers[record->type](parser, record));
    if (record->body.overrun)
        jit_table_note_fault(parser->table, record->offset);
    return NULL;
}

pconv_error *jitdump_parse(struct jit_table *table, const struct jit_file *file)
{
    SCOPED(parser_deinit)
    struct parser parser = {
        .table = table, .window = {file->fd, file->path, file->size}, .last_file = ""};
    if (!table->consumed)
        TRY(read_header(&parser));
    struct jit_faults settled = table->faults;
    uint64_t offset = table->consumed;
    while (file->size - offset >= PREFIX_SIZE) {
        const uint8_t *bytes;
        TRY(window_get(&parser.window, offset, PREFIX_SIZE, &bytes));
        bool swap = table->header.swap;
        struct record record = {load_u32(bytes, swap), load_u32(bytes + 4, swap), offset,
                                load_u64(bytes + 8, swap)};
        if (record.size < PREFIX_SIZE || record.size > file->size - offset)
            break;
        TRY(read_record(&parser, &record));
        offset += record.size;
        /* Lines and unwinding data whose load has not come yet are read again with it. */
        if (record.type == RECORD_LOAD || record.type == RECORD_MOVE) {
            table->consumed = offset;
            settled = table->faults;
        }
    }
    table->faults = settled;
    table->is_cut = offset < file->size;
    return NULL;
}
