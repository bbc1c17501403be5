#include "common/endings.h"
#include "common/user_cache.h"
#include "psym/filter.h"
#include "psym/input.h"
#include "psym/psym.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct request {
    const char *elf, *build_id, *pid, *at, *code, *perf_map, *output;
    bool json, quiet, reads_input, indexes, filters;
    char **operands;
    size_t operand_count;
    bool has_kernel; /* an option names a kernel's symbols */
    struct folders folders;
};

static void take(void *context, const char *name, const char *value);
static void notice(void *context, const char *name, const char *value);

static const struct flag flags[] = {
    {"elf", 'e', "FILE", "look in an ELF file, at the addresses that it was linked for"},
    {"build-id", 0, "HEX", "the same for the file with this id, wherever it can be found"},
    {"pid", 'p', "PID", "look in a running process"},
    {"at", 0, "NANOSECONDS", "look in a jitdump at this time, or \"latest\""},
    {"json", 0, NULL, "print one JSON object per line"},
    {"write-perf-map", 0, "FILE", "write the listing as a perf map"},
    {"code", 0, "ADDRESS", "write the machine code of the JIT function at ADDRESS"},
    {"output", 'o', "FILE", "the file for --code; the default is standard output"},
    {"addr2line", 0, NULL, "act as GNU addr2line, with its flags and its output"},
    {"llvm-symbolizer", 0, NULL, "act as llvm-symbolizer, with its flags and its protocol"},
    {"filter", 0, NULL, "copy a log from standard input, and name the frames in it"},
    {"index", 0, NULL, "build the indexes of the ELF files that are given, now"},
    {"quiet", 'q', NULL, "print no warnings"},
    {"jobs", 'j'},
    {0},
};

static const char *const library_options[] = {
    "jitdump",
    "perf-map",
    "kallsyms",
    "vmlinux",
    "vdso",
    "maps",
    "symfs",
    "debug-dir",
    "symbols",
    "debuginfod",
    "debuginfod-timeout",
    "no-inline",
    "no-jit",
    "no-demangle",
    "no-symbolize",
    "memory-limit",
    "cache-dir",
    "cache-limit",
    "no-cache",
    "strict",
    "jobs",
    NULL,
};

static const struct command psym = {
    .name = "psym",
    .synopsis =
        "usage: psym [OPTION]... [ADDRESS | NAME[+OFFSET[/SIZE]]]... [-]\n"
        "       psym [OPTION]... --filter\n"
        "       psym [OPTION]... --index FILE...\n"
        "Prints the function, file and line of hexadecimal addresses; - reads them from standard input.\n"
        "Without addresses, lists the symbols. @FILE stands for the arguments in FILE.\n"
        "Symbols come from -e, --build-id, --pid, or any of --jitdump, --perf-map, --kallsyms, --vdso\n"
        "and --maps.\n",
    .epilogue = "Example: psym --jitdump jit-123.dump\nThe manual is psym(1).\n",
    .flags = flags,
    .library_options = library_options,
    .take = take,
    .notice = notice,
};

static void take(void *context, const char *name, const char *value)
{
    struct request *request = context;
    const struct {
        const char *name, **value;
    } texts[] = {
        {"elf", &request->elf},       {"build-id", &request->build_id},
        {"pid", &request->pid},       {"at", &request->at},
        {"code", &request->code},     {"write-perf-map", &request->perf_map},
        {"output", &request->output},
    };
    if (!name && strcmp(value, "-") == 0)
        request->reads_input = true;
    else if (!name)
        request->operands[request->operand_count++] = (char *)value;
    request->json |= name && strcmp(name, "json") == 0;
    request->quiet |= name && strcmp(name, "quiet") == 0;
    request->indexes |= name && strcmp(name, "index") == 0;
    request->filters |= name && strcmp(name, "filter") == 0;
    for (size_t i = 0; name && i < sizeof texts / sizeof *texts; i++)
        if (strcmp(name, texts[i].name) == 0)
            *texts[i].value = value;
}

static void notice(void *context, const char *name, const char *value)
{
    struct request *request = context;
    request->has_kernel |= strcmp(name, "vmlinux") == 0 || strcmp(name, "kallsyms") == 0;
    if (strcmp(name, "debug-dir") == 0)
        request->folders.paths[request->folders.count++] = value;
}

static uint64_t parse_number(const char *flag, const char *value, uint64_t most)
{
    char *end;
    errno = 0;
    unsigned long long number = strtoull(value, &end, 10);
    if (*value < '0' || *value > '9' || *end || errno || number > most)
        fail_usage(&psym, "%s takes a whole number, not '%s'", flag, value);
    return number;
}

static void check(const struct request *request)
{
    int sources = !!request->elf + !!request->build_id + !!request->pid;
    if (sources > 1)
        fail_usage(&psym, "-e, --build-id and --pid exclude each other");
    if (!!request->operand_count + request->reads_input + !!request->code + !!request->perf_map +
            request->filters >
        1)
        fail_usage(&psym, "give only one of addresses, -, --code, --write-perf-map and --filter");
    if (request->indexes && (sources || !request->operand_count))
        fail_usage(&psym, "--index takes the files to index, and no other source");
    for (size_t i = 0; i < request->operand_count && !request->indexes; i++) {
        const char *word = request->operands[i];
        uint64_t address;
        if (*word == '@')
            fail(&psym, "%s: cannot read the arguments in it", word + 1);
        if (!parse_address(word, strlen(word), &address) && !may_be_name(word, strlen(word)))
            fail_usage(&psym, "'%s' is not a hexadecimal address, nor a name", word);
    }
    if (request->output && !request->code)
        fail_usage(&psym, "-o goes with --code");
}

static pconv_symbols *open_symbols(const struct request *request, const pconv_options *options)
{
    pconv_symbols *symbols;
    /* Addresses from a running process refer to the code that is there now. */
    bool wants_latest = request->at ? strcmp(request->at, "latest") == 0 : request->pid != NULL;
    bool has_time = request->at && !wants_latest;
    uint64_t time = has_time ? parse_number("--at", request->at, UINT64_MAX) : 0;
    if (request->elf)
        exit_on_error(&psym, pconv_symbols_open_elf(options, NULL, request->elf, &symbols));
    else if (request->build_id)
        exit_on_error(
            &psym, pconv_symbols_open_build_id(options, NULL, request->build_id, NULL, &symbols));
    else if (request->pid)
        exit_on_error(&psym, pconv_symbols_open_process(
                                 options, NULL, (int)parse_number("--pid", request->pid, INT32_MAX),
                                 &symbols));
    else
        exit_on_error(&psym, pconv_symbols_open(options, NULL, &symbols));
    if (has_time)
        pconv_symbols_set_time(symbols, time);
    if (!wants_latest)
        pconv_symbols_mark_ambiguous(symbols);
    return symbols;
}

/* Returns false if some word that was to be looked up stands for no address. */
static bool serve(const struct request *request, pconv_symbols *symbols)
{
    struct style style = {&psym, request->json ? print_as_json : print_as_text,
                          .quiet = request->quiet};
    if (request->operand_count)
        return answer_words(symbols, &style, request->operands, request->operand_count);
    if (request->reads_input)
        return answer_standard_input(symbols, &style);
    uint64_t address;
    if (request->code && !parse_address(request->code, strlen(request->code), &address))
        fail_usage(&psym, "'%s' is not a hexadecimal address", request->code);
    if (request->code)
        exit_on_error(&psym, pconv_symbols_write_code(symbols, address,
                                                      request->output ? request->output : "-"));
    else if (request->perf_map)
        exit_on_error(&psym, pconv_symbols_write_perf_map(symbols, request->perf_map));
    else
        exit_on_error(
            &psym, pconv_symbols_list(symbols, request->json ? list_as_json : list_as_text, NULL));
    fflush(stdout);
    print_warnings(symbols, &style, 0);
    return true;
}

static int look_up(const struct request *request, const pconv_options *options)
{
    static pconv_symbols
        *symbols; /* static, so that it is not a leak if an error ends the process */
    symbols = open_symbols(request, options);
    bool all_readable = serve(request, symbols);
    if (!all_readable)
        fputs("psym: some words were not hexadecimal addresses, nor names of symbols\n", stderr);
    pconv_symbols_free(symbols);
    return all_readable ? EXIT_SUCCESS : EXIT_FAILED;
}

static int filter(const struct request *request, const pconv_options *options)
{
    static struct modules modules;
    static pconv_symbols *kernel;
    modules = (struct modules){&psym, options, request->quiet};
    if (request->elf || request->build_id || request->has_kernel)
        kernel = open_symbols(request, options);
    filter_standard_input(&modules, kernel, request->folders);
    pconv_symbols_free(kernel);
    modules_close(&modules);
    return EXIT_SUCCESS;
}

/* One file that fails does not keep the others from being indexed. */
static int index_files(const struct request *request, const pconv_options *options)
{
    int status = EXIT_SUCCESS;
    for (size_t i = 0; i < request->operand_count; i++) {
        pconv_symbols *symbols = NULL;
        pconv_error *error = pconv_symbols_open_elf(options, NULL, request->operands[i], &symbols);
        if (!error && !(error = pconv_symbols_write_index(symbols)))
            print_warnings(symbols, &(struct style){.quiet = request->quiet}, 0);
        pconv_symbols_free(symbols);
        if (!error)
            continue;
        if (pconv_error_get_code(error) == PCONV_ERROR_USAGE)
            exit_on_error(&psym, error);
        fprintf(stderr, "psym: %s\n", pconv_error_get_message(error));
        pconv_error_free(error);
        status = EXIT_FAILED;
    }
    return status;
}

/* The name may have more around it, as in aarch64-linux-gnu-addr2line or llvm-symbolizer-14. */
static bool stands_in_for(const char *program, struct words words)
{
    for (int i = 1; i < words.count; i++)
        if (strncmp(words.items[i], "--", 2) == 0 && strcmp(words.items[i] + 2, program) == 0)
            return true;
    const char *slash = strrchr(words.items[0], '/');
    return strstr(slash ? slash : words.items[0], program);
}

int main(int count, char **arguments)
{
    endings_guard(EXIT_FAILED);
    struct words words = expand_response_files((struct words){count, arguments});
    if (stands_in_for("addr2line", words))
        return addr2line_main(words);
    if (stands_in_for("llvm-symbolizer", words))
        return llvm_main(words);

    static struct request request;
    static pconv_options *options;
    request.operands = allocated(calloc((size_t)words.count, sizeof *request.operands));
    request.folders.paths = allocated(calloc((size_t)words.count, sizeof *request.folders.paths));
    options = options_with_user_cache(&psym);
    parse_arguments(&psym, words.count, words.items, options, &request);
    check(&request);
    finish(&psym, (request.indexes   ? index_files
                   : request.filters ? filter
                                     : look_up)(&request, options));
}
