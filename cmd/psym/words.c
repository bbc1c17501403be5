#include "psym/words.h"

#include "psym/input.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

bool parse_address(const char *word, size_t length, uint64_t *address)
{
    size_t at = length > 2 && word[0] == '0' && (word[1] | 0x20) == 'x' ? 2 : 0;
    for (*address = 0; at < length; at++) {
        unsigned char digit = (unsigned char)word[at];
        if (!isxdigit(digit) || *address >> 60)
            return false;
        *address = *address << 4 | (digit <= '9' ? digit - '0' : (digit | 0x20) - 'a' + 10);
    }
    return length;
}

bool may_be_name(const char *word, size_t length)
{
    return length && (isalpha((unsigned char)*word) || (*word && strchr("_.$(<", *word)));
}

/* Cuts the separator and a number off the end of the text, if they are there. */
static bool take_number(char *text, char separator, uint64_t *number)
{
    char *start = strrchr(text, separator), *end;
    if (!start || !isdigit((unsigned char)start[1]))
        return false;
    uint64_t value = strtoull(start + 1, &end, (start[2] | 0x20) == 'x' ? 16 : 10);
    if (*end)
        return false;
    *start = '\0';
    *number = value;
    return true;
}

static bool add_place(void *context, const pconv_symbol *symbol)
{
    struct places *places = context;
    places->addresses =
        allocated(reallocarray(places->addresses, places->count + 1, sizeof *places->addresses));
    places->addresses[places->count++] = symbol->address + places->offset;
    return true;
}

struct places find_places(const struct command *command, pconv_symbols *symbols, const char *word,
                          size_t length)
{
    char *name = allocated(strndup(word, length));
    struct places places = {0};
    uint64_t size = 0;
    /* Without an offset before it, a slash and a number are part of the name, as in Erlang. */
    if (strchr(name, '+'))
        take_number(name, '/', &size);
    take_number(name, '+', &places.offset);
    if (!size || places.offset <= size)
        exit_on_error(command, pconv_symbols_find_name(symbols, name, size, add_place, &places));
    free(name);
    places.reason = size ? "no function has this name and size; the symbols may be of another build"
                         : "not a hexadecimal address, and no symbol has this name";
    return places;
}

static bool copy_symbol(void *copy, const pconv_symbol *symbol)
{
    *(pconv_symbol *)copy =
        (pconv_symbol){symbol->address, symbol->size, .name = allocated(strdup(symbol->name))};
    return false;
}

pconv_symbol find_holder(const struct command *command, pconv_symbols *symbols, uint64_t address)
{
    pconv_symbol holder = {0};
    exit_on_error(command, pconv_symbols_find_address(symbols, address, copy_symbol, &holder));
    return holder;
}
