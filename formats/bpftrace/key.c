#include "formats/bpftrace/key.h"

#include "base/scan.h"
#include "formats/bpftrace/frames.h"

#include <ctype.h>

/* Bounds the search for a closing bracket, so that a key takes linear time. */
#define MOST_OPEN_BRACKETS 64

void key_deinit(struct key *key)
{
    free(key->pieces.items);
    free(key->frames.items);
    free(key->lines.data);
    free(key->outline.data);
    free(key->stack_ends.items);
}

/* A stack starts and ends with a line end, so the other parts are on the lines around it. */
static pconv_error *take_out_stacks(struct key *key)
{
    size_t stack_start = 0;
    for (char *rest = key->lines.data, *line; (line = strsep(&rest, "\n"));) {
        if (line != key->lines.data && rest && !key_line_ends_stack(line)) {
            if (*scan_blanks(line))
                TRY(vec_push(&key->frames, bpftrace_read_frame(line)));
            continue;
        }
        if (key->frames.count > stack_start) {
            TRY(vec_push(&key->stack_ends, stack_start = key->frames.count));
            text_add_char(&key->outline, '\n');
        }
        text_add(&key->outline, line);
    }
    text_string(&key->outline);
    return text_error(&key->outline);
}

/* The bracket that closes the one at `at`, or NULL. `misses` counts searches that went in vain. */
static char *find_closer(char *at, size_t *misses)
{
    static const char openers[] = "(<[{", closers[] = ")>]}";
    const char *kind = *at ? strchr(openers, *at) : NULL;
    if (!kind || *misses > MOST_OPEN_BRACKETS)
        return NULL;
    for (size_t depth = 0; *at && depth <= MOST_OPEN_BRACKETS; at++) {
        depth += (*at == *kind) - (*at == closers[kind - openers]);
        if (!depth)
            return at;
    }
    ++*misses;
    return NULL;
}

struct splitting {
    struct key *key;
    bool is_json;
    size_t stacks, misses;
    char *closers[MOST_OPEN_BRACKETS]; /* of the tuples and records that are open */
    size_t depth;
};

/* Names such as "(sd-pam)" and "(anonymous namespace)::f(a, b)" start as a tuple does. */
static bool open_group(struct splitting *splitting, char *at)
{
    bool is_record = *at == '{' && *scan_blanks(at + 1) == '.';
    char *closer = *at == '(' || is_record ? find_closer(at, &splitting->misses) : NULL;
    size_t depth = splitting->depth;
    if (!closer || depth == COUNT_OF(splitting->closers) ||
        (depth && closer >= splitting->closers[depth - 1]) ||
        !strchr(",)}", *scan_blanks(closer + 1)) ||
        (!is_record && !memchr(at, ',', (size_t)(closer - at))))
        return false;
    splitting->closers[splitting->depth++] = closer;
    return true;
}

static char *find_piece_end(struct splitting *splitting, char *at)
{
    const char *limit = splitting->depth ? splitting->closers[splitting->depth - 1] : NULL;
    for (; *at && at != limit; at++) {
        /* The space is gone where the comma ended a line. */
        if (*at == ',' && (splitting->is_json || at[1] == ' ' || at[1] == '\n' || !at[1]))
            break;
        char *closer = find_closer(at, &splitting->misses);
        if (closer && (!limit || closer < limit) && !memchr(at, '\n', (size_t)(closer - at)))
            at = closer;
    }
    return at;
}

/* .NAME = */
static char *take_field_name(char *at, struct key_piece *piece)
{
    if (*at != '.')
        return at;
    char *end = at + 1;
    while (isalnum((unsigned char)*end) || *end == '_')
        end++;
    char *equals = scan_blanks(end);
    if (*equals != '=' || end == at + 1)
        return at;
    *end = '\0';
    piece->field = at + 1;
    return scan_blanks(equals + 1);
}

static void classify(struct splitting *splitting, struct key_piece *piece)
{
    while (piece->end > piece->start && is_blank(piece->end[-1]))
        piece->end--;
    size_t length = (size_t)(piece->end - piece->start);
    const size_t *ends = splitting->key->stack_ends.items;
    for (const char *at = piece->start; at < piece->end; at++) {
        if (*at != '\n')
            continue;
        if (piece->kind != PIECE_STACK)
            piece->first_frame = splitting->stacks ? ends[splitting->stacks - 1] : 0;
        piece->kind = PIECE_STACK;
        piece->frame_count = ends[splitting->stacks++] - piece->first_frame;
    }
    if (length && piece->kind != PIECE_STACK)
        piece->kind = strspn(piece->start, "-0123456789") >= length &&
                              decimal_parse_fixed(piece->start, length, 0, &piece->number)
                          ? PIECE_NUMBER
                          : PIECE_TEXT;
}

pconv_error *key_split(struct key *key, const char *printed, bool is_json)
{
    key->pieces.count = key->frames.count = key->stack_ends.count = 0;
    key->lines.size = key->outline.size = 0;
    text_add(&key->lines, printed);
    text_string(&key->lines);
    TRY(text_error(&key->lines));
    TRY(take_out_stacks(key));

    struct splitting splitting = {key, is_json};
    for (char *at = key->outline.data;; at++) {
        struct key_piece piece = {0};
        at = scan_blanks(at);
        for (;; at = scan_blanks(at + 1)) {
            at = splitting.depth ? take_field_name(at, &piece) : at;
            if (!open_group(&splitting, at))
                break;
            piece.field = NULL;
        }
        piece.start = at;
        piece.end = at = find_piece_end(&splitting, at);
        classify(&splitting, &piece);
        TRY(vec_push(&key->pieces, piece));
        while (splitting.depth && at == splitting.closers[splitting.depth - 1]) {
            splitting.depth--;
            at = scan_blanks(at + 1);
        }
        if (!*at)
            return NULL;
    }
}
