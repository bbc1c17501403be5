#include "base/scan.h"

int hex_digit(char character)
{
    /* A table, since a branch on digit or letter cannot be predicted. */
    static const int8_t plus_one[256] = {
        ['0'] = 1, 2,  3,  4,  5,  6,          7,  8,  9,  10, ['A'] = 11,
        12,        13, 14, 15, 16, ['a'] = 11, 12, 13, 14, 15, 16};
    return plus_one[(uint8_t)character] - 1;
}

bool scan_hex(char **at, uint64_t *number)
{
    char *next = *at;
    if (next[0] == '0' && (next[1] | 0x20) == 'x')
        next += 2;
    uint64_t value = 0;
    const char *first = next;
    for (int digit; (digit = hex_digit(*next)) >= 0; next++) {
        if (value >> 60)
            return false;
        value = value << 4 | (uint64_t)digit;
    }
    if (next == first)
        return false;
    *number = value;
    *at = next;
    return true;
}
