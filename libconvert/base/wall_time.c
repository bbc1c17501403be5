#include "base/wall_time.h"

#include "base/decimal.h"

#include <time.h>

bool wall_time_parse(const char *text, int64_t *time)
{
    if (decimal_parse_fixed(text, strlen(text), 9, time))
        return *time > 0;
    struct tm fields = {0}, zone = {0};
    const char *at = strptime(text, "%Y-%m-%d", &fields);
    if (at && (*at == 'T' || *at == ' '))
        at = strptime(at + 1, "%H:%M:%S", &fields);
    int64_t fraction = 0;
    size_t length = at && *at == '.' ? 1 + strspn(at + 1, "0123456789") : 0;
    if (!at || (length && !decimal_parse_fixed(at, length, 9, &fraction)))
        return false;
    at = at[length] ? strptime(at + length, "%z", &zone) : "";
    *time = nanoseconds_of((struct timespec){timegm(&fields) - zone.tm_gmtoff}) + fraction;
    return at && !*at && *time > 0;
}
