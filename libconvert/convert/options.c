/* The options' names, and how their values are read. */
#include "convert/options.h"

#include "base/decimal.h"
#include "base/pattern.h"
#include "base/wall_time.h"
#include "convert/fail_rules.h"
#include "convert/plugins.h"
#include "formats/flamegraph/palette.h"

#include <errno.h>
#include <libconvert/plugin.h>
#include <stdio.h>

enum option_type {
    OPTION_SWITCH, /* bool */
    OPTION_TEXT,   /* char * */
    OPTION_LIST,   /* string_list */
    OPTION_CHOICE, /* unsigned: the position among the argument's words */
    OPTION_COUNT,  /* unsigned */
    OPTION_PLUGIN, /* takes effect at once */
};

struct option {
    const char *name, *argument;
    enum option_type type;
    size_t field;
    const char *help;
    pconv_error *(*check)(const char *value);
};

static pconv_error *check_pair(const char *value)
{
    if (*value != '=' && strchr(value, '='))
        return NULL;
    return error_new(PCONV_ERROR_USAGE, "'%s' does not have the form KEY=VALUE", value);
}

static pconv_error *check_wall_time(const char *value)
{
    int64_t time;
    if (wall_time_parse(value, &time))
        return NULL;
    return error_new(
        PCONV_ERROR_USAGE,
        "--start-time takes seconds since 1970, or a time such as 2026-01-31T12:00:00Z, not '%s'",
        value);
}

static pconv_error *check_min_width(const char *value)
{
    struct decimal number;
    if (decimal_parse(value, strlen(value) - ends_with(value, "%"), 9, &number) &&
        number.digits >= 0)
        return NULL;
    return error_new(PCONV_ERROR_USAGE,
                     "--min-width takes pixels, or a percentage such as 0.5%%, not '%s'", value);
}

static pconv_error *check_size(const char *value)
{
    uint64_t bytes;
    if (decimal_parse_size(value, &bytes))
        return NULL;
    return error_new(PCONV_ERROR_USAGE, "'%s' is not a size, such as 512M or 2G", value);
}

#define AT(field) offsetof(pconv_options, field)

static const struct option options_table[] = {
    {"from", "FORMAT", OPTION_TEXT, AT(from), "the inputs' format, if their content does not tell"},
    {"unit", "UNIT", OPTION_TEXT, AT(reading.unit),
     "what the numbers of a text input count, such as us or bytes"},
    {"label", "KEY=VALUE", OPTION_LIST, AT(reading.labels),
     "tag the samples; a repeated key tags each input in turn", check_pair},
    {"start-time", "TIME", OPTION_TEXT, AT(start_time),
     "the wall-clock start, where the input has none", check_wall_time},
    {"one-column", NULL, OPTION_SWITCH, AT(reading.one_column),
     "collapsed lines have one number, whatever the names end in"},
    {"bpf-stacks", "FILE", OPTION_TEXT, AT(reading.bpf_stacks),
     "the stack-trace map that belongs to a bpftool count map"},
    {"bpf-key", "LIST", OPTION_TEXT, AT(reading.bpf_key),
     "a BPF key's parts, such as cpu,ustack or pid:u32,stack:s32"},
    {"bpf-prints", "auto|sum|last", OPTION_CHOICE, AT(reading.bpf_prints),
     "which prints of a bpftrace map count"},
    {"plugin", "FILE", OPTION_PLUGIN, 0, "load formats from a shared object"},
    {"event", "NAME", OPTION_TEXT, AT(reading.event), "keep only this event"},
    {"weight", "period|samples", OPTION_CHOICE, AT(render.weight),
     "what widths and collapsed numbers count"},
    {"off-cpu", NULL, OPTION_SWITCH, AT(reading.off_cpu),
     "show the time for which threads were switched out"},
    {"wall", NULL, OPTION_SWITCH, AT(reading.wall), "show that and CPU time together"},
    {"pid", "LIST", OPTION_LIST, AT(samples.pids), "keep the samples of these processes"},
    {"tid", "LIST", OPTION_LIST, AT(samples.tids), "keep the samples of these threads"},
    {"comm", "NAME", OPTION_LIST, AT(samples.comms), "keep the samples of threads with this name"},
    {"cpu", "LIST", OPTION_LIST, AT(samples.cpus), "keep the samples of these CPUs"},
    {"where", "KEY=VALUE", OPTION_LIST, AT(samples.conditions), "keep the samples with this label",
     check_pair},
    {"time", "FROM,TO", OPTION_TEXT, AT(samples.time),
     "keep these seconds, counted from each input's first sample"},
    {"focus", "RE", OPTION_TEXT, AT(filters.focus),
     "keep stacks with a matching function, file or module", pattern_check},
    {"ignore", "RE", OPTION_TEXT, AT(filters.ignore), "drop stacks with a match", pattern_check},
    {"hide", "RE", OPTION_TEXT, AT(filters.hide), "leave out the frames that match", pattern_check},
    {"show", "RE", OPTION_TEXT, AT(filters.show), "leave out the frames that do not match",
     pattern_check},
    {"show-interpreter", NULL, OPTION_SWITCH, AT(filters.show_interpreter),
     "keep CPython's own functions between the Python frames that prec has read"},
    {"fold-runtime", NULL, OPTION_SWITCH, AT(filters.fold_runtime),
     "hide an interpreter's own dispatch frames"},
    {"lines", NULL, OPTION_SWITCH, AT(render.lines), "tell frames apart by source line"},
    {"group-by", "comm|process|thread|none", OPTION_CHOICE, AT(render.group_by),
     "the root frames of collapsed and flamegraph"},
    {"split-by", "none|pid|comm|event", OPTION_CHOICE, AT(split_by), "write an output for each"},
    {"by", "function|line|file|module|thread|address", OPTION_CHOICE, AT(render.by),
     "the rows of top"},
    {"peek", "RE", OPTION_TEXT, AT(render.peek),
     "show each matching row of top with its callers and callees", pattern_check},
    {"full-names", NULL, OPTION_SWITCH, AT(render.full_names),
     "do not shorten names to fit a terminal"},
    {"sort", "self|total|name", OPTION_CHOICE, AT(render.sort), "their order"},
    {"limit", "N", OPTION_COUNT, AT(render.limit),
     "at most N rows of top or tree, or functions of source or asm"},
    {"source-path", "[FROM=]DIR", OPTION_LIST, AT(render.source_paths),
     "where the source files are"},
    {"diff", "BASE", OPTION_LIST, AT(bases),
     "compare with a run, or a folder or quoted pattern of runs"},
    {"normalize", NULL, OPTION_SWITCH, AT(render.normalize), "compare shares, not weights"},
    {"fail-if", "RULE", OPTION_LIST, AT(rules),
     "exit with 3 on total>5%, function:RE>10%, samples<N or unnamed>P%", fail_rules_check_rule},
    {"title", "TEXT", OPTION_TEXT, AT(render.title), "the flame graph's title"},
    {"subtitle", "TEXT", OPTION_TEXT, AT(render.subtitle), "the line under it"},
    {"width", "PIXELS", OPTION_COUNT, AT(render.width), "its width"},
    {"min-width", "PIXELS[%]", OPTION_TEXT, AT(render.min_width),
     "leave out narrower frames, here and in a tree", check_min_width},
    {"colors", PALETTE_NAMES, OPTION_CHOICE, AT(render.colors), "its palette"},
    {"inverted", NULL, OPTION_SWITCH, AT(render.inverted), "put the root at the top"},
    {"reverse", NULL, OPTION_SWITCH, AT(render.reverse),
     "merge stacks from their leaves, here and in a tree"},
    {"flamechart", NULL, OPTION_SWITCH, AT(render.flamechart),
     "keep time order, and merge only neighbours"},
    {"report", "FILE", OPTION_TEXT, AT(report), "write counts, warnings and modules as JSON"},
    {"pack", "FILE", OPTION_TEXT, AT(symbols.pack),
     "write a symbol bundle (.tar.zst) for the inputs"},
    {"strict", NULL, OPTION_SWITCH, AT(strict), "fail on input that is damaged or has no samples"},
    {"jobs", "N", OPTION_COUNT, AT(jobs), "share the work among N threads"},

    {"symfs", "DIR", OPTION_TEXT, AT(symbols.symfs), "look for recorded paths under this root"},
    {"debug-dir", "DIR", OPTION_LIST, AT(symbols.debug_dirs),
     "another place for binaries and debug files"},
    {"symbols", "FILE", OPTION_LIST, AT(symbols.bundles), "a symbol bundle, as --pack writes it"},
    {"debuginfod", NULL, OPTION_SWITCH, AT(symbols.debuginfod),
     "ask the servers in DEBUGINFOD_URLS"},
    {"debuginfod-timeout", "SECONDS", OPTION_COUNT, AT(symbols.debuginfod_timeout),
     "give up on a silent server after this long"},
    {"kallsyms", "FILE", OPTION_TEXT, AT(symbols.kallsyms),
     "a copy of the recorded kernel's /proc/kallsyms"},
    {"vmlinux", "FILE", OPTION_TEXT, AT(symbols.vmlinux), "the recorded kernel's ELF file"},
    {"vdso", "FILE", OPTION_TEXT, AT(symbols.vdso), "the recorded kernel's vDSO"},
    {"perf-map", "[PID:]FILE", OPTION_LIST, AT(symbols.perf_maps), "a perf map of JIT code"},
    {"jitdump", "FILE", OPTION_LIST, AT(symbols.jitdumps), "a jitdump of JIT code"},
    {"maps", "[PID:]FILE", OPTION_LIST, AT(symbols.maps),
     "a saved /proc/PID/maps, for bare addresses"},
    {"memory-limit", "SIZE", OPTION_TEXT, AT(symbols.memory_limit),
     "the most memory for symbols that are kept, such as 512M", check_size},
    {"cache-dir", "DIR", OPTION_TEXT, AT(symbols.cache_dir),
     "keep indexes of symbols in this folder"},
    {"cache-limit", "SIZE", OPTION_TEXT, AT(symbols.cache_limit),
     "the most that this folder holds; 2G by default", check_size},
    {"no-cache", NULL, OPTION_SWITCH, AT(symbols.no_cache), "read and write no indexes"},
    {"no-jit", NULL, OPTION_SWITCH, AT(symbols.no_jit), "read no perf maps and no jitdumps"},
    {"no-inline", NULL, OPTION_SWITCH, AT(symbols.no_inline), "leave out inlined functions"},
    {"no-native", NULL, OPTION_SWITCH, AT(symbols.no_native),
     "leave the frames of ELF files unnamed"},
    {"demangle", NULL, OPTION_SWITCH, AT(reading.demangle),
     "demangle the names of collapsed input too"},
    {"no-demangle", NULL, OPTION_SWITCH, AT(symbols.no_demangle),
     "keep names as the symbol table or the JIT wrote them"},
    {"no-symbolize", NULL, OPTION_SWITCH, AT(symbols.no_symbolize),
     "keep addresses, and look up no names"},
    {"keep-kernel-addresses", NULL, OPTION_SWITCH, AT(filters.keep_kernel_addresses),
     "write the kernel's addresses as recorded, which gives away its random base"},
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
    case OPTION_PLUGIN:
        return plugin_load(options, value);
    case OPTION_LIST:
        return string_list_add(field, value);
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
            string_list_deinit(field);
        if (options_table[i].type == OPTION_TEXT)
            free_leading_pointer(field);
    }
    if (options) {
        VEC_EACH (format, &options->formats)
            free(*format);
        free(options->formats.items);
    }
    free(options);
}

static pconv_error *each_value(const struct option *option, const void *field, option_fn *callback,
                               void *context)
{
    char word[32];
    const char *choice = option->argument;
    switch (option->type) {
    case OPTION_SWITCH:
        return *(const bool *)field ? callback(context, option->name, "true") : NULL;
    case OPTION_TEXT:
        return *(char *const *)field ? callback(context, option->name, *(char *const *)field)
                                     : NULL;
    case OPTION_LIST:
        VEC_EACH (item, (const string_list *)field)
            TRY(callback(context, option->name, *item));
        return NULL;
    case OPTION_CHOICE:
        for (unsigned i = 0; i < *(const unsigned *)field; i++)
            choice += strcspn(choice, "|") + 1;
        snprintf(word, sizeof word, "%.*s", (int)strcspn(choice, "|"), choice);
        break;
    case OPTION_COUNT:
        snprintf(word, sizeof word, "%u", *(const unsigned *)field);
        break;
    case OPTION_PLUGIN:
        return NULL;
    }
    return *(const unsigned *)field ? callback(context, option->name, word) : NULL;
}

pconv_error *options_each(const pconv_options *options, option_fn *callback, void *context)
{
    for (size_t i = 0; i < COUNT_OF(options_table); i++)
        TRY(each_value(&options_table[i], (const char *)options + options_table[i].field, callback,
                       context));
    return NULL;
}

static pconv_error *set_in(void *options, const char *name, const char *value)
{
    return pconv_options_set(options, name, value);
}

pconv_error *options_copy(const pconv_options *options, pconv_options **copy)
{
    TRY(pconv_options_new(copy));
    VEC_EACH (format, &options->formats)
        TRY(pconv_options_add_format(*copy, *format));
    return options_each(options, set_in, *copy);
}

void options_empty_list(pconv_options *options, const char *name)
{
    const struct option *option = option_named(name);
    if (!option || option->type != OPTION_LIST)
        return;
    string_list *list = (string_list *)((char *)options + option->field);
    string_list_deinit(list);
    *list = (string_list){0};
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
