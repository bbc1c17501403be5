#include "symbols/names.h"

#include "base/scan.h"
#include "symbols/demangle.h"

#define DIGITS "0123456789"

/* What compilers append to the copies and pieces that they make of a function. */
static const char *const clone_words[] = {
    "cold",   "warm",   "isra",        "constprop", "part",    "clone",      "lto_priv", "llvm",
    "__uniq", "__part", "specialized", "argprom",   "retelim", "localalias", "cfi",      "abi0",
};

static bool is_clone_word(const char *word, size_t length)
{
    for (size_t i = 0; i < COUNT_OF(clone_words); i++)
        if (bytes_are(word, length, clone_words[i]))
            return true;
    return false;
}

size_t name_stem_length(const char *name, enum name_style style)
{
    size_t length = strlen(name);
    if (style == NAME_GO && ends_with(name, ".abi0"))
        return length - strlen(".abi0");
    if (style != NAME_LINKER || !length)
        return length;

    length = 1 + strcspn(name + 1, "@");
    for (size_t end = length;;) {
        const char *dot = memrchr(name, '.', end);
        if (!dot || dot == name)
            return end;
        size_t word_length = end - (size_t)(dot + 1 - name);
        end = (size_t)(dot - name);
        /* A number goes with the word before it: isra.0 is dropped, and _omp_fn.0 is kept. */
        bool is_number = word_length && strspn(dot + 1, DIGITS) >= word_length;
        bool ends_mangling = starts_with(name, "_ZN") && dot[-1] == 'E';
        if (is_clone_word(dot + 1, word_length) || (is_number && ends_mangling))
            length = end;
        else if (!is_number)
            return length;
    }
}

bool name_looks_mangled(const char *name)
{
    if (name[0] == '_')
        return name[1] == 'Z' || name[1] == 'R' || name[1] == 'D';
    return starts_with(name, "caml") && name[4] >= 'A' && name[4] <= 'Z';
}

static bool demangle(const char *name, struct text *text)
{
    if (!name_looks_mangled(name))
        return false;
    if (name[0] != '_')
        return demangle_ocaml(name, text);
    if (name[1] == 'D')
        return demangle_d(name, text);
    /* Rust goes first, as its older mangling is also valid C++. */
    return demangle_rust(name, text) || demangle_cxx(name, text);
}

size_t name_stub_suffix_length(const char *name)
{
    /* mold lists its stubs in the symbol table, under the last two. */
    static const char *const suffixes[] = {PLT_SUFFIX, "$plt", "$pltgot"};
    const char *last = name + strcspn(name, "@$");
    for (size_t i = 0; *last && i < COUNT_OF(suffixes); i++)
        if (ends_with(last, suffixes[i]) && !same_text(name, suffixes[i]))
            return strlen(suffixes[i]);
    return 0;
}

void name_add_demangled(struct text *text, const char *name)
{
    size_t suffix = name_stub_suffix_length(name);
    AUTO_FREE char *callee = suffix ? strndup(name, strlen(name) - suffix) : NULL;
    text->failed |= suffix && !callee;
    if (!demangle(callee ? callee : name, text))
        text_add(text, callee ? callee : name);
    text_add(text, suffix ? PLT_SUFFIX : "");
}

#define RUST_HASH_SIZE (sizeof "::h0123456789abcdef" - 1)

/* A C++ demangler leaves Rust's hash and escapes. Mangling the path again lets Rust's do it all. */
static bool add_half_demangled_rust(struct text *text, const char *name)
{
    size_t length = strlen(name);
    const char *hash = name + length - RUST_HASH_SIZE;
    if (length <= RUST_HASH_SIZE || !starts_with(hash, "::h") ||
        strspn(hash + 3, DIGITS "abcdef") != 16)
        return false;
    AUTO_FREE struct text mangled = {0};
    text_add(&mangled, "_ZN");
    for (const char *part = name, *end; part < name + length; part = end + 2) {
        end = strstr(part, "::") ? strstr(part, "::") : name + length;
        text_format(&mangled, "%d%.*s", (int)(end - part), (int)(end - part), part);
    }
    text_add_char(&mangled, 'E');
    if (!demangle_rust(text_string(&mangled), text))
        text_add_bytes(text, name, length - RUST_HASH_SIZE);
    text->failed |= mangled.failed;
    return true;
}

void name_add_readable(struct text *text, const char *name)
{
    if (add_half_demangled_rust(text, name))
        return;
    /* A name with spaces or slashes is not a linker's, and Go's main.cold is a function of its own.
     */
    const char *stub = ends_with(name, PLT_SUFFIX) ? PLT_SUFFIX : "";
    bool is_linkers = !name[strcspn(name, " /(")] && (*name == '_' || !starts_with(name, "main."));
    AUTO_FREE char *stem =
        strndup(name, name_stem_length(name, is_linkers ? NAME_LINKER : NAME_VERBATIM));
    text->failed |= !stem;
    name_add_demangled(text, stem ? stem : "");
    text_add(text, stem && !ends_with(stem, stub) ? stub : "");
}

bool name_is_better_alias(const char *a, enum alias_rank a_rank, const char *b,
                          enum alias_rank b_rank)
{
    /* A weak `write` beats a global `__write`, so binding counts only after the underscores. */
    int order = COMPARE(MAX(a_rank, ALIAS_WEAK), MAX(b_rank, ALIAS_WEAK));
    if (!order) /* glibc's names for calls within itself */
        order = COMPARE(starts_with(a, "__GI_"), starts_with(b, "__GI_"));
    if (!order)
        order = COMPARE(strspn(a, "_"), strspn(b, "_"));
    if (!order)
        order = COMPARE(a_rank, b_rank);
    if (!order)
        order = COMPARE(strcspn(a, "@"), strcspn(b, "@"));
    return (order ? order : strcmp(a, b)) < 0;
}
