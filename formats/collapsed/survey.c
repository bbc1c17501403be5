/*
 * Decides whether a text is collapsed stacks. Logs, tables and lists of counters also end their
 * lines in numbers, so it looks for lines with several frames, or for names of functions.
 */
#include "formats/collapsed/survey.h"

#include "base/scan.h"
#include "model/profile.h"

#include <ctype.h>

/* A thread's name can be any words, and stands alone where a sample has no frames. */
#define LONGEST_THREAD_NAME 15
#define LINES_OF_A_TITLE 3

bool collapsed_take_number(struct line_span *line, struct decimal *number)
{
    size_t start = line->length;
    while (start && !is_blank(line->text[start - 1]))
        start--;
    if (!start || !decimal_parse(line->text + start, line->length - start, LARGEST_SCALE, number))
        return false;
    while (start && is_blank(line->text[start - 1]))
        start--;
    line->length = start;
    return true;
}

static bool holds(const struct line_span *line, char character)
{
    return memchr(line->text, character, line->length);
}

/* JavaScript's private methods start the same way. */
bool collapsed_is_comment(const struct line_span *line)
{
    return line->length && *line->text == '#' &&
           (line->length < 2 || !isalpha((unsigned char)line->text[1]) || !holds(line, ';'));
}

static bool has_time_of_day(const char *text, size_t length)
{
    static const char shape[] = "00:00:00";
    for (size_t at = 0; at + strlen(shape) <= length; at++) {
        size_t same = 0;
        while (shape[same] &&
               (isdigit((unsigned char)text[at + same]) ? '0' : text[at + same]) == shape[same])
            same++;
        if (!shape[same])
            return true;
    }
    return false;
}

bool collapsed_is_message(const struct line_span *stack)
{
    if (!stack->length || holds(stack, ';'))
        return false;
    const char *last = stack->text + stack->length - 1;
    return *last == ':' || (*last == '=' && stack->length > 1 && last[-1] == ' ') ||
           has_time_of_day(stack->text, stack->length);
}

/* Whether a line has several frames. Semicolons in prose, logs and tables do not count. */
static bool has_callers(const struct line_span *stack)
{
    const char *end = stack->text + stack->length, *first = memchr(stack->text, ';', stack->length);
    if (!first || has_time_of_day(stack->text, (size_t)(first - stack->text)))
        return false;
    const char *leaf = (const char *)memrchr(stack->text, ';', stack->length) + 1;
    const char *at = leaf + bytes_span(leaf, (size_t)(end - leaf), "0123456789.,:/- ");
    const size_t shortest_address = 6;
    bool is_number = at == end && leaf < end && isdigit((unsigned char)*leaf) &&
                     (size_t)(end - leaf) < shortest_address;
    return !is_number && (first + 1 == end || !is_blank(first[1]) ||
                          (leaf - 1 != first && leaf < end && !is_blank(*leaf)));
}

/* A function by itself: one word, or a signature. */
static bool is_name(const struct line_span *stack)
{
    if (!stack->length || holds(stack, '\t') || holds(stack, ';') ||
        memmem(stack->text, stack->length, "=\"", 2) || collapsed_is_message(stack))
        return false;
    char first = *stack->text, last = stack->text[stack->length - 1];
    bool is_address = stack->length > 2 && memcmp(stack->text, "0x", 2) == 0;
    /* Austin writes FILE:FUNCTION:LINE. */
    if (isdigit((unsigned char)last) && (memmem(stack->text, stack->length, ".py:", 4) ||
                                         memmem(stack->text, stack->length, ">:", 2)))
        return true;
    if ((isdigit((unsigned char)first) && !is_address) || is_one_of(first, " /\"") ||
        is_one_of(last, ",|"))
        return false;
    return !holds(stack, ' ') || is_one_of(last, ")]>") ||
           memmem(stack->text, stack->length, "::", 2);
}

static size_t count_semicolons(const struct line_span *line)
{
    size_t count = 0;
    for (size_t i = 0; i < line->length; i++)
        count += line->text[i] == ';';
    return count;
}

/* Words that end in a number, such as a year, with an empty line under them and nowhere else. */
static uint64_t find_spaced_title_end(const uint8_t *head, size_t size)
{
    struct head_lines lines = head_lines_of(head, size);
    struct line_span title, gap, next;
    struct decimal number;
    if (!head_lines_next(&lines, &title) || !head_lines_next(&lines, &gap) || gap.length ||
        !collapsed_take_number(&title, &number) || holds(&title, ';') || !holds(&title, ' '))
        return 0;
    while (head_lines_next(&lines, &next) && !next.length)
        continue;
    bool is_spaced_out = head_lines_next(&lines, &next) && !next.length &&
                         head_lines_next(&lines, &next) && next.length;
    return is_spaced_out ? 0 : (uint64_t)(gap.text - (const char *)head);
}

struct tally {
    size_t stacks, unread; /* lines with a number, and lines without */
    size_t with_callers, names, zeros, with_two_numbers;
    bool repeats;         /* taken for two columns, two lines in a row have one stack */
    size_t heading_width; /* the semicolons of a first line that has no number */
    size_t as_wide_as_heading;
    struct line_span previous;
};

static void tally_line(struct tally *tally, struct line_span line)
{
    struct decimal number;
    if (holds(&line, '\0') || !collapsed_take_number(&line, &number) ||
        collapsed_is_message(&line)) {
        if (!tally->stacks)
            tally->heading_width = count_semicolons(&line);
        tally->unread++;
        return;
    }
    tally->stacks++;
    tally->zeros += !number.digits;
    tally->as_wide_as_heading +=
        tally->heading_width && count_semicolons(&line) == tally->heading_width;
    bool is_tabbed = line.text[line.length] == '\t';
    struct line_span stack = line;
    bool has_two_numbers = collapsed_take_number(&stack, &number) && stack.length;
    tally->with_two_numbers += has_two_numbers;
    tally->with_callers += has_callers(&stack);
    tally->names += !is_tabbed && is_name(&stack);
    tally->repeats |= tally->previous.text && stack.length == tally->previous.length &&
                      !memcmp(stack.text, tally->previous.text, stack.length);
    tally->previous = stack;
}

static bool is_collapsed(const struct tally *tally)
{
    /*
     * With one frame on each line, rule out counters, which have zeros, and tables, which have
     * headings.
     */
    if (!tally->with_callers)
        return tally->names && !tally->unread && !tally->zeros &&
               tally->names >= tally->stacks - tally->stacks / 4;
    bool is_table = tally->stacks > 2 && tally->as_wide_as_heading == tally->stacks;
    size_t fitting = tally->with_callers + tally->names,
           other = tally->unread + tally->stacks - fitting;
    /* A damaged profile is still claimed, so that the reader says what is wrong with it. */
    return !is_table && other <= LINES_OF_A_TITLE * tally->with_callers + tally->names;
}

/* A first line of words that ends in a number, unless it is the root of a stack too. */
static uint64_t find_close_title_end(const uint8_t *head, size_t size)
{
    struct head_lines lines = head_lines_of(head, size);
    struct line_span title, line;
    struct decimal number;
    if (!head_lines_next(&lines, &title) || !collapsed_take_number(&title, &number) ||
        title.length <= LONGEST_THREAD_NAME || !holds(&title, ' '))
        return 0;
    for (size_t i = 0; i < title.length; i++)
        if (!isalpha((unsigned char)title.text[i]) && !is_one_of(title.text[i], " ,'-"))
            return 0;
    uint64_t end = (uint64_t)(lines.at - (const char *)head);
    bool has_more = false;
    while (head_lines_next(&lines, &line)) {
        if (memmem(line.text, line.length, title.text, title.length) ||
            (collapsed_take_number(&line, &number) && !holds(&line, ';') && !is_name(&line)))
            return 0;
        has_more |= holds(&line, ';');
    }
    return has_more ? end : 0;
}

struct collapsed_survey collapsed_survey(const uint8_t *head, size_t size)
{
    uint64_t title_end = find_spaced_title_end(head, size);
    if (!title_end)
        title_end = find_close_title_end(head, size);
    struct head_lines lines = head_lines_of(head, size);
    lines.at += title_end;
    struct tally tally = {0};
    for (struct line_span line; head_lines_next(&lines, &line);)
        if (line.length && !collapsed_is_comment(&line))
            tally_line(&tally, line);
    struct line_span rest = {(char *)lines.at, (size_t)(lines.end - lines.at)};
    bool is_one_long_line = !tally.stacks && !tally.unread && !holds(&rest, '\0') &&
                            !is_one_of(rest.length ? *rest.text : '\0', "{!/") &&
                            has_callers(&rest);
    return (struct collapsed_survey){
        is_one_long_line || is_collapsed(&tally), tally.with_callers > 0,
        tally.stacks > 1 && tally.with_two_numbers == tally.stacks && !tally.repeats, title_end};
}
