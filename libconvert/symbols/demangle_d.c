/*
 * D's names, by the grammar in its ABI specification, spelled as c++filt spells them. libiberty's
 * demangler is not used: nothing stops it on a name that explodes, it exits when memory runs out,
 * and it declines thunks and `return scope` parameters.
 */
#include "base/scan.h"
#include "symbols/demangle.h"

#include <inttypes.h>

#define DIGITS "0123456789"
#define HEX_DIGITS DIGITS "ABCDEFabcdef"
#define DEEPEST_NESTING 256

/* The functions that take one return false if the name does not go on as they expect. */
struct parser {
    const char *start, *at, *end;
    struct text *text;
    size_t room; /* what is left of the budget for steps and output bytes */
    unsigned depth;
};

struct code {
    const char *mangled, *shown;
};

static const struct code basic_types[] = {
    {"v", "void"},         {"g", "byte"},           {"h", "ubyte"},
    {"s", "short"},        {"t", "ushort"},         {"i", "int"},
    {"k", "uint"},         {"l", "long"},           {"m", "ulong"},
    {"zi", "cent"},        {"zk", "ucent"},         {"f", "float"},
    {"d", "double"},       {"e", "real"},           {"o", "ifloat"},
    {"p", "idouble"},      {"j", "ireal"},          {"q", "cfloat"},
    {"r", "cdouble"},      {"c", "creal"},          {"b", "bool"},
    {"a", "char"},         {"u", "wchar"},          {"w", "dchar"},
    {"n", "typeof(null)"}, {"Nn", "typeof(*null)"}, {0}};
static const struct code type_constructors[] = {{"x", "const("},     {"y", "immutable("},
                                                {"O", "shared("},    {"Ng", "inout("},
                                                {"Nh", "__vector("}, {0}};
static const struct code this_modifiers[] = {
    {"x", " const"}, {"y", " immutable"}, {"O", " shared"}, {"Ng", " inout"}, {0}};
static const struct code conventions[] = {{"F", ""},
                                          {"U", "extern(C) "},
                                          {"W", "extern(Windows) "},
                                          {"R", "extern(C++) "},
                                          {"Y", "extern(Objective-C) "},
                                          {0}};
static const struct code attributes[] = {{"Na", "pure "},
                                         {"Nb", "nothrow "},
                                         {"Nc", "ref "},
                                         {"Nd", "@property "},
                                         {"Ne", "@trusted "},
                                         {"Nf", "@safe "},
                                         {"Ni", "@nogc "},
                                         {"Nj", "return "},
                                         {"Nl", "scope "},
                                         {"Nm", "@live "},
                                         {0}};
static const struct code storage_classes[] = {
    {"M", "scope "}, {"Nk", "return "}, {"I", "in "}, {"J", "out "},
    {"K", "ref "},   {"L", "lazy "},    {0}};
static const struct code special_members[] = {
    {"6__ctor", "this"}, {"6__dtor", "~this"}, {"10__postblitMFZ", "this(this)"}, {0}};
static const struct code special_reals[] = {{"NAN", "NaN"}, {"INF", "Inf"}, {"NINF", "-Inf"}, {0}};

static bool spend(struct parser *parser, size_t amount)
{
    parser->room = parser->room > amount && !parser->text->failed ? parser->room - amount : 0;
    return parser->room;
}

static bool add_bytes(struct parser *parser, const char *bytes, size_t size)
{
    if (spend(parser, size))
        text_add_bytes(parser->text, bytes, size);
    return parser->room;
}

static bool add(struct parser *parser, const char *string)
{
    return add_bytes(parser, string, strlen(string));
}

/* Takes back the output past `size`. */
static bool cut(struct parser *parser, size_t size)
{
    parser->text->size = size;
    return true;
}

/* Moves a part of the output to its end, since D mangles in another order than it is written. */
static bool move_to_end(struct parser *parser, size_t from, size_t to)
{
    struct text *text = parser->text;
    char *room = text_room(text, to - from);
    if (!room)
        return false;
    memcpy(room, text->data + from, to - from);
    memmove(text->data + from, text->data + to, text->size - from);
    return true;
}

static bool take(struct parser *parser, const char *prefix)
{
    if (*parser->at != *prefix || !starts_with(parser->at, prefix))
        return false;
    parser->at += strlen(prefix);
    return true;
}

static bool translate(struct parser *parser, const struct code *codes)
{
    for (; codes->mangled; codes++)
        if (take(parser, codes->mangled))
            return add(parser, codes->shown);
    return false;
}

static bool translate_all(struct parser *parser, const struct code *codes)
{
    while (translate(parser, codes))
        continue;
    return parser->room;
}

static bool copy_run(struct parser *parser, const char *letters)
{
    size_t length = strspn(parser->at, letters);
    parser->at += length;
    return length && add_bytes(parser, parser->at - length, length);
}

static bool take_number(struct parser *parser, uint64_t *number)
{
    const char *first = parser->at;
    for (*number = 0; is_one_of(*parser->at, DIGITS) && parser->at - first < 10; parser->at++)
        *number = *number * 10 + (uint64_t)(*parser->at - '0');
    return parser->at > first && !is_one_of(*parser->at, DIGITS);
}

/* Q, then a distance back in base 26 whose last digit is in lower case. Returns NULL if not. */
static const char *take_reference(struct parser *parser)
{
    const char *from = parser->at;
    if (!take(parser, "Q"))
        return NULL;
    size_t distance = 0, most = (size_t)(from - parser->start);
    while (*parser->at >= 'A' && *parser->at <= 'Z' && distance <= most && spend(parser, 1))
        distance = (distance + (size_t)(*parser->at++ - 'A')) * 26;
    if (*parser->at < 'a' || *parser->at > 'z')
        return NULL;
    distance += (size_t)(*parser->at++ - 'a');
    return distance && distance <= most ? from - distance : NULL;
}

/* The next letter, or the one that a reference there leads to. */
static char peek(struct parser *parser)
{
    const char *at = parser->at, *target = take_reference(parser);
    parser->at = at;
    return *(target ? target : at);
}

static bool is_at_symbol(struct parser *parser)
{
    return is_one_of(peek(parser), DIGITS) || starts_with(parser->at, "__T") ||
           starts_with(parser->at, "__U");
}

typedef bool rule(struct parser *parser);

/* Every cycle in the grammar passes through here. */
static bool nest(struct parser *parser, rule *parse)
{
    if (++parser->depth > DEEPEST_NESTING)
        parser->room = 0;
    bool parsed = spend(parser, 1) && parse(parser);
    parser->depth--;
    return parsed;
}

/* Applies the rule here, or where a reference here leads. */
static bool follow(struct parser *parser, rule *parse)
{
    if (*parser->at != 'Q')
        return nest(parser, parse);
    const char *target = take_reference(parser), *next = parser->at;
    parser->at = target ? target : next;
    bool parsed = target && nest(parser, parse);
    parser->at = next;
    return parsed;
}

/* A count, then that many items. */
static bool parse_list(struct parser *parser, const char *open, rule *parse, const char *close)
{
    uint64_t count;
    if (!take_number(parser, &count) || !add(parser, open))
        return false;
    for (uint64_t i = 0; i < count; i++)
        if (!add(parser, i ? ", " : "") || !nest(parser, parse))
            return false;
    return add(parser, close);
}

static rule parse_type, parse_value, parse_symbol, parse_scoped_name;

static bool parse_parameters(struct parser *parser)
{
    add(parser, "(");
    for (const char *comma = "";; comma = ", ") {
        if (take(parser, "Z"))
            return add(parser, ")");
        if (take(parser, "X"))
            return add(parser, "...)");
        if (take(parser, "Y"))
            return add(parser, comma) && add(parser, "...)");
        if (!add(parser, comma) || !translate_all(parser, storage_classes) ||
            !follow(parser, parse_type))
            return false;
    }
}

/* Of a function that is being named, only the parameters are shown. */
static bool parse_signature(struct parser *parser)
{
    size_t size = parser->text->size;
    return translate(parser, conventions) && translate_all(parser, attributes) &&
           cut(parser, size) && parse_parameters(parser);
}

static bool parse_function_type(struct parser *parser)
{
    if (!translate(parser, conventions))
        return false;
    size_t attributes_at = parser->text->size;
    translate_all(parser, attributes);
    size_t parameters_at = parser->text->size;
    if (!parse_parameters(parser) || !add(parser, " "))
        return false;
    size_t result_at = parser->text->size;
    return follow(parser, parse_type) && move_to_end(parser, parameters_at, result_at) &&
           move_to_end(parser, attributes_at, parameters_at);
}

static bool parse_type(struct parser *parser)
{
    size_t first = parser->text->size;
    if (take(parser, "S") || take(parser, "C") || take(parser, "E") || take(parser, "T"))
        return nest(parser, parse_scoped_name);
    if (translate(parser, basic_types))
        return true;
    if (translate(parser, type_constructors))
        return follow(parser, parse_type) && add(parser, ")");
    if (take(parser, "A"))
        return follow(parser, parse_type) && add(parser, "[]");
    if (take(parser, "B"))
        return parse_list(parser, "Tuple!(", parse_type, ")");
    if (*parser->at == 'Q')
        return follow(parser, parse_type);
    if (take(parser, "P") && !is_one_of(*parser->at, "FUWRY"))
        return follow(parser, parse_type) && add(parser, "*");

    /* An array's key or size, and a delegate's modifiers, come first and are shown last. */
    bool is_delegate = take(parser, "D"), parsed;
    if (is_delegate)
        parsed = translate_all(parser, this_modifiers);
    else if (take(parser, "G"))
        parsed = add(parser, "[") && copy_run(parser, DIGITS) && add(parser, "]");
    else if (take(parser, "H"))
        parsed = add(parser, "[") && follow(parser, parse_type) && add(parser, "]");
    else
        return nest(parser, parse_function_type) && add(parser, "function");
    size_t rest = parser->text->size;
    return parsed && follow(parser, is_delegate ? parse_function_type : parse_type) &&
           add(parser, is_delegate ? "delegate" : "") && move_to_end(parser, first, rest);
}

static bool parse_integer(struct parser *parser, char type)
{
    if (!is_one_of(type, "abuw"))
        return copy_run(parser, DIGITS) && add(parser, is_one_of(type, "htkm") ? "u" : "") &&
               add(parser, is_one_of(type, "lm") ? "L" : "");
    uint64_t number;
    if (!take_number(parser, &number))
        return false;
    if (type == 'b')
        return add(parser, number ? "true" : "false");
    if (type == 'a' && number >= ' ' && number <= '~')
        text_format(parser->text, "'%c'", (char)number);
    else if (type == 'a')
        text_format(parser->text, "'\\x%02" PRIx64 "'", number);
    else if (type == 'u')
        text_format(parser->text, "'\\u%04" PRIx64 "'", number);
    else
        text_format(parser->text, "'\\U%08" PRIx64 "'", number);
    return spend(parser, sizeof "'\\U00000000'");
}

static bool parse_real(struct parser *parser)
{
    if (translate(parser, special_reals))
        return true;
    add(parser, take(parser, "N") ? "-0x" : "0x");
    if (!is_one_of(*parser->at, HEX_DIGITS) || !add_bytes(parser, parser->at++, 1))
        return false;
    add(parser, ".");
    copy_run(parser, HEX_DIGITS);
    return take(parser, "P") && add(parser, take(parser, "N") ? "p-" : "p") &&
           copy_run(parser, DIGITS);
}

/* The width of its characters, a length, _ and the bytes in hexadecimal. */
static bool parse_string(struct parser *parser)
{
    static const char controls[] = "\t\n\v\f\r", escapes[] = "tnvfr";
    const char *width = parser->at++;
    uint64_t length;
    if (!take_number(parser, &length) || !take(parser, "_") || !add(parser, "\""))
        return false;
    for (; length-- && parser->room; parser->at += 2) {
        if (!is_one_of(parser->at[0], HEX_DIGITS) || !is_one_of(parser->at[1], HEX_DIGITS))
            return false;
        char byte = (char)strtoul((char[]){parser->at[0], parser->at[1], 0}, NULL, 16);
        if (byte >= ' ' && byte <= '~')
            add_bytes(parser, &byte, 1);
        else if (is_one_of(byte, controls))
            add(parser, (char[]){'\\', escapes[byte - *controls], 0});
        else
            add(parser, (char[]){'\\', 'x', parser->at[0], parser->at[1], 0});
    }
    return add(parser, "\"") && add_bytes(parser, width, *width != 'a');
}

static bool parse_pair(struct parser *parser)
{
    return nest(parser, parse_value) && add(parser, ":") && nest(parser, parse_value);
}

/* `type` is the first letter of the value's type, or 0 inside a literal, where none is given. */
static bool parse_value_of(struct parser *parser, char type)
{
    if (take(parser, "n"))
        return add(parser, "null");
    if (take(parser, "N"))
        return add(parser, "-") && parse_integer(parser, type);
    if (take(parser, "i") || is_one_of(*parser->at, DIGITS))
        return parse_integer(parser, type);
    if (take(parser, "e"))
        return parse_real(parser);
    if (take(parser, "c"))
        return parse_real(parser) && take(parser, "c") && add(parser, "+") && parse_real(parser) &&
               add(parser, "i");
    if (take(parser, "A"))
        return parse_list(parser, "[", type == 'H' ? parse_pair : parse_value, "]");
    if (take(parser, "S"))
        return parse_list(parser, "(", parse_value, ")");
    if (take(parser, "f_D"))
        return nest(parser, parse_symbol);
    return is_one_of(*parser->at, "awd") && parse_string(parser);
}

static bool parse_value(struct parser *parser)
{
    return parse_value_of(parser, 0);
}

/* A length, then that many letters. */
static bool parse_word(struct parser *parser)
{
    uint64_t length;
    if (translate(parser, special_members))
        return true;
    if (!take_number(parser, &length) || !length || length > (size_t)(parser->end - parser->at))
        return false;
    parser->at += length;
    return add_bytes(parser, parser->at - length, length);
}

static bool parse_template_argument(struct parser *parser)
{
    take(parser, "H"); /* it matched a specialization */
    if (take(parser, "T"))
        return follow(parser, parse_type);
    if (take(parser, "S"))
        return nest(parser, take(parser, "_D") ? parse_symbol : parse_scoped_name);
    if (take(parser, "X"))
        return parse_word(parser);
    if (!take(parser, "V"))
        return false;
    size_t size = parser->text->size;
    char type = peek(parser);
    /* Only a struct's literal is shown with its type. */
    return follow(parser, parse_type) && (*parser->at == 'S' || cut(parser, size)) &&
           parse_value_of(parser, type);
}

/* Skips a scope of the form __S123, which only tells local functions of one name apart. */
static bool take_false_parent(struct parser *parser)
{
    const char *at = parser->at;
    uint64_t length;
    if (take_number(parser, &length) && length > 3 && take(parser, "__S")) {
        for (length -= 3; length && is_one_of(*parser->at, DIGITS) && spend(parser, 1); length--)
            parser->at++;
        if (!length)
            return true;
    }
    parser->at = at;
    return false;
}

static bool parse_identifier(struct parser *parser)
{
    while ((take(parser, "0") || take_false_parent(parser)) && spend(parser, 1))
        continue;
    /* Before version 2.077, a template's instance had a length too. */
    const char *at = parser->at;
    uint64_t length;
    take_number(parser, &length);
    if (!take(parser, "__T") && !take(parser, "__U")) {
        parser->at = at;
        return follow(parser, parse_word);
    }
    if (!follow(parser, parse_word) || !add(parser, "!("))
        return false;
    for (const char *comma = ""; !take(parser, "Z"); comma = ", ")
        if (!add(parser, comma) || !nest(parser, parse_template_argument))
            return false;
    return add(parser, ")");
}

/*
 * Adds the parameters that follow a function's name. In the name of a type, the same letters may
 * belong to what comes next; they are a function's only if the name goes on after them.
 */
static void try_signature(struct parser *parser, bool is_in_type)
{
    const char *at = parser->at;
    size_t first = parser->text->size;
    bool is_member = take(parser, "M");
    if (is_member)
        translate_all(parser, this_modifiers);
    if (is_in_type)
        cut(parser, first);
    size_t rest = parser->text->size;
    /* A reference stands for the type of the result too, so it is left to be read as the type. */
    const char *reference = is_member && !is_in_type && *parser->at == 'Q' ? parser->at : NULL;
    if ((reference || is_one_of(*parser->at, "FUWRY")) && follow(parser, parse_signature) &&
        (!is_in_type || is_at_symbol(parser)) && move_to_end(parser, first, rest)) {
        parser->at = reference ? reference : parser->at;
        return;
    }
    parser->at = at;
    cut(parser, first);
}

static bool parse_path(struct parser *parser, bool is_in_type)
{
    do {
        if (!nest(parser, parse_identifier))
            return false;
        try_signature(parser, is_in_type);
    } while (is_at_symbol(parser) && add(parser, "."));
    return true;
}

static bool parse_scoped_name(struct parser *parser)
{
    return parse_path(parser, true);
}

/* What follows _D: a path, then a type that is not shown, or Z for none. */
static bool parse_symbol(struct parser *parser)
{
    if (!is_at_symbol(parser) || !parse_path(parser, false))
        return false;
    size_t size = parser->text->size;
    return take(parser, "Z") || (follow(parser, parse_type) && cut(parser, size));
}

/* LDC starts a thunk's name with _DThn16_, and the other compilers with _DTi16_D. */
static bool parse_name(struct parser *parser)
{
    uint64_t offset;
    if (same_text(parser->at, "_Dmain"))
        return take(parser, "_Dmain") && add(parser, "D main");
    if (take(parser, "_DThn") || take(parser, "_DTi"))
        return take_number(parser, &offset) && (take(parser, "_D") || take(parser, "_")) &&
               add(parser, "non-virtual thunk to ") && parse_symbol(parser);
    return take(parser, "_D") && parse_symbol(parser);
}

bool demangle_d(const char *name, struct text *text)
{
    size_t size = text->size;
    struct parser parser = {name, name, name + strlen(name), text, demangle_room_for(name)};
    if (parse_name(&parser) && !*parser.at && parser.room)
        return true;
    text->size = size;
    return false;
}
