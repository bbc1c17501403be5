#include "symbols/kernel/kallsyms.h"

#include "base/scan.h"
#include "io/file.h"
#include "io/lines.h"
#include "io/recode.h"
#include "symbols/kernel/kallsyms_copy.h"
#include "symbols/kernel/kallsyms_index.h"

#include <time.h>

#include <unistd.h>

#define PAGE_MASK UINT64_C(0xfff)
#define USUAL_SIZE ((size_t)6 << 20)
#define USUAL_LINE 36

static bool is_bound(const char *name)
{
    static const char *const bounds[] = {"_text",      "_stext",     "_etext", "_edata",
                                         "_sinittext", "_einittext", "_end"};
    for (size_t i = 0; i < COUNT_OF(bounds); i++)
        if (name[1] == bounds[i][1] && same_text(name, bounds[i]))
            return true;
    return false;
}

static pconv_error *note_module(struct kallsyms *kallsyms, struct symbol *symbol, const char *tag)
{
    TRY(pool_intern_bytes(&kallsyms->modules, tag, strcspn(tag, "]"), &symbol->group));
    while (kallsyms->module_starts.count <= symbol->group)
        TRY(vec_push(&kallsyms->module_starts, UINT64_MAX));
    uint64_t *start = &kallsyms->module_starts.items[symbol->group];
    if (symbol->name)
        *start = MIN(*start, symbol->start);
    return NULL;
}

/* ADDRESS TYPE NAME, then perhaps [MODULE]. */
static pconv_error *parse_line(struct kallsyms *kallsyms, char *line)
{
    struct symbol symbol = {.end = UINT64_MAX, .open_ended = true};
    line = scan_blanks(line);
    if (!scan_hex(&line, &symbol.start) || !is_blank(*line))
        return NULL;
    line = scan_blanks(line);
    char type = *line;
    if (!type || !is_blank(line[1]))
        return NULL;
    char *name = scan_blanks(line + 1), *name_end = strchrnul(name, '\t');
    char *space = memchr(name, ' ', (size_t)(name_end - name));
    name_end = space ? space : name_end;
    char *tag = scan_blanks(name_end);
    bool in_module = *tag == '[';
    *name_end = '\0';
    kallsyms->lines++;
    /* Absolute symbols are not addresses, and Arm's $x and $d are markers, not names. */
    if (!symbol.start || !*name || type == 'a' || type == 'A' || *name == '$')
        return NULL;

    /* A name that may be cut short still shows where the function before it ends. */
    if ((type == 't' || type == 'T' || type == 'w' || type == 'W') && !kallsyms->is_cut)
        symbol.name = name;
    symbol.rank = type == 'T' ? ALIAS_GLOBAL : type == 't' ? ALIAS_LOCAL : ALIAS_WEAK;
    if (*name == '_' && !in_module && is_bound(name)) {
        TRY(vec_push(&kallsyms->landmarks, (struct landmark){name, symbol.start}));
        symbol.name = NULL;
    } else if (*name == '_' && (ends_with(name, "_text_start") || ends_with(name, "_text_end"))) {
        symbol.name = NULL;
    }
    if (in_module)
        TRY(note_module(kallsyms, &symbol, tag + 1));
    return vec_push(&kallsyms->table.symbols, symbol);
}

/* Nothing says where the kernel's last function ends, so it gets only the rest of its page. */
static void bound_last_function(struct kallsyms *kallsyms)
{
    struct symbol *last = NULL;
    VEC_EACH (symbol, &kallsyms->table.symbols)
        if (!symbol->group && (!last || symbol->start > last->start))
            last = symbol;
    VEC_EACH (symbol, &kallsyms->table.symbols)
        if (last && symbol->start == last->start)
            symbol->end = saturating_add(last->start | PAGE_MASK, 1);
}

pconv_error *kallsyms_add_lines(struct kallsyms *kallsyms)
{
    TRY(text_recode(&kallsyms->content, NULL));
    TRY(vec_reserve(&kallsyms->table.symbols, kallsyms->content.size / USUAL_LINE));
    struct line_reader lines = line_reader_over(&kallsyms->content);
    size_t all = 0;
    for (struct line_span line; line_reader_take(&lines, &line);) {
        all += line.length && *line.text != '#';
        kallsyms->is_cut = line.lacks_end && line.length;
        TRY(parse_line(kallsyms, line.text));
    }
    kallsyms->unread = all - kallsyms->lines;
    return NULL;
}

pconv_error *kallsyms_read(const struct kallsyms_file *file, struct kallsyms *kallsyms)
{
    /* The kernel's file does not say how long it is, and growing to that size is slow. */
    TRY_ALLOC(text_room(&kallsyms->content, USUAL_SIZE));
    TRY(file_read_rest(file->fd, file->path, &kallsyms->content));
    return kallsyms_add_lines(kallsyms);
}

pconv_error *kallsyms_seal(struct kallsyms *kallsyms)
{
    bound_last_function(kallsyms);
    kallsyms->table.keeps_all_names = true; /* an oops may use any of a function's names */
    return symbol_table_seal(&kallsyms->table);
}

pconv_error *kallsyms_parse(const struct kallsyms_file *file, struct kallsyms *kallsyms)
{
    TRY(kallsyms_read(file, kallsyms));
    return kallsyms_seal(kallsyms);
}

void kallsyms_deinit(struct kallsyms *kallsyms)
{
    if (!kallsyms->index.bytes)
        symbol_table_deinit(&kallsyms->table);
    index_body_deinit(&kallsyms->index);
    pool_deinit(&kallsyms->modules);
    free(kallsyms->module_starts.items);
    free(kallsyms->landmarks.items);
    free(kallsyms->content.data);
}

static pconv_error *load(const void *context, void **object)
{
    const struct kallsyms_file *file = context;
    struct kallsyms *kallsyms = *object = calloc(1, sizeof *kallsyms);
    TRY_ALLOC(kallsyms);
    if (!file->indexes)
        return kallsyms_parse(file, kallsyms);
    TRY(kallsyms_index_load(file, kallsyms));
    if (!kallsyms->stand_in)
        kallsyms_copy_load(file, kallsyms);
    if (kallsyms->stand_in)
        return NULL;
    lseek(file->fd, 0, SEEK_SET); /* a build that failed may have read it */
    return kallsyms_parse(file, kallsyms);
}

static void destroy(void *kallsyms)
{
    kallsyms_deinit(kallsyms);
    free(kallsyms);
}

static size_t measure(const void *object)
{
    const struct kallsyms *kallsyms = object;
    return symbol_table_bytes(&kallsyms->table) + kallsyms->content.capacity + kallsyms->index.size;
}

const struct cache_kind kallsyms_kind = {load, destroy, measure},
                        indexed_kallsyms_kind = {load, destroy, measure};

uint64_t kallsyms_modules_hash(void)
{
    AUTO_FREE struct text modules = {0};
    pconv_error_free(file_load("/proc/modules", &modules));
    struct line_reader lines = line_reader_over(&modules);
    uint64_t hash = 0;
    /* NAME SIZE USERS DEPENDENCIES STATE ADDRESS, of which the middle two change with mere use. */
    for (struct line_span line; line_reader_take(&lines, &line);)
        for (unsigned field = 0; line.text; field++) {
            const char *word = strsep(&line.text, " ");
            if (field != 2 && field != 3)
                hash = XXH3_64bits_withSeed(word, strlen(word), hash);
        }
    return hash;
}

uint64_t kallsyms_host_version(void)
{
    /* Nothing cheap shows that a BPF program came or went, so a copy also ages. */
    const uint64_t seconds_kept = 60;
    return kallsyms_modules_hash() +
           (uint64_t)clock_now(CLOCK_MONOTONIC) / 1000000000 / seconds_kept;
}

uint64_t kallsyms_landmark(const struct kallsyms *kallsyms, const char *name)
{
    VEC_EACH (landmark, &kallsyms->landmarks)
        if (same_text(landmark->name, name))
            return landmark->address;
    return 0;
}

uint64_t kallsyms_address_of(const struct kallsyms *kallsyms, const char *name)
{
    uint64_t landmark = kallsyms_landmark(kallsyms, name);
    if (landmark)
        return landmark;
    VEC_EACH (symbol, &kallsyms->table.symbols)
        if (!symbol->group && same_text(symbol->name, name))
            return symbol->start;
    return 0;
}

uint32_t kallsyms_find_module(const struct kallsyms *kallsyms, const char *path)
{
    const char *name = path[0] == '[' ? path + 1 : file_name_of(path);
    size_t length = strcspn(name, ".]");
    for (uint32_t id = 1; id < pool_count(&kallsyms->modules); id++) {
        const char *module = pool_text(&kallsyms->modules, id);
        size_t same = 0;
        while (same < length && module[same] == (name[same] == '-' ? '_' : name[same]))
            same++;
        if (same == length && !module[same])
            return id;
    }
    return 0;
}
