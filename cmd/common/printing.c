#include "common/printing.h"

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

/* The C1 controls are the two bytes c2 80 to c2 9f, and to some terminals also the second alone. */
static bool is_control(const unsigned char *at, bool follows_ascii)
{
    const unsigned char *last = at + (*at == 0xc2);
    return *at < ' ' || *at == 0x7f ||
           ((follows_ascii || last > at) && *last >= 0x80 && *last < 0xa0);
}

void print_harmless(const char *text)
{
    for (const unsigned char *at = (const unsigned char *)text;; at++) {
        const unsigned char *run = at;
        while (!is_control(at, at == run || at[-1] < 0x80))
            at++;
        fwrite_unlocked(run, 1, (size_t)(at - run), stdout);
        if (!*at)
            return;
        at += *at == 0xc2;
        printf("\\x%02x", *at);
    }
}
