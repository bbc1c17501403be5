#include "record/python/lines.h"

#include "record/python/walk.h"

/* Pairs of steps, in bytes and in lines, from the start of one line to the start of the next. */
static int64_t line_in_3_9(struct cursor table, int64_t line, int64_t instruction)
{
    bool is_whole = table.left < LONGEST_LINE_TABLE;
    while (table.left) {
        if ((instruction -= cursor_u8(&table)) < 0)
            return line;
        line += (int8_t)cursor_u8(&table);
    }
    return is_whole ? line : 0;
}

/* Pairs of a range's size and its step in lines. */
static int64_t line_in_3_10(struct cursor table, int64_t line, int64_t instruction)
{
    const int no_line = -128;
    while (table.left) {
        instruction -= cursor_u8(&table);
        int step = (int8_t)cursor_u8(&table); // NOLINT(bugprone-signed-char-misuse,cert-str34-c)
        line += step == no_line ? 0 : step;
        if (instruction < 0)
            return step == no_line ? 0 : line;
    }
    return 0;
}

/* Six bits in each byte, the lowest first. The lowest bit of all is the sign. */
static int64_t take_step(struct cursor *table)
{
    uint32_t number = 0;
    for (unsigned shift = 0, byte = 0x40; (byte & 0x40) && shift < 32; shift += 6)
        number |= ((byte = cursor_u8(table)) & 0x3f) << shift;
    return number & 1 ? -(int64_t)(number >> 1) : number >> 1;
}

/* An entry starts with the only byte whose top bit is set. That has its kind and its length. */
static int64_t line_in_3_11(struct cursor table, int64_t line, int64_t instruction)
{
    enum {
        SAME_LINE = 10,
        WITHOUT_COLUMNS = 13,
        LONG = 14,
        NO_LINE = 15
    };
    while (table.left) {
        unsigned head = cursor_u8(&table), kind = head >> 3 & 0xf;
        if (!(head & 0x80))
            continue;
        if (kind == WITHOUT_COLUMNS || kind == LONG)
            line += take_step(&table);
        else if (kind > SAME_LINE && kind < WITHOUT_COLUMNS)
            line += kind - SAME_LINE;
        if ((instruction -= 2 * (int64_t)((head & 7) + 1)) < 0)
            return kind == NO_LINE || table.overrun ? 0 : line;
    }
    return 0;
}

uint32_t python_line_of(unsigned minor, struct cursor table, int32_t first_line,
                        int32_t instruction)
{
    int64_t line = instruction < 0 ? first_line
                   : minor == 9    ? line_in_3_9(table, first_line, instruction)
                   : minor == 10   ? line_in_3_10(table, first_line, instruction)
                                   : line_in_3_11(table, first_line, instruction);
    return line > 0 && line <= INT32_MAX ? (uint32_t)line : 0;
}
