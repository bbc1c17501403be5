/*
 * Any field of a heading may be missing, and the comm at its start may hold any words. So the line
 * is split into words, and parsed outwards from an anchor: the time, the event, or an address.
 */
#include "formats/perf_script/heading.h"

#include "base/scan.h"

#include <ctype.h>

/* A comm has 15 bytes, and so at most 8 words. */
#define MOST_WORDS 20
/* perf pads these fields, which is all that tells a period from a pid, and an address from either.
 */
#define PERIOD_WIDTH 10
#define ADDRESS_WIDTH 16

struct word {
    const char *text;
    size_t length;
    size_t width; /* with the blanks before it, less the one that separates */
};

static bool next_word(const char **at, const char *end, bool is_first, struct word *word)
{
    const char *start = *at;
    while (*at < end && is_blank(**at))
        ++*at;
    word->text = *at;
    while (*at < end && !is_blank(**at))
        ++*at;
    word->length = (size_t)(*at - word->text);
    word->width = (size_t)(*at - start) - !is_first;
    return word->length;
}

static size_t count_digits(const char *text, size_t length)
{
    size_t count = 0;
    while (count < length && isdigit((unsigned char)text[count]))
        count++;
    return count;
}

/* Digits and letters come in no order that a processor could predict, so a table tells them. */
static size_t count_hex_digits(const char *text, size_t length)
{
    static const bool is_digit[256] = {['0' ... '9'] = true, ['a' ... 'f'] = true};
    size_t count = 0;
    while (count < length && is_digit[(uint8_t)text[count]])
        count++;
    return count;
}

static bool is_hex(const struct word *word)
{
    return word->length <= 16 && count_hex_digits(word->text, word->length) == word->length;
}

/* Whether 16 bytes are spaces and hex digits, and end a number. Most lines start so. */
static bool is_padded_address(const char *field)
{
    uint8_t bytes __attribute__((vector_size(16)));
    memcpy(&bytes, field, sizeof bytes);
    __auto_type fits = (bytes == ' ') | (bytes - '0' < 10) | (bytes - 'a' < 6);
    uint64_t halves[2];
    memcpy(halves, &fits, sizeof halves);
    return (halves[0] & halves[1]) == UINT64_MAX && field[15] != ' ' && field[16] == ' ';
}

bool starts_with_address(const char *text, size_t length)
{
    if (length > strlen("\t0123456789abcdef") && *text == '\t' && is_padded_address(text + 1))
        return true;
    const char *end = text + length;
    while (text < end && is_blank(*text))
        text++;
    size_t digits = count_hex_digits(text, (size_t)(end - text));
    return digits && digits <= 16 && (text + digits == end || is_blank(text[digits]));
}

static bool read_integer(const char *text, size_t length, int64_t *number)
{
    size_t sign = length > 1 && *text == '-';
    if (!length || length > 18 || count_digits(text + sign, length - sign) != length - sign)
        return false;
    *number = 0;
    for (size_t i = sign; i < length; i++)
        *number = *number * 10 + (text[i] - '0');
    *number = sign ? -*number : *number;
    return true;
}

static bool read_time(const struct word *word, uint64_t *time)
{
    size_t whole = count_digits(word->text, word->length), decimals = word->length - whole - 2;
    int64_t seconds, fraction;
    if (word->length < whole + 3 || whole > 10 || word->text[whole] != '.' ||
        word->text[word->length - 1] != ':' || decimals > 9 ||
        !read_integer(word->text, whole, &seconds) ||
        !read_integer(word->text + whole + 1, decimals, &fraction))
        return false;
    *time = (uint64_t)seconds * 1000000000 +
            (uint64_t)(fraction * power_of_ten(9 - (unsigned)decimals));
    return true;
}

static bool is_event(const struct word *word)
{
    return word->length > 1 && word->text[word->length - 1] == ':' &&
           isalpha((unsigned char)*word->text);
}

static bool read_ids(const struct word *word, struct occasion *occasion)
{
    const char *slash = memchr(word->text, '/', word->length), *end = word->text + word->length;
    int64_t pid = UNKNOWN, tid;
    if ((slash && !read_integer(word->text, (size_t)(slash - word->text), &pid)) ||
        !read_integer(slash ? slash + 1 : word->text,
                      (size_t)(end - (slash ? slash + 1 : word->text)), &tid) ||
        MAX(pid, tid) > INT32_MAX || MIN(pid, tid) < -1)
        return false;
    occasion->pid = (int32_t)pid;
    occasion->tid = (int32_t)tid;
    return true;
}

/* The letters of -F misc. A word is not terminated. */
static bool is_misc(const struct word *word)
{
    return word->length <= 3 && bytes_span(word->text, word->length, "KUHGgMESp") == word->length;
}

static bool is_padded_like_misc(const struct word *word, const char *end)
{
    const size_t width = 6;
    return (size_t)(end - word->text) > width &&
           !memcmp(word->text + word->length, "      ", width - word->length);
}

/* In a shape, 0 stands for any digit. */
static bool starts_like(const struct word *word, const char *shape)
{
    size_t at = 0;
    while (
        shape[at] && at < word->length &&
        (shape[at] == '0' ? isdigit((unsigned char)word->text[at]) : word->text[at] == shape[at]))
        at++;
    return !shape[at];
}

/* The two words of -F tod. */
static bool is_time_of_day(const struct word *words)
{
    return words[0].length == strlen("0000-00-00") && starts_like(&words[0], "0000-00-00") &&
           starts_like(&words[1], "00:00:00.000000");
}

/* From the back, since only the comm can hold anything. */
static void read_task(const struct word *words, size_t count, const char *end,
                      struct heading *heading)
{
    heading->is_certain = count >= 2 && is_time_of_day(&words[count - 2]);
    count -= heading->is_certain ? 2 : 0;
    const struct word *last = count ? &words[count - 1] : NULL;
    int64_t cpu;
    if (count && is_misc(last) &&
        (is_padded_like_misc(last, end) ||
         (count > 1 && (last[-1].text[last[-1].length - 1] == ']' ||
                        read_ids(&last[-1], &(struct occasion){0})))))
        last = --count ? &words[count - 1] : NULL;
    if (count && last->length >= 5 && *last->text == '[' && last->text[last->length - 1] == ']' &&
        read_integer(last->text + 1, last->length - 2, &cpu) && cpu <= INT32_MAX) {
        heading->occasion.cpu = (int32_t)cpu;
        count--;
    }
    count -= count && read_ids(&words[count - 1], &heading->occasion);
    if (count)
        heading->comm = (struct span){
            words->text, (size_t)(words[count - 1].text + words[count - 1].length - words->text)};
}

/* After a tracepoint's own text, or a data address, the sample's address is the last that fills its
 * column. */
static struct span find_frame(const char *at, const char *end, bool may_lack_padding)
{
    const char *found = NULL;
    struct word word;
    for (bool is_first = true; next_word(&at, end, false, &word); is_first = false)
        if (is_hex(&word) &&
            (word.width >= ADDRESS_WIDTH || (is_first && may_lack_padding && end[-1] == ')')))
            found = word.text;
    return (struct span){found, found ? (size_t)(end - found) : 0};
}

/* What may follow the time. */
static void read_rest(const char *at, const char *end, struct heading *heading)
{
    const char *rest = at;
    struct word word;
    next_word(&at, end, false, &word);
    if (word.width < ADDRESS_WIDTH && read_integer(word.text, word.length, &heading->period)) {
        rest = at;
        next_word(&at, end, false, &word);
    }
    heading->is_other_record = word.length > 12 && memcmp(word.text, "PERF_RECORD_", 12) == 0;
    if (is_event(&word)) {
        heading->event = (struct span){word.text, word.length - 1};
        rest = at;
    }
    heading->frame = find_frame(rest, end, true);
}

/* perf prints 6 or 9 decimals. A shorter time may be part of a comm, if a longer one follows. */
static bool precedes_true_time(const struct word *word, const char *start, const char *end)
{
    const char *at = word->text + word->length;
    uint64_t time;
    if (LIKELY(word->length >= strlen("0.000000:")) || at - start > LONGEST_COMM)
        return false;
    for (struct word next; next_word(&at, end, false, &next);)
        if (next.length > word->length && read_time(&next, &time))
            return true;
    return false;
}

/* Whether an id follows within a comm's reach, as after the first word of "tmux: server". */
static bool precedes_id(const struct word *word, const char *start, const char *end)
{
    const char *at = word->text + word->length;
    for (struct word next; at - start <= LONGEST_COMM && next_word(&at, end, false, &next);)
        if (next.width < ADDRESS_WIDTH && read_ids(&next, &(struct occasion){0}))
            return true;
    return false;
}

/* A comm such as "dd" is padded as an address is, but then the true address follows. */
static bool is_address(const struct word *word, bool is_first, const char *end)
{
    return word->width >= ADDRESS_WIDTH && is_hex(word) &&
           !(is_first && word->length < 8 && isalpha((unsigned char)*word->text) &&
             find_frame(word->text + word->length, end, false).length);
}

bool heading_parse(const struct line_span *line, struct heading *heading)
{
    *heading = (struct heading){{NO_TIME, UNKNOWN, UNKNOWN, UNKNOWN}, .period = -1};
    const char *at = line->text, *end = at + line->length;
    struct word words[MOST_WORDS];
    size_t count = 0, anchor = SIZE_MAX; /* the first word that is an event or an address */
    for (; count < MOST_WORDS && next_word(&at, end, !count, &words[count]); count++) {
        const struct word *word = &words[count];
        if (read_time(word, &heading->occasion.time) &&
            !precedes_true_time(word, words->text, end)) {
            read_task(words, count, end, heading);
            read_rest(at, end, heading);
            return heading->is_certain = true;
        }
        if (anchor == SIZE_MAX && ((is_event(word) && !precedes_id(word, words->text, end)) ||
                                   is_address(word, !count, end)))
            anchor = count;
    }
    size_t fields = MIN(anchor, count);
    if (fields && words[fields - 1].width >= PERIOD_WIDTH &&
        read_integer(words[fields - 1].text, words[fields - 1].length, &heading->period))
        fields--;
    read_task(words, fields, end, heading);
    if (anchor != SIZE_MAX && is_event(&words[anchor])) {
        heading->event = (struct span){words[anchor].text, words[anchor].length - 1};
        heading->frame = find_frame(words[anchor].text + words[anchor].length, end, true);
        heading->is_certain |= heading->occasion.tid != UNKNOWN || heading->period >= 0;
    } else if (anchor != SIZE_MAX) {
        /* A data address or a weight may come first. */
        heading->frame = find_frame(words[anchor].text + words[anchor].length, end, false);
        if (!heading->frame.length)
            heading->frame = (struct span){words[anchor].text, (size_t)(end - words[anchor].text)};
    }
    const size_t longest_comm = 64;
    return count && heading->comm.length <= longest_comm;
}
