#include "symbols/names.h"

#define HAVE_DECL_BASENAME 1 /* or libiberty.h declares it again */
#include <libiberty/demangle.h>

#define DIGITS "0123456789"

/* What compilers append to the copies and pieces that they make of a function. */
static const char *const clone_words[] = {
    "cold",   "warm",   "isra",        "constprop", "part",    "clone",      "lto_priv", "llvm",
    "__uniq", "__part", "specialized", "argprom",   "retelim", "localalias", "cfi",      "abi0",
};

static bool is_clone_word(const char *word, size_t length)
{
    for (size_t i = 0; i < COUNT_OF(clone_words); i++)
        if (strlen(clone_words[i]) == length && memcmp(clone_words[i], word, length) == 0)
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

static void add_demangled_piece(const char *piece, size_t length, void *text)
{
    text_add_bytes(text, piece, length);
}

void name_add_demangled(struct text *text, const char *name)
{
    const int options = DMGL_PARAMS | DMGL_ANSI;
    size_t start = text->size;
    /* Rust goes first, as its older mangling is also valid C++. */
    bool mangled = starts_with(name, "_Z") || starts_with(name, "_R");
    if (mangled && rust_demangle_callback(name, options, add_demangled_piece, text))
        return;
    text->size = start;
    if (mangled && cplus_demangle_v3_callback(name, options, add_demangled_piece, text))
        return;
    text->size = start;
    text_add(text, name);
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
