/*
 * bpftrace prints a key's parts with commas between them, and without quotes or types. So all keys
 * of a map are split at their commas, and each position, or column, collects what it has held:
 * stacks, numbers, words. A column's role, such as pid, comm or function, follows from that. A key
 * with too many pieces has commas inside a string, whose pieces are joined again.
 */
#include "formats/bpftrace/columns.h"

#include "base/scan.h"
#include "formats/bpftrace/frames.h"

#include <ctype.h>

#define LARGEST_PID (4 << 20) /* the kernel's PID_MAX_LIMIT */
#define LONGEST_COMM 15
#define MOST_COLUMNS 64

void columns_deinit(struct columns *columns)
{
    free(columns->list.items);
    pool_deinit(&columns->texts);
    table_deinit(&columns->seen);
}

const struct column *columns_with_role(const struct columns *columns, enum role role)
{
    VEC_EACH (column, &columns->list)
        if (column->role == role)
            return column;
    return NULL;
}

static pconv_error *name_column(struct columns *columns, struct column *column, const char *name,
                                size_t length)
{
    static const struct {
        const char *name;
        enum role role;
        int for_kernel;
    } known[] = {
        {"pid", ROLE_PID},       {"tid", ROLE_TID},          {"cpu", ROLE_CPU},
        {"comm", ROLE_COMM},     {"kstack", ROLE_STACK, 1},  {"ustack", ROLE_STACK, -1},
        {"stack", ROLE_STACK},   {"ksym", ROLE_FUNCTION, 1}, {"usym", ROLE_FUNCTION, -1},
        {"func", ROLE_FUNCTION},
    };
    uint32_t id;
    TRY(pool_intern_bytes(&columns->texts, name, length, &id));
    column->name = pool_text(&columns->texts, id);
    for (size_t i = 0; i < COUNT_OF(known); i++) {
        if (!same_text(column->name, known[i].name))
            continue;
        column->role = known[i].role;
        column->is_side_given = known[i].for_kernel;
        column->for_kernel = column->is_side_given ? known[i].for_kernel : column->for_kernel;
    }
    return NULL;
}

static pconv_error *take_list(struct columns *columns, const char *list)
{
    for (const char *at = list;; at++) {
        at += strspn(at, " ");
        size_t length = strcspn(at, ", ");
        const char *end = at + length + strspn(at + length, " ");
        if (!length || (*end && *end != ','))
            return error_new(
                PCONV_ERROR_USAGE,
                "for bpftrace, --bpf-key takes names such as comm,pid,kstack,ustack, not '%s'",
                list);
        TRY(vec_push(&columns->list, (struct column){0}));
        TRY(name_column(columns, vec_last(&columns->list), at, length));
        if (!*(at = end))
            return NULL;
    }
}

static bool takes(const struct columns *columns, const struct column *column, enum piece_kind kind)
{
    if (columns->is_given ? column->role == ROLE_STACK : column->has_stacks)
        return kind == PIECE_STACK || kind == PIECE_EMPTY;
    if (!columns->is_given && kind == PIECE_STACK)
        return !column->has_texts && !column->has_numbers;
    if (!columns->is_given)
        return kind != PIECE_TEXT || column->has_texts || !column->has_numbers;
    if (column->role == ROLE_PID || column->role == ROLE_TID || column->role == ROLE_CPU)
        return kind == PIECE_NUMBER;
    return kind != PIECE_STACK;
}

static bool was_seen(const struct columns *columns, size_t column, const struct key_piece *piece)
{
    char after = *piece->end;
    *piece->end = '\0';
    struct column_text wanted = {(uint32_t)column, pool_find(&columns->texts, piece->start)};
    *piece->end = after;
    return table_find(&columns->seen, &wanted) != NO_ID;
}

/* Rates how well a key fits if its extra pieces all belong to column `wide`. 0 means not at all. */
static size_t rate_joining(const struct columns *columns, const struct key *key, size_t wide)
{
    size_t surplus = key->pieces.count - columns->list.count, rating = 2;
    for (size_t i = 0; i < key->pieces.count; i++) {
        const struct key_piece *piece = &key->pieces.items[i];
        bool is_joined = surplus && i >= wide && i <= wide + surplus;
        size_t column = is_joined ? wide : i > wide ? i - surplus : i;
        if (!takes(columns, &columns->list.items[column],
                   is_joined && piece->kind != PIECE_STACK ? PIECE_TEXT : piece->kind) ||
            (is_joined && (piece->kind == PIECE_STACK || (i > wide && piece->field))))
            return 0;
        rating += !is_joined && was_seen(columns, column, piece);
    }
    ptrdiff_t length = key->pieces.items[wide + surplus].end - key->pieces.items[wide].start;
    return rating - (columns->list.items[wide].role == ROLE_COMM && length > LONGEST_COMM);
}

/* Rejoins a string that was split at its own commas. Returns false if the key does not fit. */
static bool join_pieces(const struct columns *columns, struct key *key)
{
    if (key->pieces.count < columns->list.count)
        return false;
    size_t surplus = key->pieces.count - columns->list.count, best = 0, best_rating = 0;
    for (size_t wide = 0; wide < (surplus ? MIN(columns->list.count, MOST_COLUMNS) : 1); wide++) {
        size_t rating = rate_joining(columns, key, wide);
        if (rating > best_rating) {
            best = wide;
            best_rating = rating;
        }
    }
    if (best_rating && surplus) {
        struct key_piece *piece = &key->pieces.items[best];
        piece->kind = PIECE_TEXT;
        piece->end = piece[surplus].end;
        key->pieces.count -= surplus;
        memmove(piece + 1, piece + 1 + surplus, (key->pieces.count - best - 1) * sizeof *piece);
    }
    return best_rating;
}

static pconv_error *split(const struct bpftrace_dump *dump, uint32_t text, struct key *key)
{
    return key_split(key, pool_text(&dump->keys, text), dump->is_json);
}

pconv_error *columns_split(const struct columns *columns, const struct bpftrace_dump *dump,
                           uint32_t text, struct key *key)
{
    TRY(split(dump, text, key));
    if (!join_pieces(columns, key))
        key->pieces.count = 0;
    VEC_EACH (piece, &key->pieces)
        *piece->end = '\0';
    return NULL;
}

/* Only the keys with the fewest pieces are sure to have no comma in a string. */
static pconv_error *note_plain_keys(struct columns *columns, const struct bpftrace_dump *dump,
                                    const struct map *map, struct key *key)
{
    size_t prints = 0;
    VEC_EACH (entry, &map->entries) {
        prints += entry->starts_print;
        TRY(split(dump, entry->key, key));
        if (key->pieces.count != columns->list.count)
            continue;
        for (uint32_t i = 0, at; i < key->pieces.count; i++) {
            const struct key_piece *piece = &key->pieces.items[i];
            struct column *column = &columns->list.items[i];
            column->has_stacks |= piece->kind == PIECE_STACK;
            column->has_texts |= piece->kind == PIECE_TEXT;
            column->has_numbers |= piece->kind == PIECE_NUMBER;
            if (piece->kind != PIECE_TEXT)
                continue;
            struct column_text seen = {i};
            TRY(pool_intern_bytes(&columns->texts, piece->start,
                                  (size_t)(piece->end - piece->start), &seen.text));
            size_t known = columns->seen.count;
            TRY(table_intern(&columns->seen, &seen, &at));
            /*
             * Within one print a comm appears once, but a function appears once for each of its
             * addresses.
             */
            column->may_be_code |= at < known && prints == 1 && key->pieces.count == 1;
        }
    }
    return NULL;
}

/* A scope, a parameter list or an offset is no part of a comm or a path. */
static void note_text(struct column *column, const char *text)
{
    size_t word = 0, length = strlen(text);
    while (isalnum((unsigned char)text[word]) || text[word] == '_' || text[word] == '.')
        word++;
    bool is_word = word == length && !isdigit((unsigned char)*text);
    bool is_address = starts_with(text, "0x") && word == length;
    bool is_code = strstr(text, "::") || (word && (text[word] == '(' || text[word] == '<')) ||
                   (word && text[word] == '+' && isdigit((unsigned char)text[word + 1]));
    column->has_long_texts |= length > LONGEST_COMM;
    column->has_addresses |= is_address;
    column->has_words |= is_word;
    /* Only usym() and ksym() print a name for some keys and an address for others. */
    column->has_code |= is_code || (column->has_addresses && column->has_words);
    column->may_be_code |= is_address || (is_word && strchr(text, '_'));
    column->has_other_than_code |= !is_code && !is_word && !is_address && !strpbrk(text, "(<@$");
}

static bool is_idle(const struct printed_frame *frame)
{
    return frame->name &&
           (same_text(frame->name, "do_idle") || same_text(frame->name, "cpu_startup_entry"));
}

/* Only the idle task has the pid 0. It makes no system calls and has no stack in user space. */
static bool may_be_id(const struct key *key, int64_t number)
{
    bool is_idle_task = false, is_other_task = false;
    VEC_EACH (frame, &key->frames) {
        is_idle_task |= is_idle(frame);
        is_other_task |=
            bpftrace_vote_for_kernel(frame) < 0 || (frame->name && strstr(frame->name, "syscall"));
    }
    VEC_EACH (piece, &key->pieces)
        is_idle_task |= starts_with(piece->start, "swapper/");
    return number ? number > 0 && number <= LARGEST_PID && !is_idle_task
                  : is_idle_task && !is_other_task;
}

static pconv_error *note_key(struct columns *columns, struct key *key)
{
    for (size_t i = 0; i < key->pieces.count; i++) {
        struct key_piece *piece = &key->pieces.items[i];
        struct column *column = &columns->list.items[i];
        if (piece->field && !column->name)
            TRY(name_column(columns, column, piece->field, strlen(piece->field)));
        column->has_stacks |= piece->kind == PIECE_STACK;
        column->has_texts |= piece->kind == PIECE_TEXT;
        column->has_other_than_ids |= piece->kind != PIECE_NUMBER || !may_be_id(key, piece->number);
        if (piece->kind == PIECE_TEXT)
            note_text(column, piece->start);
        if (column->is_side_given)
            continue;
        for (size_t at = 0; at < piece->frame_count; at++)
            column->for_kernel +=
                bpftrace_vote_for_kernel(&key->frames.items[piece->first_frame + at]);
        if (piece->kind == PIECE_TEXT)
            column->for_kernel +=
                bpftrace_vote_for_kernel(&(struct printed_frame){.name = piece->start});
    }
    return NULL;
}

static pconv_error *note_keys(struct columns *columns, const struct bpftrace_dump *dump,
                              const struct map *map, bool *all_fit)
{
    SCOPED(key_deinit) struct key key = {0};
    TRY(note_plain_keys(columns, dump, map, &key));
    *all_fit = true;
    VEC_EACH (entry, &map->entries) {
        TRY(columns_split(columns, dump, entry->key, &key));
        *all_fit &= key.pieces.count > 0;
        TRY(note_key(columns, &key));
    }
    return NULL;
}

struct thread_owner {
    int64_t tid, pid;
};

struct thread_owners {
    TABLE(struct thread_owner, tid) table;
};

static void thread_owners_deinit(struct thread_owners *owners)
{
    table_deinit(&owners->table);
}

/* A number that comes with two pids, as a file descriptor does, is no thread's id. */
static pconv_error *check_tids(struct columns *columns, const struct bpftrace_dump *dump,
                               const struct map *map)
{
    const struct column *pid = columns_with_role(columns, ROLE_PID),
                        *tid = columns_with_role(columns, ROLE_TID);
    if (!pid || !tid || tid->name)
        return NULL;
    SCOPED(key_deinit) struct key key = {0};
    SCOPED(thread_owners_deinit) struct thread_owners owners = {0};
    ptrdiff_t pid_at = pid - columns->list.items, tid_at = tid - columns->list.items;
    VEC_EACH (entry, &map->entries) {
        TRY(columns_split(columns, dump, entry->key, &key));
        if (!key.pieces.count)
            continue;
        struct thread_owner owner = {key.pieces.items[tid_at].number,
                                     key.pieces.items[pid_at].number};
        uint32_t at;
        TRY(table_intern(&owners.table, &owner, &at));
        if (owners.table.items[at].pid != owner.pid)
            columns->list.items[tid_at].role = ROLE_LABEL;
    }
    return NULL;
}

static enum role infer_role(const struct columns *columns, const struct column *column,
                            bool has_stacks)
{
    if (column->has_stacks)
        return ROLE_STACK;
    if (column->name)
        return column->role;
    if (!column->has_other_than_ids)
        return !columns_with_role(columns, ROLE_PID)   ? ROLE_PID
               : !columns_with_role(columns, ROLE_TID) ? ROLE_TID
                                                       : ROLE_LABEL;
    if (!has_stacks && column->has_code && !column->has_other_than_code &&
        !columns_with_role(columns, ROLE_FUNCTION))
        return ROLE_FUNCTION;
    return column->has_texts && !column->has_long_texts && !columns_with_role(columns, ROLE_COMM)
               ? ROLE_COMM
               : ROLE_LABEL;
}

void columns_infer_roles(struct columns *columns)
{
    bool has_stacks = false;
    VEC_EACH (column, &columns->list) {
        has_stacks |= column->has_stacks;
        if (!column->name && column->role != ROLE_FUNCTION)
            column->role = ROLE_LABEL;
    }
    VEC_EACH (column, &columns->list)
        if (column->has_stacks || column->role != ROLE_FUNCTION)
            column->role = infer_role(columns, column, has_stacks);
}

struct column *columns_likely_function(struct columns *columns)
{
    struct column *best = NULL;
    VEC_EACH (column, &columns->list)
        if (column->may_be_code && !column->has_other_than_code && !column->name &&
            (!best || column->has_long_texts > best->has_long_texts))
            best = column;
    return best;
}

static pconv_error *count_columns(struct columns *columns, const struct bpftrace_dump *dump,
                                  const struct map *map)
{
    SCOPED(key_deinit) struct key key = {0};
    size_t fewest = SIZE_MAX;
    VEC_EACH (entry, &map->entries) {
        TRY(split(dump, entry->key, &key));
        fewest = MIN(fewest, key.pieces.count);
    }
    while (map->entries.count && columns->list.count < fewest)
        TRY(vec_push(&columns->list, (struct column){0}));
    return NULL;
}

pconv_error *columns_find(struct columns *columns, const struct bpftrace_dump *dump,
                          const struct map *map, const char *list)
{
    if (list) {
        columns->is_given = true;
        TRY(take_list(columns, list));
        TRY(note_keys(columns, dump, map, &columns->all_fit));
        if (columns->all_fit)
            return NULL;
        columns_deinit(columns);
        *columns = (struct columns){0};
    }
    TRY(count_columns(columns, dump, map));
    TRY(note_keys(columns, dump, map, &columns->all_fit));
    columns_infer_roles(columns);
    return check_tids(columns, dump, map);
}
