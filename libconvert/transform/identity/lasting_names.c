#include "transform/identity/lasting_names.h"

#include <ctype.h>

#define DIGITS "0123456789"
#define HEX_DIGITS DIGITS "abcdef"
#define WORD DIGITS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"

/* A marker, and then a run of characters that changes between runs. */
struct changing_part {
    const char *context; /* must occur somewhere in the name */
    const char *marker;
    const char *kept; /* the start of the marker that stays in the name */
    const char *characters;
    size_t fewest;
};

static const struct changing_part addresses[] = {
    /* The JVM's hidden classes, as perf maps, JVMTI and Flight Recorder spell them. */
    {"", "/0x", "", HEX_DIGITS, 16},
    {"", ".0x", "", HEX_DIGITS, 16},
    {"Lambda", "/0x", "", HEX_DIGITS, 8},
    {"Lambda", "+0x", "", HEX_DIGITS, 8},
    /* Java 8 and Flight Recorder add a hash code. */
    {"Lambda", "/", "", DIGITS, 4},
    {"Lambda", ".", "", DIGITS, 4},
    /* Proxies of CGLIB and Byte Buddy. */
    {"", "CGLIB$$", "CGLIB", HEX_DIGITS, 5},
    {"", "$HibernateProxy$", "$HibernateProxy", WORD, 8},
    {"", "$MockitoMock$", "$MockitoMock", WORD, 8},
    {"", "$ByteBuddy$", "$ByteBuddy", WORD, 8},
    /* Ruby's anonymous classes, and Python's objects. */
    {"#<", ":0x", "", HEX_DIGITS, 8},
    {"<", " at 0x", "", HEX_DIGITS, 8},
};

static const struct changing_part serial_numbers[] = {
    {"", "$$Lambda$", "$$Lambda", DIGITS, 1},
    {"", "$Proxy", "$Proxy", DIGITS, 1},
    {"$Proxy", "proxy", "proxy", DIGITS, 1},
    {"reflect", "Accessor", "Accessor", DIGITS, 1},
    /* .NET's compiled expressions. */
    {"", "lambda_method", "lambda_method", DIGITS, 1},
};

static void cut_out(char *name, const struct changing_part *part)
{
    char *written = name;
    const char *rest = name;
    for (const char *marker; (marker = strstr(rest, part->marker));) {
        const char *run = marker + strlen(part->marker);
        size_t length = strspn(run, part->characters);
        bool is_cut = length >= part->fewest && !isalnum((unsigned char)run[length]);
        size_t kept = (size_t)((is_cut ? marker + strlen(part->kept) : run) - rest);
        written = (char *)memmove(written, rest, kept) + kept;
        rest = is_cut ? run + length : run;
    }
    memmove(written, rest, strlen(rest) + 1);
}

static pconv_error *drop_parts(struct string_pool *strings, const struct changing_part *parts,
                               size_t count, uint32_t *id)
{
    AUTO_FREE char *name = strdup(pool_text(strings, *id));
    TRY_ALLOC(name);
    for (size_t i = 0; i < count; i++)
        if (strstr(name, parts[i].context))
            cut_out(name, &parts[i]);
    return *name ? pool_intern(strings, name, id) : NULL;
}

pconv_error *name_drop_addresses(struct string_pool *strings, uint32_t *name)
{
    const char *text = pool_text(strings, *name);
    if (!strchr(text, '$') && !strstr(text, "0x"))
        return NULL;
    return drop_parts(strings, addresses, COUNT_OF(addresses), name);
}

pconv_error *name_drop_serial_numbers(struct string_pool *strings, uint32_t *name)
{
    return drop_parts(strings, serial_numbers, COUNT_OF(serial_numbers), name);
}
