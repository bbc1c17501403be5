#include "formats/pprof/units.h"

#include "model/quantity.h"

#define DECIMALS_PER_STEP 3
#define MOST_STEPS (LARGEST_SCALE / DECIMALS_PER_STEP)
/* Where a sample has this many units on average, rounding it to whole ones changes too little to
 * show. */
#define LARGE_WEIGHT 1000

static const char *const times[] = {"seconds",     "milliseconds", "microseconds", "nanoseconds",
                                    "picoseconds", "femtoseconds", "attoseconds"};
#define NANOSECONDS 3 /* the finest of those that pprof knows */

/* Its place in `times`, or NO_ID. */
static uint32_t find_time(const char *unit)
{
    for (uint32_t i = 0; i <= NANOSECONDS; i++)
        if (same_text(unit, times[i]))
            return i;
    return NO_ID;
}

void text_add_finer_unit(struct text *text, const char *coarse, unsigned steps)
{
    static const char *const prefixes[MOST_STEPS + 1] = {"", "milli", "micro", "nano"};
    uint32_t time = find_time(coarse);
    if (time == NO_ID)
        text_format(text, "%s%s", prefixes[steps], coarse);
    else
        text_add(text, times[time + steps]);
}

struct survey {
    unsigned steps; /* that make all weights whole */
    double mean;    /* of their sizes, in the coarse unit */
};

static struct survey survey_weights(const struct profile *profile, uint32_t event, uint32_t base,
                                    int64_t multiplier)
{
    unsigned scale = profile->events.items[event].scale, decimals = 0;
    double sum = 0, samples = 0;
    VEC_EACH (sample, &profile->samples) {
        if (sample->event != event && sample->event != base)
            continue;
        int64_t weight = sample->weight * multiplier;
        while (weight % power_of_ten(scale - decimals))
            decimals++;
        sum += (double)magnitude_of(weight);
        samples++;
    }
    return (struct survey){(decimals + DECIMALS_PER_STEP - 1) / DECIMALS_PER_STEP,
                           sum / MAX(samples, 1) / (double)power_of_ten(scale)};
}

struct whole_unit whole_unit_choose(const struct profile *profile, uint32_t id, uint32_t base)
{
    const struct event *event = &profile->events.items[id];
    struct whole_unit unit = {profile_text(profile, event->unit), .multiplier = 1, .divisor = 1};
    if (!event->scale)
        return unit;
    uint64_t extent =
        MAX(event->weight_extent, base == NO_ID ? 0 : profile->events.items[base].weight_extent);
    int64_t room = INT64_MAX / (int64_t)MAX(extent, 1), bytes = (int64_t)unit_bytes(unit.coarse);
    struct survey survey = survey_weights(profile, id, base, 1);
    if (survey.steps && bytes > 1 && bytes <= room) {
        unit.coarse = "bytes";
        unit.multiplier = bytes;
        survey = survey_weights(profile, id, base, bytes);
    }
    unit.steps = survey.steps;

    /*
     * pprof cannot convert units finer than nanoseconds, so stop there if rounding does no harm. A
     * comparison's means can have endless decimals, so they are rounded in the same way.
     */
    uint32_t time = find_time(unit.coarse);
    unsigned known_steps = time == NO_ID ? 0 : NANOSECONDS - time;
    if ((time != NO_ID || base != NO_ID) &&
        survey.mean * (double)power_of_ten(DECIMALS_PER_STEP * known_steps) >= LARGE_WEIGHT)
        unit.steps = MIN(unit.steps, known_steps);

    unsigned decimals = DECIMALS_PER_STEP * unit.steps;
    if (decimals > event->scale && power_of_ten(decimals - event->scale) > room / unit.multiplier)
        decimals = DECIMALS_PER_STEP * --unit.steps;
    if (decimals > event->scale)
        unit.multiplier *= power_of_ten(decimals - event->scale);
    else
        unit.divisor = power_of_ten(event->scale - decimals);
    return unit;
}

static pconv_error *add_note(struct unit_notes *notes, const char *type, size_t length,
                             struct unit_note note)
{
    uint32_t id;
    TRY(pool_intern_bytes(&notes->types, type, length, &id));
    return id > notes->list.count ? vec_push(&notes->list, note) : NULL;
}

pconv_error *unit_notes_add(struct unit_notes *notes, const char *comment)
{
    if (starts_with(comment, UNIT_COMMENT)) {
        const char *type = comment + strlen(UNIT_COMMENT), *tab = strrchr(type, '\t');
        return tab ? add_note(notes, type, (size_t)(tab - type), (struct unit_note){tab + 1})
                   : NULL;
    }
    if (!starts_with(comment, SCALE_COMMENT "1"))
        return NULL;
    const char *zeros = comment + strlen(SCALE_COMMENT "1");
    size_t scale = strspn(zeros, "0");
    if (scale > LARGEST_SCALE || zeros[scale] != ' ')
        return NULL;
    const char *type = zeros + scale + 1;
    return add_note(notes, type, strlen(type), (struct unit_note){.scale = (unsigned)scale});
}

/* The steps are not in the comment, since pprof may change the unit when it merges files. */
pconv_error *unit_notes_restore(const struct unit_notes *notes, const char *type, const char **unit,
                                unsigned *scale)
{
    uint32_t id = pool_find(&notes->types, type);
    struct unit_note note = id && id != NO_ID ? notes->list.items[id - 1] : (struct unit_note){0};
    *scale = note.scale;
    for (unsigned steps = 1; note.coarse && steps <= MOST_STEPS; steps++) {
        AUTO_FREE struct text finer = {0};
        text_add_finer_unit(&finer, note.coarse, steps);
        TRY(text_error(&finer));
        if (same_text(text_string(&finer), *unit)) {
            *unit = note.coarse;
            *scale = DECIMALS_PER_STEP * steps;
            break;
        }
    }
    return NULL;
}

void unit_notes_deinit(struct unit_notes *notes)
{
    pool_deinit(&notes->types);
    free(notes->list.items);
}
