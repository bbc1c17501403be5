/* From the profile that was read to the one that is shown. */
#include "base/sort.h"
#include "base/wall_time.h"
#include "convert/conversion.h"
#include "convert/report.h"
#include "model/rewrite.h"
#include "symbolize/code_reader.h"
#include "transform/event_choice.h"
#include "transform/frame_filter.h"
#include "transform/identity/identify.h"
#include "transform/kernel_addresses.h"
#include "transform/off_cpu_time.h"
#include "transform/runtime_folding.h"
#include "views/ranking.h"
#include "views/tally.h"

static pconv_error *explain_empty_selection(struct conversion *conversion)
{
    AUTO_FREE struct text choices = {0};
    sample_filter_describe_choices(&conversion->sample_filter, &conversion->profile, &choices);
    return feedback_damage(&conversion->feedback, "no sample is selected%s", text_string(&choices));
}

static pconv_error *filter(struct conversion *conversion)
{
    const size_t most_shown = 5;
    struct profile *profile = &conversion->profile;
    pconv_profile before = {profile, &conversion->options->render, profile_main_event(profile),
                            NO_ID};
    SCOPED(ranking_deinit) struct ranking ranking = {0};
    TRY(ranking_init(&ranking, &before, BY_FUNCTION, SORT_BY_SELF));
    TRY(profile_filter(profile, &conversion->options->filters));
    if (profile->samples.count || !ranking.rows.count)
        return NULL;
    AUTO_FREE struct text busiest = {0};
    for (size_t i = 0; i < MIN(ranking.rows.count, most_shown); i++) {
        const struct ranked_row *row = &ranking.rows.items[i];
        text_format(&busiest, row->file ? "%s%.80s (%s)" : "%s%.80s", i ? ", " : "",
                    ranking_text(&ranking, row->bare_name),
                    file_name_of(ranking_text(&ranking, row->file)));
    }
    return feedback_damage(&conversion->feedback,
                           "the filters leave no sample; the busiest functions were %s",
                           text_string(&busiest));
}

static pconv_error *choose_event(struct conversion *conversion, unsigned traits)
{
    struct profile *profile = &conversion->profile;
    uint32_t event = profile_main_event(profile);
    bool wants_counts;
    if (conversion->options->reading.event) {
        TRY(profile_find_event(profile, conversion->options->reading.event, &event, &wants_counts));
        return profile_keep_event(profile, event, wants_counts);
    }
    size_t others = 0;
    VEC_EACH (other, &profile->events)
        others += other->count && other->run >= 0 &&
                  !events_are_alike(profile, other, &profile->events.items[event]);
    if (conversion->options->split_by == SPLIT_BY_EVENT)
        traits &= ~(unsigned)PCONV_FORMAT_ONE_EVENT;
    if (!others ||
        (!(traits & PCONV_FORMAT_ONE_EVENT) && profile_base_event(profile, event) == NO_ID))
        return NULL;
    AUTO_FREE struct text events = {0};
    profile_describe_events(profile, &events);
    return feedback_warn(&conversion->feedback, "showing only %s; --event chooses among %s",
                         profile_text(profile, profile->events.items[event].name),
                         text_string(&events));
}

static pconv_error *check_rates(struct conversion *conversion, const struct event *event)
{
    const double tolerance = 1.1;
    const struct profile *profile = &conversion->profile;
    if (conversion->options->render.weight != WEIGH_SAMPLES ||
        conversion->options->render.normalize || !event->is_cpu_time || !event->count)
        return NULL;
    VEC_EACH (other, &profile->events) {
        double ratio = (double)other->weight * (double)event->count /
                       ((double)event->weight * (double)other->count);
        if (other->count && events_are_alike(profile, other, event) &&
            (ratio > tolerance || ratio < 1 / tolerance))
            return feedback_warn(
                &conversion->feedback,
                "the runs were sampled at different rates, so their samples cannot be compared; leave out --weight samples");
    }
    return NULL;
}

static pconv_error *compare(struct conversion *conversion)
{
    struct profile *profile = &conversion->profile;
    uint32_t event = profile_main_event(profile);
    bool has_later_side = event != NO_ID && profile->events.items[event].run >= 0;
    if (has_later_side && profile_base_event(profile, event) != NO_ID) {
        TRY(check_rates(conversion, &profile->events.items[event]));
        const struct render_options *render = &conversion->options->render;
        conversion->view.comparison = &conversion->comparison;
        return comparison_init(
            &conversion->comparison, profile, event,
            (struct comparison_method){.counts_samples = render->weight == WEIGH_SAMPLES,
                                       .normalizes = render->normalize});
    }
    if (!conversion->options->bases.count)
        return NULL;
    if (!has_later_side)
        return error_new(PCONV_ERROR_INPUT, "the inputs have no samples to compare with the base");
    return error_new(
        PCONV_ERROR_INPUT,
        "the base has no event %s in %s to compare with; --event chooses one that both sides have",
        profile_text(profile, profile->events.items[event].name),
        profile_text(profile, profile->events.items[event].unit));
}

pconv_error *conversion_refine(struct conversion *conversion, unsigned traits)
{
    const pconv_options *options = conversion->options;
    struct profile *profile = &conversion->profile;
    pconv_profile *view = &conversion->view;
    *view = (pconv_profile){profile, &options->render, .threads = options_threads(options),
                            .code = &symbolizer_code_reader};
    if (sample_filter_is_asked_for(&options->samples) && profile->samples_read &&
        !profile->samples.count)
        TRY(explain_empty_selection(conversion));
    if (options->start_time && !profile->start_time)
        wall_time_parse(options->start_time, &profile->start_time);
    if (profile->inputs > 1)
        TRY(profile_merge_events(profile));
    if (options->reading.off_cpu || options->reading.wall)
        TRY(profile_show_waiting(profile, options->reading.wall));
    TRY(choose_event(conversion, options->reading.off_cpu || options->reading.wall ? 0 : traits));
    bool has_dropped_samples = sample_filter_is_asked_for(&options->samples) ||
                               options->reading.event || options->reading.off_cpu ||
                               options->reading.wall;
    TRY(profile_identify_functions(profile, options->symbols.no_demangle, has_dropped_samples));
    if (profile->has_woven_frames && !options->filters.show_interpreter)
        TRY(profile_fold_python(profile));
    if (options->filters.fold_runtime)
        TRY(profile_fold_runtime(profile));
    if (filters_are_asked_for(&options->filters))
        TRY(filter(conversion));
    if ((profile->inputs > 1 || options->filters.hide || options->filters.show) &&
        !profile->keeps_timeline)
        TRY(profile_merge_frames(profile));
    if (!options->filters.keep_kernel_addresses)
        TRY(profile_hide_kernel_addresses(profile));
    TRY(compare(conversion));
    TRY(sort_runs_by_key(profile->timeline.items, profile->timeline.count, sizeof(struct moment)));
    view->main_event = profile_main_event(profile);
    view->base_event = view->comparison ? profile_base_event(profile, view->main_event) : NO_ID;
    TRY(profile_tally(profile, view, view->threads));
    return report_create(view, &options->rules, &conversion->feedback, &conversion->report);
}
