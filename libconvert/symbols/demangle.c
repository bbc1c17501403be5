/*
 * Wraps libiberty's demanglers for C++ and Rust. A mangled name can refer to its own earlier parts,
 * so a short one can expand to gigabytes or take hours. Most of this file bounds the output, the
 * time and the stack that one name may use.
 */
#include "symbols/demangle.h"

#include "io/size_limits.h"
#include "symbols/large_stack.h"

#define HAVE_DECL_BASENAME 1 /* or libiberty.h declares it again */
#include <errno.h>
#include <libiberty/demangle.h>
#include <setjmp.h>

#define STYLE (DMGL_PARAMS | DMGL_ANSI)
#define MOST_GROWTH 500
#define HARMLESS_REFERENCES 16
#define BASE_62 "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"

struct demangling {
    struct text *text;
    size_t room;
    jmp_buf escape;
};

size_t demangle_room_for(const char *name)
{
    return MIN(LONGEST_NAME, MOST_GROWTH * strlen(name));
}

/* The demanglers cannot be told to stop, so jump out of them. They allocate nothing. */
static void add_piece(const char *piece, size_t length, void *context)
{
    struct demangling *demangling = context;
    if (length > demangling->room || demangling->text->failed)
        longjmp(demangling->escape, 1);
    demangling->room -= length;
    text_add_bytes(demangling->text, piece, length);
}

static bool demangle_with(__typeof__(rust_demangle_callback) *demangler, int style,
                          const char *name, struct text *text)
{
    const size_t start = text->size;
    struct demangling demangling = {text, demangle_room_for(name)};
    if (!setjmp(demangling.escape))
        if (demangler(name, style, add_piece, &demangling))
            return true;
    text->size = start;
    return false;
}

/* In Rust, G starts a binder (for<'a>). Finds what may be one of more than 63 lifetimes. */
static char *find_long_binder(const char *text)
{
    for (char *at = strchr(text, 'G'); at; at = strchr(at + 1, 'G'))
        if ((at[-1] == 'F' || at[-1] == 'D') && at[1] && strchr(BASE_62, at[1]) && at[2] &&
            strchr(BASE_62, at[2]))
            return at;
    return NULL;
}

/*
 * The demangler loops over a binder's lifetimes even where it prints nothing, so a huge count would
 * hang it. To learn whether a suspicious G is a binder, replace it with H: a binder then no longer
 * parses, while an identifier or a hash still does.
 */
static bool binds_few_lifetimes(const char *name, struct text *text)
{
    if (!starts_with(name, "_R") || !find_long_binder(name))
        return true;
    AUTO_FREE char *probe = strdup(name);
    text->failed |= !probe;
    for (char *at = probe; at && (at = find_long_binder(at));)
        *at = 'H';
    size_t size = text->size;
    bool parses = probe && demangle_with(rust_demangle_callback, STYLE, probe, text);
    text->size = size;
    return parses;
}

bool demangle_rust(const char *name, struct text *text)
{
    /* Rust's older names look like those of C++, but end in a hash. */
    if (starts_with(name, "_Z") && !strstr(name, "17h"))
        return false;
    return binds_few_lifetimes(name, text) &&
           demangle_with(rust_demangle_callback, STYLE, name, text);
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

/* Whether the tree has at most `room` nodes, counting a shared node at each use. */
static bool tree_fits(const struct demangle_component *root, const void *block, size_t nodes,
                      size_t room)
{
    const struct demangle_component *pending[DEMANGLE_RECURSION_LIMIT + 2] = {root};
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

/* libiberty declines longer names unless it is told that the stack will do. */
#define SHORT_CXX_NAME (DEMANGLE_RECURSION_LIMIT / 2)
#define LONGEST_CXX_NAME ((size_t)64 << 10)
#define MOST_PACK_STEPS ((size_t)1 << 28)

/* The parser keeps its nodes on the stack, and may recurse once for each byte. */
#define STACK_PER_BYTE 512
/* The printer recurses up to a limit of its own. */
#define STACK_FOR_PRINTING ((size_t)2 << 20)
/* It also reserves this much for each pair of a template and a reference to a parameter. */
#define STACK_PER_SCOPE 64
#define SMALL_SCOPES ((size_t)256 << 10)
#define LARGEST_SCOPES ((size_t)128 << 20)

struct cxx_name {
    const char *mangled;
    size_t length;
    /* These are upper bounds, as they count the letters of identifiers too. */
    size_t substitutions, templates, parameters, references;
    struct text *text;
    bool is_demangled;
};

/*
 * Whether expanding the name's parameter packs ends in reasonable time. That search visits a shared
 * node at each use and prints nothing, so the limit on output does not stop it.
 */
static bool has_small_packs(const struct cxx_name *name)
{
    const char *mangled = name->mangled;
    if ((name->substitutions <= HARMLESS_REFERENCES && name->length <= SHORT_CXX_NAME) ||
        !(strstr(mangled, "Dp") || strstr(mangled, "sp") || strstr(mangled, "sZ")))
        return true;
    AUTO_FREE void *block = NULL;
    errno = 0;
    const struct demangle_component *root = cplus_demangle_v3_components(mangled, STYLE, &block);
    name->text->failed |= !root && errno == ENOMEM;
    /* Each use of a template's parameter may repeat a search. */
    size_t room = MIN(demangle_room_for(mangled), MOST_PACK_STEPS / (name->parameters + 1));
    return root && tree_fits(root, block, NODES_PER_BYTE * name->length, room);
}

static void demangle_counted(void *context)
{
    struct cxx_name *name = context;
    name->is_demangled = has_small_packs(name) &&
                         demangle_with(cplus_demangle_v3_callback, STYLE | DMGL_NO_RECURSE_LIMIT,
                                       name->mangled, name->text);
}

bool demangle_cxx(const char *mangled, struct text *text)
{
    struct cxx_name name = {.mangled = mangled, .length = strlen(mangled), .text = text};
    if (name.length > LONGEST_CXX_NAME)
        return false;
    for (const char *at = mangled; *at; at++) {
        name.substitutions += *at == 'S';
        name.templates += *at == 'I';
        name.parameters += *at == 'T';
        name.references += (*at == 'R' || *at == 'O') && (at[1] == 'T' || at[1] == 'S');
    }
    uint64_t scopes = (uint64_t)STACK_PER_SCOPE * name.templates * name.references;
    if (name.length <= SHORT_CXX_NAME && scopes <= SMALL_SCOPES)
        demangle_counted(&name);
    else if (scopes <= LARGEST_SCOPES)
        text->failed |= !large_stack_call(
            STACK_FOR_PRINTING + STACK_PER_BYTE * name.length + scopes, demangle_counted, &name);
    return name.is_demangled;
}
