#include "formats/chrome/times.h"

#include "base/decimal.h"

#include <math.h>

void times_add_moment(struct text *text, uint64_t time)
{
    text_add_decimal(text, (struct decimal){(int64_t)time, MICROSECOND_DECIMALS});
}

static double as_read(uint64_t time)
{
    return (double)time / 1000;
}

void times_add_duration(struct text *text, uint64_t start, uint64_t end, bool ends_early)
{
    double duration = (ends_early ? nextafter(as_read(end), 0) : as_read(end)) - as_read(start);
    if (end > LATEST_EXACT_TIME || duration == as_read(end - start)) {
        times_add_moment(text, end - start);
        return;
    }
    /* Seventeen digits identify any double. printf is avoided because it follows the locale. */
    struct decimal written = {0};
    long double power = 1;
    for (; duration * power < 1e16L; written.scale++)
        power *= 10;
    written.digits = llroundl(duration * power);
    text_add_decimal(text, written);
}
