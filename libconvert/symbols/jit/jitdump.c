/* jit-PID.dump: timed records of code being loaded and moved. The code itself is not read. */
#include "base/cursor.h"
#include "base/table.h"
#include "io/file_window.h"
#include "symbols/jit/debug_info.h"

#include <inttypes.h>

#define MAGIC 0x4A695444
#define HEADER_SIZE 40
#define PREFIX_SIZE 16
#define FLAG_TSC 1
/* V8 writes this value in the header's padding, which identifies its dumps. */
#define V8_PADDING 0xDEADBEEF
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
    struct jit_lines table;
};

struct known_index {
    uint64_t index;
    uint32_t code;
};

struct parser {
    struct jit_table *table;
    struct window window;
    TABLE(struct waiting_lines, address) waiting;
    const struct jit_unwinding *unwinding; /* for the next load */
    const char *last_file;
    TABLE(struct known_index, index) by_index; /* filled only once there is a move */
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
    uint32_t at = table_find(&parser->waiting, &code.start);
    if (at != NO_ID) {
        jit_lines_attach(parser->table, parser->waiting.items[at].table, &code);
        parser->waiting.items[at].table.count = 0;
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
        TRY(table_intern(&parser->by_index, &known, &at));
        parser->by_index.items[at].code = (uint32_t)parser->indexed;
    }
    uint64_t key = index ^ from * UINT64_C(0x9e3779b97f4a7c15);
    uint32_t at = table_find(&parser->by_index, &key);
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

static pconv_error *read_debug_info(struct parser *parser, struct record *record)
{
    struct waiting_lines waiting = {cursor_u64(&record->body)};
    TRY(jit_lines_read(parser->table, &record->body, waiting.address, &parser->last_file,
                       &waiting.table));
    if (record->body.overrun)
        return NULL;
    uint32_t at;
    TRY(table_intern(&parser->waiting, &waiting, &at));
    parser->waiting.items[at] = waiting;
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
