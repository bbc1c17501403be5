/* Standing in for llvm-symbolizer. llvm_flags.c reads its flags, and llvm_print.c answers. */
#pragma once

#include "psym/stand_in.h"

enum llvm_style {
    STYLE_LLVM,
    STYLE_GNU,
    STYLE_JSON,
};

enum llvm_names {
    NAMES_LINKAGE,
    NAMES_SHORT,
    NAMES_NONE,
};

struct llvm_manner {
    const char *file, *build_id; /* both empty if each request names its own */
    enum llvm_style style;
    enum llvm_names names;
    bool addresses, basenames, pretty, verbose, no_inlines, filters;
    uint64_t adjustment, context_lines;
    /* Requests on the command line are answered as one JSON array. */
    bool in_array, has_printed;
};

/* Moves the words that are no flags to the start of the list, and returns their number. */
int llvm_read_flags(const struct command *command, struct words words, struct llvm_manner *manner,
                    pconv_options *options);

struct llvm_request {
    const char *module;
    uint64_t address;
    bool has_address;
    const char *name; /* that was asked for in place of an address, or NULL */
};

/* What is known of one address. */
struct llvm_code {
    const pconv_frame *frame; /* NULL if nothing is */
    uint64_t function_start;  /* 0 if unknown */
};

/* A name can stand for any number of addresses. Each then gets only its innermost line. */
void llvm_print_code(struct llvm_manner *manner, struct llvm_request request,
                     const struct llvm_code *codes, size_t count);
void llvm_print_data(struct llvm_manner *manner, struct llvm_request request, pconv_symbol symbol);
/* FRAME asks for local variables, which psym does not read. The answer says that none is known. */
void llvm_print_locals(struct llvm_manner *manner, struct llvm_request request);
/* Only the JSON style has errors among its answers. */
void llvm_print_error(struct llvm_manner *manner, struct llvm_request request, const char *message);
