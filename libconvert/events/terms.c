/* Applies the terms of PMU/a=1,b/ to an attr, using the PMU's description in sysfs. */
#include "events/catalogue.h"
#include "events/parse.h"

#include <errno.h>

static __u64 *config_named(struct perf_event_attr *attr, const char *name)
{
    return same_text(name, "config")    ? &attr->config
           : same_text(name, "config1") ? &attr->config1
           : same_text(name, "config2") ? &attr->config2
                                        : NULL;
}

/* Spreads the value's bits, lowest first, over a layout such as "config:0-7,32-35". */
static bool scatter_bits(struct perf_event_attr *attr, char *layout, uint64_t value)
{
    __u64 *config = config_named(attr, strsep(&layout, ":"));
    while (config && layout && *layout >= '0' && *layout <= '9') {
        unsigned long bit = strtoul(layout, &layout, 10);
        unsigned long last = *layout == '-' ? strtoul(layout + 1, &layout, 10) : bit;
        for (; bit <= last && bit < 64; bit++, value >>= 1)
            *config = (*config & ~(UINT64_C(1) << bit)) | (value & 1) << bit;
        layout += *layout == ',';
    }
    return config && !value;
}

static pconv_error *apply_field(struct named_event *event, const char *key, const char *text)
{
    struct perf_event_attr *attr = &event->attr;
    char *end = NULL;
    errno = 0;
    uint64_t value = text ? strtoull(text, &end, starts_with(text, "0x") ? 16 : 10) : 1;
    if (text && (*text < '0' || *text > '9' || *end || errno))
        return error_new(PCONV_ERROR_USAGE, "%s: %s takes a number, not '%s'", event->name, key,
                         text);
    AUTO_FREE struct text layout = {0};
    if (same_text(key, "period") || same_text(key, "freq")) {
        attr->freq = *key == 'f';
        attr->sample_period = value;
    } else if (config_named(attr, key)) {
        *config_named(attr, key) = value;
    } else if (!event->pmu ||
               !system_read(&layout, PMU_FOLDER "%s/format/%s", system_sysfs(), event->pmu, key)) {
        return error_new(PCONV_ERROR_USAGE, "%s: there is no event or term '%s'; see prec --list",
                         event->name, key);
    } else if (!scatter_bits(attr, layout.data, value)) {
        return error_new(PCONV_ERROR_USAGE, "%s: %s cannot hold that value", event->name, key);
    }
    return NULL;
}

/* On a hybrid processor, the upper half of a generic event's config selects the kind of core. */
static bool apply_generic(struct named_event *event, const char *name)
{
    struct event_kind kind;
    if (!event->pmu || !catalogue_find(name, &kind) || kind.type == PERF_TYPE_SOFTWARE)
        return false;
    bool is_hybrid = starts_with(event->pmu, "cpu_");
    if (!is_hybrid && kind.type != PERF_TYPE_RAW)
        return false;
    event->attr.config = kind.config;
    if (kind.type != PERF_TYPE_RAW) {
        event->attr.config |= (uint64_t)event->attr.type << 32;
        event->attr.type = kind.type;
    }
    return true;
}

pconv_error *event_apply_terms(struct named_event *event, char *terms)
{
    AUTO_FREE struct text alias = {0};
    for (char *value; (value = strsep(&terms, ","));) {
        char *key = strsep(&value, "=");
        if (!*key || (!value && apply_generic(event, key)))
            continue;
        if (value && same_text(key, "name")) {
            char *name = strdup(value);
            TRY_ALLOC(name);
            free(event->name);
            event->name = name;
        } else if (!value && event->pmu &&
                   system_read(&alias, PMU_FOLDER "%s/events/%s", system_sysfs(), event->pmu,
                               key)) {
            for (char *rest = alias.data; (value = strsep(&rest, ","));) {
                key = strsep(&value, "=");
                /* A question mark leaves the term to the user. */
                if (!value || !same_text(value, "?"))
                    TRY(apply_field(event, key, value));
            }
        } else {
            TRY(apply_field(event, key, value));
        }
    }
    return NULL;
}
