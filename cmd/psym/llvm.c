/* Stands in for llvm-symbolizer, which the sanitizers and pprof run. This reads its requests. */
#include "psym/llvm.h"

#include "common/printing.h"
#include "psym/filter.h"
#include "psym/input.h"
#include "psym/psym.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#define MOST_WAITING ((size_t)1 << 16)

static const struct command llvm = {.name = "psym --llvm-symbolizer"};

struct session {
    struct llvm_manner manner;
    struct modules modules;
    /* Addresses in one module wait here, since one look-up of many is much faster. */
    struct module *module;
    size_t count;
    uint64_t addresses[MOST_WAITING];
};

/* A request, taken apart. Its texts point into the line. */
struct fields {
    const char *kind, *path, *build_id, *place;
};

static char *trim(char *text)
{
    text += strspn(text, " \t");
    for (size_t length = strlen(text); length && isspace((unsigned char)text[length - 1]);)
        text[--length] = '\0';
    return text;
}

static bool take_prefix(char **text, const char *prefix)
{
    bool matches = strncmp(*text, prefix, strlen(prefix)) == 0;
    *text += matches ? strlen(prefix) : 0;
    return matches;
}

static struct fields split(const struct llvm_manner *manner, char *line)
{
    struct fields fields = {"CODE", manner->file, manner->build_id};
    line = trim(line);
    if (take_prefix(&line, "DATA "))
        fields.kind = "DATA";
    else if (take_prefix(&line, "FRAME "))
        fields.kind = "FRAME";
    else
        take_prefix(&line, "CODE ");
    /* The address is the last word, so a path with spaces works even if it is not quoted. */
    char *space = strrchr(line = trim(line), ' ');
    fields.place = space ? space + 1 : line;
    if (!space)
        return fields;
    *space = '\0';
    bool is_id = take_prefix(&line, "BUILDID:");
    take_prefix(&line, "FILE:");
    size_t length = strlen(line = trim(line));
    if (length >= 2 && strchr("\"'", *line) && line[length - 1] == *line) {
        line[length - 1] = '\0';
        line++;
    }
    fields.path = is_id ? "" : line;
    fields.build_id = is_id ? line : "";
    return fields;
}

static struct llvm_code code_of(const struct session *session, size_t number)
{
    pconv_symbols *symbols = session->module->symbols;
    const pconv_answer *answer = pconv_symbols_answer(symbols, number);
    struct llvm_code code = {answer->frame};
    if (session->manner.style == STYLE_JSON || session->manner.verbose) {
        pconv_symbol holder = find_holder(&llvm, symbols, answer->address);
        code.function_start = holder.address;
        free((char *)holder.name);
    }
    return code;
}

static const char *name_of(const struct module *module)
{
    return *module->path ? module->path : module->build_id;
}

static void answer_waiting(void *context)
{
    struct session *session = context;
    if (session->count)
        module_look_up(&session->modules, session->module, session->addresses, session->count);
    for (size_t i = 0; i < session->count; i++) {
        struct llvm_code code = code_of(session, i);
        struct llvm_request request = {name_of(session->module),
                                       session->addresses[i] + session->manner.adjustment, true};
        llvm_print_code(&session->manner, request, &code, 1);
    }
    session->count = 0;
}

static void answer_name(struct session *session, struct llvm_request request)
{
    struct places places =
        find_places(&llvm, session->module->symbols, request.name, strlen(request.name));
    struct llvm_code *codes = allocated(calloc(places.count + 1, sizeof *codes));
    module_look_up(&session->modules, session->module, places.addresses, places.count);
    for (size_t i = 0; i < places.count; i++)
        codes[i] = code_of(session, i);
    llvm_print_code(&session->manner, request, codes, places.count);
    free(codes);
    free(places.addresses);
}

/* Every request gets an answer, even a malformed one, or its client would wait forever. */
static void answer_at_once(struct session *session, const char *kind, struct llvm_request request)
{
    struct llvm_manner *manner = &session->manner;
    const struct module *module = session->module;
    pconv_symbols *symbols = module ? module->symbols : NULL;
    if (module && !symbols && manner->style == STYLE_JSON) {
        llvm_print_error(manner, request, pconv_error_get_message(module->error));
    } else if (strcmp(kind, "FRAME") == 0) {
        llvm_print_locals(manner, request);
    } else if (strcmp(kind, "DATA") == 0) {
        pconv_symbol holder = {0};
        if (symbols && request.has_address)
            holder = find_holder(&llvm, symbols, request.address - manner->adjustment);
        llvm_print_data(manner, request, holder);
        free((char *)holder.name);
    } else if (symbols && request.name) {
        answer_name(session, request);
    } else {
        llvm_print_code(manner, request, &(struct llvm_code){0}, 1);
    }
}

static void take_request(void *context, const char *line, size_t length)
{
    struct session *session = context;
    char *copy = allocated(strndup(line, length)), *end;
    struct fields fields = split(&session->manner, copy);
    const struct module *last = session->module;
    if (!last || strcmp(last->path, fields.path) != 0 ||
        strcmp(last->build_id, fields.build_id) != 0) {
        answer_waiting(session);
        session->module = *fields.path || *fields.build_id
                              ? modules_get(&session->modules, fields.path, fields.build_id)
                              : NULL;
    }
    /* As in LLVM, a number without 0x is decimal. */
    struct llvm_request request = {session->module ? name_of(session->module) : "",
                                   strtoull(fields.place, &end, 0)};
    request.has_address = isdigit((unsigned char)*fields.place) && !*end;
    request.name = may_be_name(fields.place, strlen(fields.place)) ? fields.place : NULL;

    bool can_wait = request.has_address && strcmp(fields.kind, "CODE") == 0 && session->module &&
                    session->module->symbols;
    if (!can_wait || session->count == MOST_WAITING)
        answer_waiting(session);
    if (can_wait)
        session->addresses[session->count++] = request.address - session->manner.adjustment;
    else
        answer_at_once(session, fields.kind, request);
    free(copy);
}

int llvm_main(struct words words)
{
    static struct session session = {.manner = {.file = "", .build_id = ""}};
    struct llvm_manner *manner = &session.manner;
    words = add_words_of_variable(words, "LLVM_SYMBOLIZER_OPTS");
    pconv_options *options = take_own_options(&llvm, &words);
    int operands = llvm_read_flags(&llvm, words, manner, options);
    session.modules = (struct modules){&llvm, options};
    if (manner->filters) {
        filter_standard_input(&session.modules, NULL, (struct folders){0});
    } else if (!operands) {
        read_standard_input(&llvm, (struct line_handler){take_request, answer_waiting, &session});
    } else {
        manner->in_array = manner->style == STYLE_JSON;
        print(manner->in_array ? "[" : "");
        for (int i = 0; i < operands; i++)
            take_request(&session, words.items[i], strlen(words.items[i]));
        answer_waiting(&session);
        print(manner->in_array ? "]\n" : "");
    }
    modules_close(&session.modules);
    pconv_options_free(options);
    finish(&llvm, EXIT_SUCCESS);
}
