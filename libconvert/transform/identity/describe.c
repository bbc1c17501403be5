/* Works out each variant's name, its module's name, and its home: the file that defines it. */
#include "model/paths.h"
#include "transform/identity/lasting_names.h"
#include "transform/identity/variants.h"

#define ANONYMOUS_PREFIX "(anonymous "

static const struct function *function_of(const struct variants *variants,
                                          const struct variant *variant)
{
    return &variants->profile->functions.items[variant->function];
}

static const char *module_file_of(const struct variants *variants, const struct variant *variant)
{
    const struct profile *profile = variants->profile;
    if (variant->module == NO_ID)
        return "";
    return file_name_of(profile_text(profile, profile->modules.items[variant->module].path));
}

/* `perf inject --jit` makes a file of every compiled function. */
static bool is_injected(const char *module_file)
{
    return starts_with(module_file, "jitted-");
}

static pconv_error *name_module(struct variants *variants, struct variant *variant)
{
    const char *name = module_file_of(variants, variant);
    if (is_injected(name) || (*name && variant->kind == FRAME_JIT))
        name = "jit";
    else if (variant->kind == FRAME_KERNEL &&
             (!*name || starts_with(name, "[kernel") || starts_with(name, "vmlinux")))
        name = "kernel";
    return pool_intern(&variants->texts, name, &variant->module_name);
}

static pconv_error *set_home(struct variants *variants, struct variant *variant, uint32_t home,
                             uint32_t *plain_paths)
{
    if (home && !plain_paths[home]) {
        AUTO_FREE struct text plain = {0};
        path_add_plain(&plain, profile_text(variants->profile, home));
        TRY(text_error(&plain));
        TRY(pool_intern_bytes(&variants->texts, plain.data, plain.size, &plain_paths[home]));
    }
    variant->home = home;
    variant->path = plain_paths[home];
    return NULL;
}

/* Cuts ":NUMBER" off the end of the text. */
static bool take_last_number(char *text, uint32_t *number)
{
    char *colon = strrchr(text, ':'), *end;
    if (!colon)
        return false;
    *number = (uint32_t)strtoul(colon + 1, &end, 10);
    *colon = '\0';
    return !*end;
}

/* "(anonymous a.js:5)", or with a column, "(anonymous a.js:5:12)". */
static pconv_error *take_anonymous_label(struct variants *variants, struct variant *variant)
{
    struct profile *profile = variants->profile;
    AUTO_FREE char *place = strdup(profile_text(profile, variant->name) + strlen(ANONYMOUS_PREFIX));
    TRY_ALLOC(place);
    const char *path = pool_text(&variants->texts, variant->path);
    uint32_t line, column = 0;
    if (!ends_with(place, ")"))
        return NULL;
    place[strlen(place) - 1] = '\0';
    if (!take_last_number(place, &line))
        return NULL;
    if (!path_has_ending(path, place)) {
        column = line;
        if (!take_last_number(place, &line) || !path_has_ending(path, place))
            return NULL;
    }
    variant->start_line = line;
    variant->start_column = column;
    return pool_intern(&profile->strings, ANONYMOUS_FUNCTION, &variant->name);
}

/*
 * In a file that pconv wrote, names may be labels such as "work (a.c)", "work (app)" or "work (a.c,
 * app)". This restores the plain name if the part in brackets matches the frame's own file or
 * module. *names_file says whether it matched the file.
 */
static pconv_error *take_label_apart(struct variants *variants, struct variant *variant,
                                     bool *names_file)
{
    struct profile *profile = variants->profile;
    const char *name = profile_text(profile, variant->name), *bracket = name_find_place(name);
    if (starts_with(name, ANONYMOUS_PREFIX) && variant->path)
        return take_anonymous_label(variants, variant);
    if (!bracket)
        return NULL;
    AUTO_FREE char *place = strndup(bracket + 1, strlen(bracket) - 2);
    TRY_ALLOC(place);
    const char *module = pool_text(&variants->texts, variant->module_name);
    size_t before_module = *module && ends_with(place, module) ? strlen(place) - strlen(module) : 1;
    if (before_module > 2 && starts_with(place + before_module - 2, ", "))
        place[before_module - 2] = '\0';
    *names_file = path_has_ending(pool_text(&variants->texts, variant->path), place);
    if (!*names_file && before_module)
        return NULL;
    return pool_intern_bytes(&profile->strings, name, (size_t)(bracket - 1 - name), &variant->name);
}

/* What the variants of one name in one module show together. */
struct evidence {
    uint32_t name, module;
    uint32_t path; /* 0 for the entry of all files */

    bool has_lines, has_start_line;
};

typedef TABLE(struct evidence, path) evidence_table;

static void evidence_deinit(evidence_table *table)
{
    table_deinit(table);
}

static pconv_error *find_evidence(evidence_table *table, const struct variant *variant,
                                  uint32_t path, struct evidence **found)
{
    struct evidence key = {variant->name, variant->module, path};
    uint32_t at;
    TRY(table_intern(table, &key, &at));
    *found = &table->items[at];
    return NULL;
}

/*
 * If the input states no home, a frame's file is assumed to be it. This withdraws the assumption in
 * two cases. A line may come from a macro or from code that a JIT inlined, and then has no start
 * line. And for code without a line, compilers leave an arbitrary file in the line table.
 */
static pconv_error *doubt_homes(struct variants *variants, const bool *is_stated)
{
    SCOPED(evidence_deinit) evidence_table table = {0};
    struct evidence *found;
    VEC_EACH (variant, &variants->list) {
        for (int is_of_file = 0; variant->path && is_of_file < 2; is_of_file++) {
            TRY(find_evidence(&table, variant, is_of_file ? variant->path : 0, &found));
            found->has_lines |= variant->has_line;
            found->has_start_line |= variant->start_line != 0;
        }
    }
    VEC_EACH (variant, &variants->list) {
        if (!variant->path || variant->module == NO_ID || is_stated[variant - variants->list.items])
            continue;
        TRY(find_evidence(&table, variant, 0, &found));
        struct evidence of_name = *found;
        TRY(find_evidence(&table, variant, variant->path, &found));
        const char *module = module_file_of(variants, variant);
        bool is_from_line_table =
            variant->has_line && (is_injected(module) || ends_with(module, ".dump"));
        bool lacks_start = !found->has_start_line && (of_name.has_start_line || is_from_line_table);
        if (lacks_start || (of_name.has_lines && !found->has_lines && !variant->is_inferred))
            variant->home = variant->path = 0;
    }
    return NULL;
}

/*
 * Names are unique in a Go program, so a file that is not Go source must not split a function.
 * Wrappers lie in "<autogenerated>", and generated code may have lines in any number of files.
 */
static pconv_error *doubt_homes_in_go(struct variants *variants)
{
    AUTO_FREE bool *is_go = calloc(variants->profile->modules.count + 1, sizeof *is_go);
    TRY_ALLOC(is_go);
    VEC_EACH (variant, &variants->list)
        if (variant->module != NO_ID &&
            ends_with(pool_text(&variants->texts, variant->path), ".go"))
            is_go[variant->module] = true;
    VEC_EACH (variant, &variants->list) {
        const char *path = pool_text(&variants->texts, variant->path);
        /* The C functions of a Go program have no dot in their names. */
        if (variant->module != NO_ID && is_go[variant->module] && !ends_with(path, ".go") &&
            !ends_with(path, ".s") && strchr(profile_text(variants->profile, variant->name), '.'))
            variant->home = variant->path = 0;
    }
    return NULL;
}

static pconv_error *find_homes(struct variants *variants)
{
    size_t strings = pool_count(&variants->profile->strings);
    AUTO_FREE uint32_t *plain_paths = calloc(strings, sizeof *plain_paths);
    /* By string: a variant that has it as a label with its own file, plus one. */
    AUTO_FREE uint32_t *labelled = calloc(strings, sizeof *labelled);
    AUTO_FREE bool *is_stated = calloc(variants->list.count + 1, sizeof *is_stated);
    TRY_ALLOC(plain_paths && labelled && is_stated);
    for (uint32_t id = 0; id < variants->list.count; id++) {
        struct variant *variant = &variants->list.items[id];
        const struct function *function = function_of(variants, variant);
        variant->name = function->name;
        variant->start_line = function->start_line;
        variant->start_column = function->start_column;
        TRY(name_module(variants, variant));
        uint32_t home = function->home && function->home != NO_ID ? function->home : function->file;
        TRY(set_home(variants, variant, home, plain_paths));
        bool names_file = false;
        TRY(take_label_apart(variants, variant, &names_file));
        if (names_file)
            labelled[function->name] = id + 1;
        else if (function->home == NO_ID)
            variant->home = variant->path = 0;
        is_stated[id] = function->home || names_file;
    }
    /* A label also gives the home of the lines that lie in other files. */
    for (uint32_t id = 0; id < variants->list.count; id++) {
        struct variant *variant = &variants->list.items[id];
        uint32_t label = function_of(variants, variant)->name;
        if (!labelled[label] || variant->name != label)
            continue;
        const struct variant *at_home = &variants->list.items[labelled[label] - 1];
        variant->name = at_home->name;
        TRY(set_home(variants, variant, at_home->home, plain_paths));
        is_stated[id] = true;
    }
    TRY(doubt_homes(variants, is_stated));
    return doubt_homes_in_go(variants);
}

/* Drops the serial numbers from a name if the two sides of a comparison have different ones. */
static pconv_error *drop_shifted_numbers(struct variants *variants)
{
    struct string_pool *strings = &variants->profile->strings;
    AUTO_FREE uint32_t *stems = calloc(variants->list.count + 1, sizeof *stems);
    TRY_ALLOC(stems);
    for (size_t id = 0; id < variants->list.count; id++) {
        stems[id] = variants->list.items[id].name;
        TRY(name_drop_serial_numbers(strings, &stems[id]));
    }
    AUTO_FREE uint8_t *sides = calloc(pool_count(strings), sizeof *sides);
    AUTO_FREE bool *has_shifted = calloc(pool_count(strings), sizeof *has_shifted);
    TRY_ALLOC(sides && has_shifted);
    VEC_EACH (variant, &variants->list)
        sides[variant->name] |= variant->sides;
    for (size_t id = 0; id < variants->list.count; id++) {
        const struct variant *variant = &variants->list.items[id];
        has_shifted[stems[id]] |= variant->sides && sides[variant->name] != SEEN_ON_BOTH_SIDES;
    }
    for (size_t id = 0; id < variants->list.count; id++) {
        struct variant *variant = &variants->list.items[id];
        variant->has_numbers_dropped = has_shifted[stems[id]];
        if (variant->has_numbers_dropped)
            variant->name = stems[id];
    }
    return NULL;
}

/* A line of a file on which anonymous functions start. */
struct start {
    uint32_t columns[2]; /* one that the base has, and one that the new runs have */
    bool is_shared;
};

/*
 * A column is kept only where several functions start on one line, as in minified code. Elsewhere
 * it would part a function from itself in an input without columns, or after it was indented.
 */
static pconv_error *drop_needless_columns(struct variants *variants)
{
    SCOPED(pool_deinit) struct string_pool lines = {0};
    AUTO_FREE struct start *starts = calloc(variants->list.count + 1, sizeof *starts);
    TRY_ALLOC(starts);
    for (int is_dropping = 0; is_dropping < 2; is_dropping++) {
        VEC_EACH (variant, &variants->list) {
            if (!variant->start_column)
                continue;
            uint32_t key[] = {variant->path, variant->start_line}, id;
            TRY(pool_intern_bytes(&lines, (const char *)key, sizeof key, &id));
            struct start *start = &starts[id];
            uint32_t *column = &start->columns[variant->sides == SEEN_IN_BASE ? 0 : 1];
            start->is_shared |= *column && *column != variant->start_column;
            *column = variant->start_column;
            if (is_dropping && (!start->is_shared || !variant->path))
                variant->start_column = 0;
        }
    }
    return NULL;
}

pconv_error *variants_describe(struct variants *variants, bool keeps_names)
{
    struct profile *profile = variants->profile;
    TRY(find_homes(variants));
    TRY(drop_needless_columns(variants));
    if (!keeps_names) {
        VEC_EACH (variant, &variants->list)
            TRY(name_drop_addresses(&profile->strings, &variant->name));
        if (variants->compares)
            TRY(drop_shifted_numbers(variants));
    }
    VEC_EACH (variant, &variants->list) {
        bool is_generated = variant->kind == FRAME_JIT || variant->kind == FRAME_INTERPRETER;
        /* Cython's C functions have their lines in Python files too. */
        variant->is_python = (is_generated || variant->module == NO_ID) &&
                             path_is_python(pool_text(&variants->texts, variant->path));
        variant->is_script = variant->is_python || (is_generated && variant->path);
        struct family family = {variant->name, .start_column = variant->start_column};
        if (same_text(profile_text(profile, variant->name), ANONYMOUS_FUNCTION))
            family.start_line = variant->path ? variant->start_line : NO_ID;
        TRY(table_intern(&variants->families, &family, &variant->family));
    }
    return NULL;
}
