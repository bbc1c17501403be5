#include "common/endings.h"
#include "psym/psym.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct request {
    const char *elf, *pid, *at, *code, *perf_map, *output;
    bool json, quiet, reads_input;
    char **addresses;
    size_t address_count;
};

static void take(void *context, const char *name, const char *value);

static const struct flag flags[] = {
    {"elf", 'e', "FILE", "look in an ELF file, at the addresses that it was linked for"},
    {"pid", 'p', "PID", "look in a running process"},
    {"at", 0, "NANOSECONDS", "look in a jitdump at this time, or \"latest\""},
    {"json", 0, NULL, "print one JSON object per line"},
    {"write-perf-map", 0, "FILE", "write the listing as a perf map"},
    {"code", 0, "ADDRESS", "write the machine code of the JIT function at ADDRESS"},
    {"output", 'o', "FILE", "the file for --code; the default is standard output"},
    {"addr2line", 0, NULL, "act as GNU addr2line, with its flags and its output"},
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
    "strict",
    "jobs",
    NULL,
};

static const struct command psym = {
    .name = "psym",
    .synopsis =
        "usage: psym [OPTION]... [ADDRESS... | -]\n"
        "Prints the function, file and line of hexadecimal addresses; - reads them from standard input.\n"
        "Without addresses, lists the symbols.\n"
        "Symbols come from -e, --pid, or any of --jitdump, --perf-map, --kallsyms, --vdso and --maps.\n",
    .epilogue = "Example: psym --jitdump jit-123.dump\nThe manual is psym(1).\n",
    .flags = flags,
    .library_options = library_options,
    .take = take,
};

static void take(void *context, const char *name, const char *value)
{
    struct request *request = context;
    const struct {
        const char *name, **value;
    } texts[] = {
        {"elf", &request->elf},
        {"pid", &request->pid},
        {"at", &request->at},
        {"code", &request->code},
        {"write-perf-map", &request->perf_map},
        {"output", &request->output},
    };
    uint64_t address;
    if (!name && strcmp(value, "-") == 0)
        request->reads_input = true;
    else if (!name && !parse_address(value, strlen(value), &address))
        fail_usage(&psym, "'%s' is not a hexadecimal address", value);
    else if (!name)
        request->addresses[request->address_count++] = (char *)value;
    else if (!value)
        *(strcmp(name, "json") == 0 ? &request->json : &request->quiet) = true;
    for (size_t i = 0; name && i < sizeof texts / sizeof *texts; i++)
        if (strcmp(name, texts[i].name) == 0)
            *texts[i].value = value;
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
    if (request->elf && request->pid)
        fail_usage(&psym, "-e and --pid exclude each other");
    if (!!request->address_count + request->reads_input + !!request->code + !!request->perf_map > 1)
        fail_usage(&psym, "give only one of addresses, -, --code and --write-perf-map");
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

/* Returns false if some word that was to be looked up is not an address. */
static bool serve(const struct request *request, pconv_symbols *symbols)
{
    struct style style = {&psym, request->json ? print_as_json : print_as_text,
                          .quiet = request->quiet};
    if (request->address_count)
        return answer_words(symbols, &style, request->addresses, request->address_count);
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

/*
 * Only the end of the name counts, since cross toolchains add a prefix:
 * aarch64-linux-gnu-addr2line.
 */
static bool stands_in_for_addr2line(int count, char **words)
{
    const char *own_name = "addr2line";
    size_t length = strlen(words[0]);
    for (int i = 1; i < count; i++)
        if (strcmp(words[i], "--addr2line") == 0)
            return true;
    return length >= strlen(own_name) &&
           strcmp(words[0] + length - strlen(own_name), own_name) == 0;
}

int main(int count, char **words)
{
    if (stands_in_for_addr2line(count, words))
        return addr2line_main(count, words);
    endings_guard(EXIT_FAILED);
    static struct request request;
    static pconv_options *options;
    if (!(request.addresses = calloc((size_t)count, sizeof *request.addresses))) {
        perror(psym.name);
        return EXIT_FAILED;
    }
    exit_on_error(&psym, pconv_options_new(&options));
    parse_arguments(&psym, count, words, options, &request);
    check(&request);
    static pconv_symbols *symbols;
    symbols = open_symbols(&request, options);
    bool all_readable = serve(&request, symbols);
    if (!all_readable)
        fputs("psym: standard input: some words were not hexadecimal addresses\n", stderr);
    pconv_symbols_free(symbols);
    finish(&psym, all_readable ? EXIT_SUCCESS : EXIT_FAILED);
}
