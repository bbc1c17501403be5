/* The options' names, and how their values are read. */
#include "base/settings.h"
#include "formats/format.h"

#include <errno.h>

enum option_type {
    OPTION_SWITCH, /* bool */
    OPTION_TEXT,   /* char * */
    OPTION_LIST,   /* string_list */
    OPTION_CHOICE, /* unsigned: the position among the argument's words */
    OPTION_COUNT,  /* unsigned */
};

struct option {
    const char *name, *argument;
    enum option_type type;
    size_t field;
    const char *help;
    pconv_error *(*check)(const char *value);
};

static pconv_error *check_reader(const char *name)
{
    const struct format *format = format_named(name);
    if (format && format->read)
        return NULL;
    return error_new(PCONV_ERROR_USAGE, "'%s' is no format that can be read; see --list-formats",
                     name);
}

#define AT(field) offsetof(pconv_options, field)

static const struct option options_table[] = {
    {"from", "FORMAT", OPTION_TEXT, AT(from), "the inputs' format, if their content does not tell",
     check_reader},
    {"event", "NAME", OPTION_TEXT, AT(event), "keep only this event"},
    {"weight", "period|samples", OPTION_CHOICE, AT(weight),
     "what widths and collapsed numbers count"},
    {"fold-runtime", NULL, OPTION_SWITCH, AT(fold_runtime),
     "hide an interpreter's own dispatch frames"},
    {"report", "FILE", OPTION_TEXT, AT(report), "write counts, warnings and modules as JSON"},
    {"pack", "FILE", OPTION_TEXT, AT(pack), "write a symbol bundle (.tar.zst) for the inputs"},
    {"strict", NULL, OPTION_SWITCH, AT(strict), "fail on input that is damaged or has no samples"},
    {"jobs", "N", OPTION_COUNT, AT(jobs), "use at most N threads"},

    {"symfs", "DIR", OPTION_TEXT, AT(symfs), "look for recorded paths under this root"},
    {"debug-dir", "DIR", OPTION_LIST, AT(debug_dirs), "another place for binaries and debug files"},
    {"symbols", "FILE", OPTION_LIST, AT(symbols), "a symbol bundle, as --pack writes it"},
    {"debuginfod", NULL, OPTION_SWITCH, AT(debuginfod), "ask the servers in DEBUGINFOD_URLS"},
    {"debuginfod-timeout", "SECONDS", OPTION_COUNT, AT(debuginfod_timeout),
     "give up on a silent server after this long"},
    {"kallsyms", "FILE", OPTION_TEXT, AT(kallsyms),
     "a copy of the recorded kernel's /proc/kallsyms"},
    {"vmlinux", "FILE", OPTION_TEXT, AT(vmlinux), "the recorded kernel's ELF file"},
    {"vdso", "FILE", OPTION_TEXT, AT(vdso), "the recorded kernel's vDSO"},
    {"perf-map", "[PID:]FILE", OPTION_LIST, AT(perf_maps), "a perf map of JIT code"},
    {"jitdump", "FILE", OPTION_LIST, AT(jitdumps), "a jitdump of JIT code"},
    {"maps", "[PID:]FILE", OPTION_LIST, AT(maps), "a saved /proc/PID/maps, for bare addresses"},
    {"no-jit", NULL, OPTION_SWITCH, AT(no_jit), "read no perf maps and no jitdumps"},
    {"no-inline", NULL, OPTION_SWITCH, AT(no_inline), "leave out inlined functions"},
    {"no-demangle", NULL, OPTION_SWITCH, AT(no_demangle),
     "keep names as the symbol table or the JIT wrote them"},
    {"no-symbolize", NULL, OPTION_SWITCH, AT(no_symbolize), "keep addresses, and look up no names"},
};

static const struct option *option_named(const char *name)
{
    for (size_t i = 0; name && i < COUNT_OF(options_table); i++)
        if (same_text(options_table[i].name, name))
            return &options_table[i];
    return NULL;
}

static pconv_error *bad_value(const struct option *option, const char *value, const char *expected)
{
    return error_new(PCONV_ERROR_USAGE, "--%s takes %s, not '%s'", option->name, expected, value);
}

static pconv_error *set_switch(const struct option *option, const char *value, bool *field)
{
    if (value && !same_text(value, "true") && !same_text(value, "false"))
        return bad_value(option, value, "true or false");
    *field = !value || same_text(value, "true");
    return NULL;
}

static pconv_error *set_text(const char *value, char **field)
{
    char *copy = strdup(value);
    TRY_ALLOC(copy);
    free(*field);
    *field = copy;
    return NULL;
}

static pconv_error *extend_list(const char *value, string_list *field)
{
    TRY(vec_reserve(field, 1));
    TRY_ALLOC(field->items[field->count] = strdup(value));
    field->count++;
    return NULL;
}

static pconv_error *set_choice(const struct option *option, const char *value, unsigned *field)
{
    const char *word = option->argument;
    for (unsigned position = 0; *word; position++) {
        size_t length = strcspn(word, "|");
        if (length == strlen(value) && memcmp(word, value, length) == 0) {
            *field = position;
            return NULL;
        }
        word += length + (word[length] == '|');
    }
    return bad_value(option, value, option->argument);
}

static pconv_error *set_count(const struct option *option, const char *value, unsigned *field)
{
    char *end;
    errno = 0;
    long count = strtol(value, &end, 10);
    if (*end || errno || count < 1 || count > INT32_MAX)
        return bad_value(option, value, "a whole number from 1 up");
    *field = (unsigned)count;
    return NULL;
}

pconv_error *pconv_options_set(pconv_options *options, const char *name, const char *value)
{
    const struct option *option = option_named(name);
    if (!option)
        return error_new(PCONV_ERROR_USAGE, "there is no option --%s", name ? name : "");
    void *field = (char *)options + option->field;
    if (option->type == OPTION_SWITCH)
        return set_switch(option, value, field);
    if (!value || !*value)
        return error_new(PCONV_ERROR_USAGE, "--%s needs a value: %s", name, option->argument);
    if (option->check)
        TRY(option->check(value));
    switch (option->type) {
    case OPTION_LIST:
        return extend_list(value, field);
    case OPTION_CHOICE:
        return set_choice(option, value, field);
    case OPTION_COUNT:
        return set_count(option, value, field);
    default:
        return set_text(value, field);
    }
}

pconv_error *pconv_options_new(pconv_options **options)
{
    TRY_ALLOC(*options = calloc(1, sizeof **options));
    return NULL;
}

void pconv_options_free(pconv_options *options)
{
    for (size_t i = 0; options && i < COUNT_OF(options_table); i++) {
        void *field = (char *)options + options_table[i].field;
        if (options_table[i].type == OPTION_LIST)
            VEC_EACH (item, (string_list *)field)
                free(*item);
        if (options_table[i].type == OPTION_LIST || options_table[i].type == OPTION_TEXT)
            free_leading_pointer(field);
    }
    free(options);
}

const char *pconv_option_name(size_t index)
{
    return index < COUNT_OF(options_table) ? options_table[index].name : NULL;
}

const char *pconv_option_argument(const char *name)
{
    return option_named(name) ? option_named(name)->argument : NULL;
}

const char *pconv_option_help(const char *name)
{
    return option_named(name) ? option_named(name)->help : NULL;
}
