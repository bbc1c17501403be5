#include "model/quantity.h"
#include "base/decimal.h"
#include "model/profile.h"

#include <math.h>

struct scale {
    const char *unit, *symbol;
    double size;
};

static const struct scale times[] = {
    {"nanoseconds", "ns", 1},
    {"microseconds", "us", 1e3},
    {"milliseconds", "ms", 1e6},
    {"seconds", "s", 1e9},
    {0},
};

static const struct scale sizes[] = {
    {"bytes", "B", 1},
    {"kilobytes", "KiB", 0x1p10},
    {"megabytes", "MiB", 0x1p20},
    {"gigabytes", "GiB", 0x1p30},
    {0},
};

static bool add_scaled(struct text *text, double value, const char *unit,
                       const struct scale *scales)
{
    const struct scale *given = scales;
    while (given->unit && !same_text(given->unit, unit))
        given++;
    if (!given->unit)
        return false;
    value *= given->size;
    const struct scale *shown = value ? scales : given;
    while (shown[1].unit && fabs(value) >= shown[1].size)
        shown++;
    value /= shown->size;
    int decimals = shown == scales || fabs(value) >= 100 || !value ? 0 : fabs(value) >= 10 ? 1 : 2;
    text_format(text, "%.*f %s", decimals, value, shown->symbol);
    return true;
}

void text_add_quantity(struct text *text, int64_t value, unsigned scale, const char *unit)
{
    double amount = (double)value / (double)power_of_ten(scale);
    if (add_scaled(text, amount, unit, times) || add_scaled(text, amount, unit, sizes))
        return;
    if (value % power_of_ten(scale))
        text_add_decimal(text, (struct decimal){value, scale});
    else
        text_add_grouped(text, value / power_of_ten(scale));
}

static const struct scale *find_scale(const struct scale *scales, const char *word)
{
    for (; scales->unit; scales++)
        if (same_text(scales->symbol, word) ||
            (starts_with(scales->unit, word) && strlen(word) + 1 >= strlen(scales->unit)))
            return scales;
    return NULL;
}

const char *unit_named(const char *word)
{
    static const char *const spellings[][2] = {{"nsec", "ns"},      {"usec", "us"},
                                               {"msec", "ms"},      {"sec", "s"},
                                               {"\xc2\xb5s", "us"}, {"\xce\xbcs", "us"}};
    for (size_t i = 0; i < COUNT_OF(spellings); i++) {
        const char *ending =
            starts_with(word, spellings[i][0]) ? word + strlen(spellings[i][0]) : NULL;
        word = ending && (!*ending || same_text(ending, "s")) ? spellings[i][1] : word;
    }
    const struct scale *scale;
    if ((scale = find_scale(times, word)) || (scale = find_scale(sizes, word)))
        return scale->unit;
    return same_text(word, "samples") || same_text(word, "none") || !*word ? "count" : word;
}

double unit_nanoseconds(const char *unit)
{
    return find_scale(times, unit) ? find_scale(times, unit)->size : 0;
}

double unit_bytes(const char *unit)
{
    return find_scale(sizes, unit) ? find_scale(sizes, unit)->size : 0;
}

const char *unit_event_name(const char *unit)
{
    return find_scale(times, unit)    ? "time"
           : find_scale(sizes, unit)  ? "space"
           : same_text(unit, "count") ? "samples"
                                      : unit;
}

void text_add_amount(struct text *text, double value, unsigned scale, const char *unit)
{
    double amount = fmax(fmin(value / (double)power_of_ten(scale), 0x1p62), -0x1p62);
    unsigned decimals = fabs(amount) < 1000 ? 2 : 0;
    text_add_quantity(text, llround(amount * (double)power_of_ten(decimals)), decimals, unit);
}
