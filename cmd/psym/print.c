/* psym's own output formats: text and JSON. */
#include "common/printing.h"
#include "psym/input.h"
#include "psym/psym.h"

#include <inttypes.h>
#include <jansson.h>
#include <stdlib.h>
#include <string.h>

static void print_position(const char *file, uint32_t line)
{
    if (!file)
        return;
    print(" at ");
    print_harmless(file);
    if (line) {
        print(":");
        print_decimal(line);
    }
}

void print_as_text(const void *context, const struct query *query, const pconv_answer *answer)
{
    (void)context;
    if (!answer) {
        print_harmless(query->word);
        printf(": ?? (%s)\n", query->reason);
        return;
    }
    print_hex(answer->address);
    print(": ");
    if (!answer->frame) {
        print("?? (");
        print_harmless(answer->reason);
        print(query->word ? "; the name may be a variable's" : "");
        print(")\n");
    }
    for (const pconv_frame *frame = answer->frame; frame; frame = frame->caller) {
        print_harmless(frame->function ? frame->function : "??");
        print_position(frame->file, frame->line);
        print(frame->caller ? "\n    inlined in " : "\n");
    }
}

bool list_as_text(void *context, const pconv_symbol *symbol)
{
    (void)context;
    printf("0x%016" PRIx64 " %7" PRIu64 " ", symbol->address, symbol->size);
    if (symbol->time)
        printf("%" PRIu64 " ", symbol->time);
    print_harmless(symbol->name);
    print_position(symbol->file, symbol->line);
    print("\n");
    return !ferror(stdout);
}

/*
 * JSON cannot hold invalid UTF-8, so non-ASCII bytes are replaced by question marks, starting from
 * the end, until the string is valid.
 */
json_t *json_from_bytes(const char *bytes)
{
    json_t *string = json_string(bytes);
    char *copy = string ? NULL : strdup(bytes);
    for (char *at = copy ? copy + strlen(copy) : NULL; copy && !string && at-- > copy;) {
        if (*at & 0x80) {
            *at = '?';
            string = json_string(copy);
        }
    }
    free(copy);
    return string;
}

static void set_text(json_t *object, const char *key, const char *text)
{
    if (text)
        json_object_set_new_nocheck(object, key, json_from_bytes(text));
}

static void set_number(json_t *object, const char *key, uint64_t number)
{
    if (number)
        json_object_set_new_nocheck(object, key, json_integer((json_int_t)(number & INT64_MAX)));
}

static void set_address(json_t *object, const char *key, uint64_t address)
{
    json_object_set_new_nocheck(object, key, json_sprintf("0x%" PRIx64, address));
}

static void print_object(json_t *object)
{
    char *line = allocated(json_dumps(object, JSON_COMPACT | JSON_ENSURE_ASCII));
    print(line);
    print("\n");
    free(line);
    json_decref(object);
}

static json_t *describe_frame(const pconv_answer *answer, const pconv_frame *frame)
{
    json_t *object = json_object();
    set_text(object, "function", frame->function);
    set_text(object, "file", frame->file);
    set_number(object, "line", frame->line);
    if (frame->caller)
        json_object_set_new_nocheck(object, "inlined", json_true());
    set_address(object, "address", answer->address);
    set_text(object, "module", answer->module);
    set_text(object, "build_id", answer->build_id);
    set_address(object, "offset", answer->offset);
    set_text(object, "kind", answer->kind);
    return object;
}

void print_as_json(const void *context, const struct query *query, const pconv_answer *answer)
{
    (void)context;
    json_t *object = json_object(), *frames = json_array();
    if (answer)
        set_address(object, "address", answer->address);
    set_text(object, answer ? "symbol" : "address", query->word);
    for (const pconv_frame *frame = answer ? answer->frame : NULL; frame; frame = frame->caller)
        json_array_append_new(frames, describe_frame(answer, frame));
    json_object_set_new_nocheck(object, "frames", frames);
    set_text(object, "reason", answer ? answer->reason : query->reason);
    print_object(object);
}

bool list_as_json(void *context, const pconv_symbol *symbol)
{
    (void)context;
    json_t *object = json_object();
    set_address(object, "address", symbol->address);
    json_object_set_new_nocheck(object, "size",
                                json_integer((json_int_t)(symbol->size & INT64_MAX)));
    set_number(object, "time", symbol->time);
    set_text(object, "function", symbol->name);
    set_text(object, "file", symbol->file);
    set_number(object, "line", symbol->line);
    print_object(object);
    return !ferror(stdout);
}
