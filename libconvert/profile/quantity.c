#include "profile/quantity.h"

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

void text_add_quantity(struct text *text, int64_t value, const char *unit)
{
    if (!add_scaled(text, (double)value, unit, times) &&
        !add_scaled(text, (double)value, unit, sizes))
        text_add_grouped(text, value);
}
