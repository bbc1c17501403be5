#include "symbols/jit/debug_info.h"

#include "base/sort.h"
#include "symbols/jit/java.h"

#define SMALLEST_ENTRY 17
#define MOST_PADDING 7
#define LARGEST_FUNCTION (UINT64_C(1) << 28)
#define SAME_FILE "\xff"

static struct jit_line take_line(struct cursor *body, uint64_t base)
{
    struct jit_line line = {cursor_u64(body) - base, ""};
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
static bool take_lines_named_once(struct cursor all, uint64_t base, struct jit_line *lines,
                                  size_t count)
{
    size_t later_size = (count - 1) * (SMALLEST_ENTRY + strlen(SAME_FILE));
    for (size_t padding = 0;
         padding <= MOST_PADDING && SMALLEST_ENTRY + later_size + padding <= all.left; padding++) {
        struct cursor body = all;
        struct cursor first = cursor_split(&body, all.left - later_size - padding);
        lines[0] = take_line(&first, base);
        bool refers_back = true;
        for (size_t i = 1; refers_back && i < count; i++) {
            lines[i] = take_line(&body, base);
            refers_back = same_text(cursor_string(&body), SAME_FILE);
        }
        if (refers_back && are_in_code(lines, count))
            return true;
    }
    return false;
}

/* As Node 20 writes: each entry has the name, so all are of one size. */
static bool take_lines_of_one_size(struct cursor all, uint64_t base, struct jit_line *lines,
                                   size_t count)
{
    for (size_t size = all.left / count;
         size >= SMALLEST_ENTRY && all.left - size * count <= MOST_PADDING; size--) {
        struct cursor body = all;
        for (size_t i = 0; i < count; i++) {
            struct cursor entry = cursor_split(&body, size);
            lines[i] = take_line(&entry, base);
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
static bool recover_lines(struct cursor all, uint64_t base, struct jit_line *lines, size_t count)
{
    return take_lines_named_once(all, base, lines, count) ||
           take_lines_of_one_size(all, base, lines, count);
}

pconv_error *jit_lines_read(struct jit_table *dump, struct cursor *body, uint64_t address,
                            const char **last_file, struct jit_lines *table)
{
    struct arena *arena = jit_table_arena(dump);
    uint64_t base = address + (dump->header.is_v8 ? JIT_LINE_BIAS : 0), count = cursor_u64(body);
    if (count > body->left / SMALLEST_ENTRY) {
        cursor_fail(body);
        return NULL;
    }
    struct cursor entries = *body;
    struct jit_line *lines = arena_allocate(arena, (count + 1) * sizeof *lines);
    TRY_ALLOC(lines);
    for (size_t i = 0; i < count; i++) {
        lines[i] = take_line(body, base);
        const char *file = cursor_string(body);
        if (!same_text(file, SAME_FILE) && !same_text(file, *last_file))
            TRY_ALLOC(*last_file = arena_copy(arena, file, strlen(file)));
        lines[i].file = *last_file;
    }
    if (dump->header.is_v8 && count && (body->left > MOST_PADDING || !are_in_code(lines, count)))
        body->overrun = !recover_lines(entries, base, lines, count);
    if (body->overrun)
        return NULL;
    *table = (struct jit_lines){lines, (uint32_t)count};
    for (size_t i = 0; i < count && (int64_t)lines[i].offset < 0; i++) {
        table->starts_early = true;
        lines[i].offset = 0;
    }
    TRY(sort_by_key(lines, count, sizeof *lines));
    dump->has_lines_from_start |= count && lines->offset != JIT_LINE_BIAS;
    return NULL;
}

/* HotSpot gives the address at which each line's code ends. What follows the last has no line. */
static void turn_ends_into_starts(struct jit_lines *table)
{
    struct jit_line *lines = table->lines;
    lines[table->count] = (struct jit_line){.file = lines[table->count - 1].file};
    for (uint32_t i = table->count++; i > 0; i--)
        lines[i].offset = lines[i - 1].offset;
    lines->offset = 0;
}

/* Erlang loads a function's prologue as code of its own, and starts the function's table there. */
static void share_with_prologue(struct jit_table *dump, struct jit_lines table,
                                const struct jit_code *code)
{
    struct jit_code *before = dump->codes.count ? vec_last(&dump->codes) : NULL;
    if (!before || before->line_count || before->start + before->size != code->start ||
        !starts_with(before->name, code->name))
        return;
    before->lines = table.lines;
    before->line_count = 1;
}

void jit_lines_attach(struct jit_table *dump, struct jit_lines table, struct jit_code *code)
{
    /* For baseline code V8 gives places in the bytecode, which would be wrong lines. */
    if (!table.count || (dump->header.is_v8 && starts_with(strchrnul(code->name, ':'), ":^")))
        return;
    if (java_is_descriptor(code->name)) {
        turn_ends_into_starts(&table);
        dump->has_lines_from_start = true;
    }
    if (table.starts_early)
        share_with_prologue(dump, table, code);
    code->lines = table.lines;
    code->line_count = table.count;
}
