#include "common/printing.h"
#include "psym/input.h"
#include "psym/llvm.h"
#include "psym/psym.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

static const pconv_frame unknown;

/* Returns a copy of a demangled name without its scopes, its result and its parameters. */
static char *shorten(const char *name)
{
    const char *start = name, *end = NULL;
    int depth = 0;
    for (const char *at = name; *at; at++) {
        /* The brackets in an operator's name do not pair up. Its parameters are the last pair. */
        if (at == start && strncmp(at, "operator", strlen("operator")) == 0) {
            end = strrchr(at, '(');
            break;
        }
        if (!depth && *at == '(' && at > start)
            end = at;
        depth += (strchr("(<{", *at) != NULL) - (strchr(")>}", *at) != NULL);
        if (!depth && (*at == ':' || (*at == ' ' && !end))) {
            start = at + 1;
            end = NULL;
        }
    }
    return end ? strndup(start, (size_t)(end - start)) : strdup(start);
}

/* The caller frees it. It is empty if the name is unknown or not wanted. */
static char *name_of(const struct llvm_manner *manner, const pconv_frame *frame)
{
    const char *name = frame->function && manner->names != NAMES_NONE ? frame->function : "";
    return allocated(manner->names == NAMES_SHORT ? shorten(name) : strdup(name));
}

static const char *file_of(const struct llvm_manner *manner, const char *file,
                           const char *otherwise)
{
    const char *slash = file && manner->basenames ? strrchr(file, '/') : NULL;
    return slash ? slash + 1 : file ? file : otherwise;
}

/* Without inlined frames, the line is still the innermost one, under the outermost name. */
static pconv_frame first_frame(const struct llvm_manner *manner, struct llvm_request request,
                               const pconv_frame *innermost)
{
    pconv_frame first = innermost ? *innermost : unknown;
    for (; (manner->no_inlines || request.name) && first.caller;
         first.caller = first.caller->caller) {
        first.function = first.caller->function;
        first.start_file = first.caller->start_file;
        first.start_line = first.caller->start_line;
    }
    return first;
}

static json_t *json_hex(uint64_t number)
{
    return json_sprintf("0x%" PRIx64, number);
}

/* Takes over the value. */
static void print_json(struct llvm_manner *manner, struct llvm_request request, const char *key,
                       json_t *value)
{
    json_t *object =
        allocated(json_pack("{so so}", "ModuleName", json_from_bytes(request.module), key, value));
    if (request.name)
        json_object_set_new(object, "SymName", json_from_bytes(request.name));
    else if (request.has_address)
        json_object_set_new(object, "Address", json_hex(request.address));
    char *text = allocated(
        json_dumps(object, JSON_SORT_KEYS | (manner->pretty ? JSON_INDENT(2) : JSON_COMPACT)));
    printf("%s%s%s", manner->in_array && manner->has_printed ? "," : "", text,
           manner->in_array ? "" : "\n");
    manner->has_printed = true;
    free(text);
    json_decref(object);
}

static json_t *describe(const struct llvm_manner *manner, const pconv_frame *frame,
                        uint64_t function_start)
{
    char *name = name_of(manner, frame);
    json_t *object = json_pack(
        "{so so sI sI sI so sI so}", "FunctionName", json_from_bytes(name), "FileName",
        json_from_bytes(file_of(manner, frame->file, "")), "Line", (json_int_t)frame->line,
        "Column", (json_int_t)frame->column, "Discriminator", (json_int_t)frame->discriminator,
        "StartFileName", json_from_bytes(file_of(manner, frame->start_file, "")), "StartLine",
        (json_int_t)frame->start_line, "StartAddress",
        function_start && !frame->caller ? json_hex(function_start) : json_string(""));
    free(name);
    return allocated(object);
}

static void print_source(const struct llvm_manner *manner, const pconv_frame *frame)
{
    struct stat status;
    if (!manner->context_lines || !frame->file || !frame->line || stat(frame->file, &status) != 0 ||
        !S_ISREG(status.st_mode))
        return;
    uint64_t half = manner->context_lines / 2, first = frame->line > half ? frame->line - half : 1,
             last = first + manner->context_lines - 1;
    int width = snprintf(NULL, 0, "%" PRIu64, last);
    FILE *file = fopen(frame->file, "re");
    char *line = NULL;
    size_t room;
    for (uint64_t number = 1; file && number <= last && getline(&line, &room, file) > 0; number++)
        if (number >= first)
            printf("%*" PRIu64 " %c: %.*s\n", width, number, number == frame->line ? '>' : ' ',
                   (int)strcspn(line, "\r\n"), line);
    free(line);
    if (file)
        fclose(file);
}

static void print_verbosely(const struct llvm_manner *manner, const pconv_frame *frame,
                            uint64_t function_start)
{
    print("  Filename: ");
    print_harmless(file_of(manner, frame->file, "??"));
    if (frame->start_line) {
        print("\n  Function start filename: ");
        print_harmless(file_of(manner, frame->start_file, "??"));
        printf("\n  Function start line: %" PRIu32, frame->start_line);
    }
    if (function_start && !frame->caller)
        printf("\n  Function start address: 0x%" PRIx64, function_start);
    printf("\n  Line: %" PRIu32 "\n  Column: %" PRIu32 "\n", frame->line, frame->column);
    if (frame->discriminator)
        printf("  Discriminator: %" PRIu32 "\n", frame->discriminator);
}

static void print_frame(const struct llvm_manner *manner, const pconv_frame *frame, bool is_caller,
                        uint64_t function_start)
{
    if (manner->names != NAMES_NONE) {
        char *name = name_of(manner, frame);
        print(is_caller && manner->pretty ? " (inlined by) " : "");
        print_harmless(*name ? name : "??");
        print(manner->pretty ? " at " : "\n");
        free(name);
    }
    if (manner->verbose) {
        print_verbosely(manner, frame, function_start);
        return;
    }
    print_harmless(file_of(manner, frame->file, "??"));
    print(":");
    print_decimal(frame->line);
    if (manner->style == STYLE_LLVM) {
        print(":");
        print_decimal(frame->column);
    } else if (frame->discriminator) {
        printf(" (discriminator %" PRIu32 ")", frame->discriminator);
    }
    print("\n");
    print_source(manner, frame);
}

static void print_heading(const struct llvm_manner *manner, struct llvm_request request)
{
    if (manner->addresses && request.has_address) {
        print_hex(request.address);
        print(manner->pretty ? ": " : "\n");
    }
}

/* Clients read up to the empty line that ends each answer. */
static void print_ending(const struct llvm_manner *manner)
{
    print(manner->style == STYLE_LLVM ? "\n" : "");
}

void llvm_print_code(struct llvm_manner *manner, struct llvm_request request,
                     const struct llvm_code *codes, size_t count)
{
    json_t *frames = manner->style == STYLE_JSON ? allocated(json_array()) : NULL;
    if (!frames)
        print_heading(manner, request);
    if (!frames && !count)
        print_frame(manner, &unknown, false, 0);
    for (size_t i = 0; i < count; i++) {
        pconv_frame first = first_frame(manner, request, codes[i].frame);
        for (const pconv_frame *frame = &first; frame; frame = frame->caller)
            if (frames)
                json_array_append_new(frames, describe(manner, frame, codes[i].function_start));
            else
                print_frame(manner, frame, frame != &first, codes[i].function_start);
    }
    if (frames)
        print_json(manner, request, request.name ? "Loc" : "Symbol", frames);
    else
        print_ending(manner);
}

void llvm_print_data(struct llvm_manner *manner, struct llvm_request request, pconv_symbol symbol)
{
    if (manner->style == STYLE_JSON) {
        print_json(manner, request, "Data",
                   json_pack("{so so so}", "Name", json_from_bytes(symbol.name ? symbol.name : ""),
                             "Start", json_hex(symbol.address), "Size", json_hex(symbol.size)));
        return;
    }
    print_heading(manner, request);
    print_harmless(symbol.name ? symbol.name : "??");
    printf("\n%" PRIu64 " %" PRIu64 "\n??:?\n", symbol.address, symbol.size);
    print_ending(manner);
}

void llvm_print_locals(struct llvm_manner *manner, struct llvm_request request)
{
    if (manner->style == STYLE_JSON) {
        print_json(manner, request, "Frame", json_array());
        return;
    }
    print_heading(manner, request);
    print("??\n");
    print_ending(manner);
}

void llvm_print_error(struct llvm_manner *manner, struct llvm_request request, const char *message)
{
    print_json(manner, request, "Error", json_pack("{so}", "Message", json_from_bytes(message)));
}
