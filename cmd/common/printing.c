#include "common/printing.h"

#include <string.h>

#include <stdbool.h>

static void print_in_base(uint64_t number, unsigned base)
{
    char digits[20], *first = digits + sizeof digits;
    do
        *--first = "0123456789abcdef"[number % base];
    while (number /= base);
    fwrite_unlocked(first, 1, (size_t)(digits + sizeof digits - first), stdout);
}

void print_decimal(uint64_t number)
{
    print_in_base(number, 10);
}

void print_hex(uint64_t number)
{
    print("0x");
    print_in_base(number, 16);
}

/* The bytes of the character that starts here, or 1 if it is not whole. */
static size_t character_length(const unsigned char *at)
{
    size_t length = *at < 0xc2 || *at > 0xf4 ? 1 : *at < 0xe0 ? 2 : *at < 0xf0 ? 3 : 4;
    for (size_t i = 1; i < length; i++)
        if ((at[i] & 0xc0) != 0x80)
            return 1;
    return length;
}

/* The C1 controls are the two bytes c2 80 to c2 9f, and to some terminals also the second alone. */
static bool is_control(const unsigned char *at)
{
    const unsigned char *last = at + (*at == 0xc2);
    return *at < ' ' || *at == 0x7f || (*last >= 0x80 && *last < 0xa0);
}

/* Nearly all names are printable ASCII, and testing 16 bytes at once shows that quickly. */
static size_t plain_length(const char *text)
{
    typedef signed char block __attribute__((vector_size(16)));
    size_t length = strlen(text), plain = 0;
    for (; length - plain >= sizeof(block); plain += sizeof(block)) {
        block bytes;
        uint64_t halves[2];
        memcpy(&bytes, text + plain, sizeof bytes);
        bytes = (bytes < ' ') | (bytes == 0x7f); /* bytes past ASCII are negative */
        memcpy(halves, &bytes, sizeof halves);
        if (halves[0] | halves[1])
            break;
    }
    while (text[plain] >= ' ' && text[plain] < 0x7f)
        plain++;
    return plain;
}

void print_harmless(const char *text)
{
    for (const unsigned char *at = (const unsigned char *)text;; at++) {
        const unsigned char *run = at;
        at += plain_length((const char *)at);
        while (!is_control(at))
            at += character_length(at);
        fwrite_unlocked(run, 1, (size_t)(at - run), stdout);
        if (!*at)
            return;
        at += *at == 0xc2;
        printf("\\x%02x", *at);
    }
}
