/* Taking apart a line of text. */
#pragma once

#include "base/text.h"

static inline bool is_blank(char character)
{
    return character == ' ' || character == '\t';
}

static inline bool is_one_of(char character, const char *characters)
{
    return character && strchr(characters, character);
}

/* The bytes_ functions take text that need not be terminated, such as the start of a file. */

static inline bool bytes_start_with(const void *bytes, size_t size, const char *prefix)
{
    return size >= strlen(prefix) && memcmp(bytes, prefix, strlen(prefix)) == 0;
}

static inline bool bytes_are(const void *bytes, size_t size, const char *text)
{
    return size == strlen(text) && memcmp(bytes, text, size) == 0;
}

static inline bool bytes_contain(const void *bytes, size_t size, const char *text)
{
    return memmem(bytes, size, text, strlen(text));
}

/* How many bytes at the start are among the characters, as strspn counts them. */
static inline size_t bytes_span(const char *bytes, size_t size, const char *characters)
{
    size_t count = 0;
    while (count < size && is_one_of(bytes[count], characters))
        count++;
    return count;
}

static inline char *scan_blanks(char *at)
{
    while (is_blank(*at))
        at++;
    return at;
}

/* Returns the digit's value, or -1 if the character is no hex digit. */
int hex_digit(char character);

/* Reads a hex number of up to 64 bits, with or without "0x". Leaves *at alone if there is none. */
bool scan_hex(char **at, uint64_t *number);
