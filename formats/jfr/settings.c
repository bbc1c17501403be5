#include "formats/jfr/settings.h"

#include "base/decimal.h"
#include "base/sort.h"

#include <stdio.h>

bool jfr_is_setting(const struct jfr_type *type)
{
    return same_text(jfr_short_name(type), "ActiveSetting") ||
           same_text(jfr_short_name(type), "JVMInformation");
}

/* Reads "20 ms" as nanoseconds, and takes a bare number as it is. Anything else gives 0. */
static int64_t amount_of(const char *text)
{
    static const char *const units[] = {"ns", "us", "ms", "s"};
    size_t digits = strspn(text, "0123456789");
    const char *unit = text + digits + strspn(text + digits, " ");
    int64_t amount;
    for (unsigned i = 0; i < COUNT_OF(units); i++)
        if ((!*unit || same_text(unit, units[i])) &&
            decimal_parse_fixed(text, digits, 3 * i, &amount))
            return amount;
    return 0;
}

pconv_error *jfr_settings_note(struct jfr_settings *settings, const struct jfr_values *values,
                               const struct jfr_record *event)
{
    if (jfr_has(event, ROLE_PID))
        settings->pid = (int32_t)jfr_get_number(event, ROLE_PID);
    AUTO_FREE struct text key = {0}, given = {0};
    TRY(jfr_add_text(values, event, ROLE_NAME, &key));
    TRY(jfr_add_text(values, event, ROLE_VALUE, &given));
    const char *name = text_string(&key), *value = text_string(&given);
    const struct jfr_type *subject =
        jfr_type_of(&values->types, (uint64_t)jfr_get_number(event, ROLE_ID));
    if (same_text(name, "event")) {
        settings->is_of_profiler = true;
        snprintf(settings->event, sizeof settings->event, "%s", value);
    }
    if (!subject || !same_text(jfr_short_name(subject), "ExecutionSample"))
        return NULL;
    if (same_text(name, "interval"))
        settings->interval = amount_of(value);
    if (same_text(name, "wall")) {
        settings->adds_wall = *value != '-';
        settings->wall_interval = amount_of(value);
    }
    if (!same_text(name, "period") || !amount_of(value))
        return NULL;
    return vec_push(
        &settings->periods,
        (struct jfr_period){(uint64_t)jfr_get_number(event, ROLE_START_TIME), amount_of(value)});
}

int64_t jfr_period_at(const struct jfr_settings *settings, uint64_t ticks)
{
    size_t before = vec_count_up_to(&settings->periods, ticks);
    return settings->periods.count ? settings->periods.items[before ? before - 1 : 0].nanoseconds
                                   : 0;
}
