#include "model/event_names.h"

/* The modifiers of perf-list(1) say either how an event is sampled or where it counts. H (host
 * only) is in the first group because perf leaves out guests by default. */
#define SAMPLING_MODIFIERS "pPSDWebRH"
#define SCOPE_MODIFIERS "ukhIG"

static bool is_sampling_term(const char *term)
{
    static const char *const keys[] = {"period",     "freq",        "time",    "call-graph",
                                       "stack-size", "max-stack",   "inherit", "no-inherit",
                                       "overwrite",  "no-overwrite"};
    size_t length = strcspn(term, "=,/");
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        if (strlen(keys[i]) == length && starts_with(term, keys[i]))
            return true;
    return false;
}

static void add_terms(struct text *text, const char *terms, const char *end)
{
    size_t start = text->size;
    for (size_t length; terms < end; terms += length + 1) {
        length = strcspn(terms, ",/");
        if (length && !is_sampling_term(terms))
            text_format(text, "%c%.*s", text->size == start ? '/' : ',', (int)length, terms);
    }
    text_add(text, text->size == start ? "" : "/");
}

static void add_scope(struct text *text, const char *modifiers)
{
    bool is_everywhere = strchr(modifiers, 'u') && strchr(modifiers, 'k');
    const char *separator = ":";
    for (const char *letter = is_everywhere ? "IG" : SCOPE_MODIFIERS; *letter; letter++) {
        if (strchr(modifiers, *letter)) {
            text_format(text, "%s%c", separator, *letter);
            separator = "";
        }
    }
}

void event_name_add_counted(struct text *text, const char *name)
{
    const char *end = name + strlen(name), *modifiers = end;
    while (modifiers > name && strchr(SAMPLING_MODIFIERS SCOPE_MODIFIERS, modifiers[-1]))
        modifiers--;
    if (modifiers > name && (modifiers[-1] == ':' || modifiers[-1] == '/'))
        end = modifiers - (modifiers[-1] == ':');
    else
        modifiers = end;
    const char *slash = memchr(name, '/', (size_t)(end - name));
    bool has_terms = slash && slash < end - 1 && end[-1] == '/';
    text_add_bytes(text, name, (size_t)((has_terms ? slash : end) - name));
    if (has_terms)
        add_terms(text, slash + 1, end - 1);
    add_scope(text, modifiers);
}
