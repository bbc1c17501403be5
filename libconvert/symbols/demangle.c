#include "symbols/demangle.h"

#include "base/ceilings.h"

#define HAVE_DECL_BASENAME 1 /* or libiberty.h declares it again */
#include <errno.h>
#include <libiberty/demangle.h>
#include <setjmp.h>

#define STYLE (DMGL_PARAMS | DMGL_ANSI)
#define MOST_GROWTH 500
#define LONGEST_CXX_NAME (DEMANGLE_RECURSION_LIMIT / 2) /* as libiberty counts */
#define HARMLESS_REFERENCES 16
#define BASE_62 "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"

struct demangling {
    struct text *text;
    size_t room;
    jmp_buf escape;
};

static size_t room_for(const char *name)
{
    return MIN(LONGEST_NAME, MOST_GROWTH * strlen(name));
}

/* References to earlier parts let a short name stand for gigabytes. The demanglers cannot be told
 * to stop, and keep their state on the stack. */
static void add_piece(const char *piece, size_t length, void *context)
{
    struct demangling *demangling = context;
    if (length > demangling->room || demangling->text->failed)
        longjmp(demangling->escape, 1);
    demangling->room -= length;
    text_add_bytes(demangling->text, piece, length);
}

static bool demangle_with(__typeof__(rust_demangle_callback) *demangler, const char *name,
                          struct text *text)
{
    const size_t start = text->size;
    struct demangling demangling = {text, room_for(name)};
    if (!setjmp(demangling.escape))
        if (demangler(name, STYLE, add_piece, &demangling))
            return true;
    text->size = start;
    return false;
}

/* What may be the G of a function or a dyn type that binds more than 63 lifetimes. */
static char *find_long_binder(const char *text)
{
    for (char *at = strchr(text, 'G'); at; at = strchr(at + 1, 'G'))
        if ((at[-1] == 'F' || at[-1] == 'D') && at[1] && strchr(BASE_62, at[1]) && at[2] &&
            strchr(BASE_62, at[2]))
            return at;
    return NULL;
}

/* The demangler counts through a binder's lifetimes even where it prints nothing. With an H for the
 * G, a binder no longer parses, while an identifier or a hash still does. */
static bool binds_few_lifetimes(const char *name, struct text *text)
{
    if (!starts_with(name, "_R") || !find_long_binder(name))
        return true;
    AUTO_FREE char *probe = strdup(name);
    text->failed |= !probe;
    for (char *at = probe; at && (at = find_long_binder(at));)
        *at = 'H';
    size_t size = text->size;
    bool parses = probe && demangle_with(rust_demangle_callback, probe, text);
    text->size = size;
    return parses;
}

bool demangle_rust(const char *name, struct text *text)
{
    return binds_few_lifetimes(name, text) && demangle_with(rust_demangle_callback, name, text);
}

#define NODES_PER_BYTE 2

struct branches {
    const struct demangle_component *left, *right;
};

static struct branches branches_of(const struct demangle_component *node, const void *block,
                                   size_t nodes)
{
    switch (node->type) {
    case DEMANGLE_COMPONENT_CHARACTER:
    case DEMANGLE_COMPONENT_FIXED_TYPE:
    case DEMANGLE_COMPONENT_FUNCTION_PARAM:
    case DEMANGLE_COMPONENT_NUMBER:
    case DEMANGLE_COMPONENT_TEMPLATE_PARAM:
    case DEMANGLE_COMPONENT_UNNAMED_TYPE:
        return (struct branches){0};
    case DEMANGLE_COMPONENT_CTOR:
    case DEMANGLE_COMPONENT_DTOR:
    case DEMANGLE_COMPONENT_EXTENDED_OPERATOR:
        return (struct branches){node->u.s_ctor.name};
    case DEMANGLE_COMPONENT_DEFAULT_ARG:
    case DEMANGLE_COMPONENT_LAMBDA:
        return (struct branches){node->u.s_unary_num.sub};
    default:
        /* The other leaves, of which each release has more, point to text or into a table. */
        if (node->u.s_binary.left &&
            (uintptr_t)node->u.s_binary.left - (uintptr_t)block >= nodes * sizeof *node)
            return (struct branches){0};
        return (struct branches){node->u.s_binary.left, node->u.s_binary.right};
    }
}

/* Counts a shared node at each use. */
static bool tree_fits(const struct demangle_component *root, const void *block, size_t nodes,
                      size_t room)
{
    const struct demangle_component *pending[NODES_PER_BYTE * LONGEST_CXX_NAME + 2] = {root};
    for (size_t count = 1; count;) {
        if (!room-- || count == COUNT_OF(pending))
            return false;
        struct branches branches = branches_of(pending[--count], block, nodes);
        if (branches.right)
            pending[count++] = branches.right;
        if (branches.left)
            pending[count++] = branches.left;
    }
    return true;
}

/* The search for a parameter pack visits a shared node at each use, and prints nothing meanwhile.
 */
static bool has_small_packs(const char *name, struct text *text)
{
    size_t length = 0, references = 0;
    for (; name[length]; length++)
        references += name[length] == 'S';
    if (references <= HARMLESS_REFERENCES || length > LONGEST_CXX_NAME ||
        !(strstr(name, "Dp") || strstr(name, "sp") || strstr(name, "sZ")))
        return true;
    AUTO_FREE void *block = NULL;
    errno = 0;
    const struct demangle_component *root = cplus_demangle_v3_components(name, STYLE, &block);
    text->failed |= !root && errno == ENOMEM;
    return root && tree_fits(root, block, NODES_PER_BYTE * length, room_for(name));
}

bool demangle_cxx(const char *name, struct text *text)
{
    return has_small_packs(name, text) && demangle_with(cplus_demangle_v3_callback, name, text);
}
