#include "transform/comparison.h"

#include "model/quantity.h"
#include "model/rewrite.h"
#include "model/samples.h"
#include "transform/event_choice.h"

#include <math.h>

#define MEAN_DECIMALS 3
#define COUNTING_DEVIATIONS 3

void comparison_deinit(struct comparison *comparison)
{
    free(comparison->runs.items);
    free(comparison->samples.items);
}

static double share_of_side(const struct comparison *comparison, uint32_t run)
{
    size_t runs = comparison->runs.items[run].is_base
                      ? comparison->base_runs
                      : comparison->runs.count - comparison->base_runs;
    return 1 / (double)runs;
}

static int64_t scaled(int64_t value, double factor)
{
    return factor == 1 ? value
                       : (int64_t)llround(fmax(fmin((double)value * factor, 0x1p62), -0x1p62));
}

static bool move_to_side(const void *context, struct sample *sample)
{
    const struct comparison *comparison = context;
    const struct run *run = &comparison->runs.items[sample->event];
    sample->weight = scaled(sample->weight, run->factor * share_of_side(comparison, sample->event));
    sample->event = run->is_base;
    return true;
}

static pconv_error *list_runs(struct comparison *comparison, struct profile *profile,
                              bool normalizes)
{
    unsigned scale = 0;
    VEC_EACH (event, &profile->events)
        scale = MAX(scale, event->scale);
    /* Means of nanoseconds need no decimals, and means of a few samples do. */
    if ((normalizes || profile->events.count > 2) &&
        unit_nanoseconds(profile_text(profile, profile->events.items->unit)) != 1)
        scale = MAX(scale, MEAN_DECIMALS);
    double total_now = 0;
    for (uint32_t id = 0; id < profile->events.count; id++) {
        const struct event *event = &profile->events.items[id];
        TRY(profile_rescale(profile, id, scale));
        TRY(vec_push(&comparison->runs, (struct run){event->run < 0, 1}));
        comparison->base_runs += event->run < 0;
        total_now += event->run < 0 ? 0 : (double)event->weight;
    }
    total_now /= (double)(comparison->runs.count - comparison->base_runs);
    for (uint32_t id = 0; normalizes && id < profile->events.count; id++)
        if (profile->events.items[id].weight)
            comparison->runs.items[id].factor =
                total_now / (double)profile->events.items[id].weight;
    return NULL;
}

pconv_error *comparison_init(struct comparison *comparison, struct profile *profile,
                             uint32_t compared, struct comparison_method method)
{
    bool weighs_counts = method.counts_samples && !profile->events.items[compared].lacks_counts;
    TRY(profile_keep_event(profile, compared, weighs_counts));
    TRY(list_runs(comparison, profile, method.normalizes));
    VEC_EACH (sample, &profile->samples) {
        int64_t samples = event_samples(profile, &profile->events.items[sample->event],
                                        sample->count, sample->weight);
        TRY(vec_push(&comparison->samples,
                     (struct run_sample){sample->stack, sample->thread, sample->event, samples,
                                         sample->weight}));
    }
    VEC_EACH (moment, &profile->timeline) {
        uint32_t run = profile->samples.items[moment->sample].event;
        moment->weight = scaled(moment->weight, comparison->runs.items[run].factor *
                                                    share_of_side(comparison, run));
    }
    struct event now = profile->events.items[profile_main_event(profile)];
    now.run = 0;
    now.lacks_counts |= weighs_counts;
    profile->events.count = 2;
    profile->events.items[0] = profile->events.items[1] = now;
    profile->events.items[1].run = -1;
    return profile_rewrite(profile, &(struct rewrite){comparison, .edit_sample = move_to_side});
}

/* The one-sided critical value of Student's t at the 1% level, by degrees of freedom. */
static double critical_value(size_t freedom)
{
    static const double values[] = {31.82, 6.96, 4.54, 3.75, 3.36, 3.14, 3.00, 2.90, 2.82, 2.76};
    return freedom <= COUNT_OF(values) ? values[freedom - 1] : 2.33 + 4.3 / (double)freedom;
}

struct change comparison_measure(const struct comparison *comparison,
                                 const struct tally_cell *cells, size_t stride)
{
    size_t runs = comparison->runs.count;
    double means[2] = {0}, counting_variance = 0, squares = 0;
    for (uint32_t id = 0; id < runs; id++) {
        const struct tally_cell *cell = &cells[id * stride];
        double part =
            (double)cell->value * comparison->runs.items[id].factor * share_of_side(comparison, id);
        means[comparison->runs.items[id].is_base] += part;
        counting_variance += cell->samples > 0 ? part * part / (double)cell->samples : 0;
    }
    for (uint32_t id = 0; id < runs; id++)
        squares += pow((double)cells[id * stride].value * comparison->runs.items[id].factor -
                           means[comparison->runs.items[id].is_base],
                       2);
    /* A few runs can agree by luck, so the noise is at least that of counting samples. */
    double noise = COUNTING_DEVIATIONS * sqrt(counting_variance);
    double inverse_runs =
        1 / (double)comparison->base_runs + 1 / (double)(runs - comparison->base_runs);
    if (runs > 2)
        noise = fmax(noise,
                     critical_value(runs - 2) * sqrt(squares / (double)(runs - 2) * inverse_runs));
    return (struct change){means[1], means[0], noise};
}
