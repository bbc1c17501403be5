#include "base/decimal.h"

#include <ctype.h>
#include <math.h>
#include <strings.h>

#define LARGEST_EXPONENT 400

static bool is_digit(char character)
{
    return character >= '0' && character <= '9';
}

static bool take_sign(const char **at, const char *end)
{
    bool is_negative = *at < end && **at == '-';
    *at += is_negative || (*at < end && **at == '+');
    return is_negative;
}

static bool read_exponent(const char *at, const char *end, long *exponent)
{
    *exponent = 0;
    if (at == end)
        return true;
    if ((*at++ | 0x20) != 'e')
        return false;
    bool is_negative = take_sign(&at, end);
    const char *first = at;
    for (; at < end && is_digit(*at); at++)
        *exponent = MIN(*exponent * 10 + (*at - '0'), LARGEST_EXPONENT);
    *exponent = is_negative ? -*exponent : *exponent;
    return at == end && at > first;
}

bool decimal_parse(const char *text, size_t length, unsigned most_decimals, struct decimal *number)
{
    const char *end = text + length, *point = NULL, *at;
    bool is_negative = take_sign(&text, end);
    for (at = text; at < end && (is_digit(*at) || (*at == '.' && !point)); at++)
        point = *at == '.' ? at : point;
    long exponent;
    if (at - text == (point != NULL) || !read_exponent(at, end, &exponent))
        return false;
    end = at;
    /* Drop trailing zeros, which would use up digits that a large number needs. */
    while (point && end > point + 1 && end[-1] == '0')
        end--;
    /* Where the next digit stands; 1 is the units. */
    long place = (point ? point : end) - text + exponent;
    int64_t digits = 0;
    for (at = text; at < end && place > -(long)most_decimals; at++) {
        if (at == point)
            continue;
        if (__builtin_mul_overflow(digits, 10, &digits) ||
            __builtin_add_overflow(digits, *at - '0', &digits))
            return false;
        place--;
    }
    at += at == point;
    if (at < end && place == -(long)most_decimals && *at >= '5' &&
        __builtin_add_overflow(digits, 1, &digits))
        return false;
    for (; place > 0; place--)
        if (__builtin_mul_overflow(digits, 10, &digits))
            return false;
    for (; place < 0 && digits % 10 == 0; place++)
        digits /= 10;
    *number = (struct decimal){is_negative ? -digits : digits, (unsigned)-place};
    return true;
}

bool decimal_parse_fixed(const char *text, size_t length, unsigned decimals, int64_t *number)
{
    struct decimal exact;
    if (!decimal_parse(text, length, decimals, &exact))
        return false;
    for (*number = exact.digits; exact.scale < decimals; exact.scale++)
        if (__builtin_mul_overflow(*number, 10, number))
            return false;
    return true;
}

void text_add_decimal(struct text *text, struct decimal number)
{
    for (; number.scale && number.digits % 10 == 0; number.scale--)
        number.digits /= 10;
    if (!number.scale) {
        text_add_signed(text, number.digits);
        return;
    }
    char digits[48], *first = digits + sizeof digits;
    uint64_t rest = magnitude_of(number.digits);
    for (unsigned place = 0; rest || place <= number.scale; place++, rest /= 10) {
        if (place == number.scale)
            *--first = '.';
        *--first = (char)('0' + rest % 10);
    }
    if (number.digits < 0)
        *--first = '-';
    text_add_bytes(text, first, (size_t)(digits + sizeof digits - first));
}

bool decimal_subtract(struct decimal from, struct decimal amount, struct decimal *difference)
{
    while (from.scale != amount.scale) {
        struct decimal *coarser = from.scale < amount.scale ? &from : &amount;
        coarser->scale++;
        if (__builtin_mul_overflow(coarser->digits, 10, &coarser->digits))
            return false;
    }
    difference->scale = from.scale;
    return !__builtin_sub_overflow(from.digits, amount.digits, &difference->digits);
}

double decimal_value(struct decimal number)
{
    double value = (double)number.digits;
    while (number.scale--)
        value /= 10;
    return value;
}

bool decimal_parse_size(const char *text, uint64_t *bytes)
{
    static const char units[] = "KMGT";
    size_t length = strspn(text, "0123456789.");
    const char *rest = text + length, *unit = *rest ? strchr(units, toupper(*rest)) : NULL;
    rest += unit != NULL;
    struct decimal number;
    if ((*rest && strcasecmp(rest, "B") != 0 && (!unit || strcasecmp(rest, "iB") != 0)) ||
        !decimal_parse(text, length, 6, &number))
        return false;
    double size = ldexp(decimal_value(number), unit ? 10 * (int)(unit - units + 1) : 0);
    if (size >= 0x1p63)
        return false;
    *bytes = (uint64_t)size;
    return true;
}
