#include "convert/fail_rules.h"

#include "base/decimal.h"
#include "base/pattern.h"
#include "model/quantity.h"
#include "views/ranking.h"
#include "views/tally.h"

#define FUNCTION_PREFIX "function:"

enum subject {
    OF_TOTAL,
    OF_FUNCTIONS,
    OF_SAMPLES,
    OF_UNNAMED
};

struct rule {
    const char *text;
    enum subject subject;
    double threshold; /* a percentage, or a number of samples */
    char *expression;
    struct pattern pattern;
};

static void rule_deinit(struct rule *rule)
{
    pattern_deinit(&rule->pattern);
    free(rule->expression);
}

static pconv_error *rule_parse(struct rule *rule, const char *text)
{
    rule->text = text;
    rule->subject = starts_with(text, "total>")     ? OF_TOTAL
                    : starts_with(text, "samples<") ? OF_SAMPLES
                    : starts_with(text, "unnamed>") ? OF_UNNAMED
                                                    : OF_FUNCTIONS;
    const char *sign = strrchr(text, rule->subject == OF_SAMPLES ? '<' : '>');
    bool is_share = ends_with(text, "%");
    struct decimal threshold;
    if (!sign || is_share == (rule->subject == OF_SAMPLES) ||
        !decimal_parse(sign + 1, strlen(sign + 1) - is_share, 6, &threshold) ||
        (rule->subject == OF_FUNCTIONS && !starts_with(text, FUNCTION_PREFIX)))
        return error_new(
            PCONV_ERROR_USAGE,
            "--fail-if takes total>P%%, function:RE>P%%, samples<N or unnamed>P%%, not '%s'", text);
    rule->threshold = decimal_value(threshold);
    if (rule->subject != OF_FUNCTIONS)
        return NULL;
    rule->expression =
        strndup(text + strlen(FUNCTION_PREFIX), (size_t)(sign - text) - strlen(FUNCTION_PREFIX));
    TRY_ALLOC(rule->expression);
    return pattern_compile(&rule->pattern, rule->expression);
}

/*
 * Also match literally: a name pasted from the table has brackets, which a pattern would not match.
 */
static bool rule_watches(struct rule *rule, const char *name)
{
    return same_text(name, rule->expression) || pattern_matches(&rule->pattern, name);
}

static bool rule_watches_function(struct rule *rule, const char *name, const char *label)
{
    return rule_watches(rule, name) || (label != name && rule_watches(rule, label));
}

/* Where one run lacks a binary's names, its functions would seem to appear or to vanish. */
static pconv_error *require_names(const struct profile *profile, struct rule *rule)
{
    SCOPED(pool_deinit) struct string_pool nameless = {0};
    uint32_t id;
    VEC_EACH (module, &profile->modules)
        if (module->unnamed && !module->named && module->kind == FRAME_NATIVE)
            TRY(pool_intern(&nameless, file_name_of(profile_text(profile, module->path)), &id));
    VEC_EACH (location, &profile->locations) {
        const struct module *module = profile_module_of(profile, location);
        const char *file = module ? file_name_of(profile_text(profile, module->path)) : NULL;
        if (!file || !location->uses || pool_find(&nameless, file) == NO_ID)
            continue;
        for (const struct line *line = profile_first_line(profile, location); line;
             line = profile_next_line(profile, line)) {
            const struct function *function = &profile->functions.items[line->function];
            if (rule_watches_function(rule, profile_text(profile, function->name),
                                      profile_text(profile, function->label)))
                return error_new(
                    PCONV_ERROR_INPUT,
                    "--fail-if %s cannot be judged: some runs have no names for %s; convert a run to pprof before you rebuild, or keep its binary for --debug-dir",
                    rule->text, file);
        }
    }
    return NULL;
}

pconv_error *fail_rules_check_rule(const char *text)
{
    SCOPED(rule_deinit) struct rule rule = {0};
    return rule_parse(&rule, text);
}

static pconv_error *add_failure(struct string_pool *failures, const struct rule *rule,
                                struct text *detail)
{
    AUTO_FREE struct text line = {0};
    text_add_printable(&line, rule->text);
    text_format(&line, ": %s", text_string(detail));
    TRY(text_error(detail->failed ? detail : &line));
    uint32_t id;
    return pool_intern(failures, line.data, &id);
}

static pconv_error *judge_growth(const pconv_profile *view, const struct rule *rule,
                                 const char *name, struct change change,
                                 struct string_pool *failures)
{
    double growth = change.now - change.base;
    if (growth <= change.noise || growth <= change.base * rule->threshold / 100)
        return NULL;
    AUTO_FREE struct text detail = {0};
    text_format(&detail, "%s grew from ", name);
    text_add_amount(&detail, change.base, view_scale(view), view_unit(view));
    text_add(&detail, " to ");
    text_add_amount(&detail, change.now, view_scale(view), view_unit(view));
    text_add(&detail, ", and the noise is ");
    text_add_amount(&detail, change.noise, view_scale(view), view_unit(view));
    return add_failure(failures, rule, &detail);
}

static pconv_error *judge_change(const pconv_profile *view, struct rule *rule,
                                 struct string_pool *failures)
{
    if (!view->comparison)
        return error_new(PCONV_ERROR_USAGE, "--fail-if %s needs --diff", rule->text);
    if (rule->subject == OF_TOTAL && view->options->normalize)
        return error_new(PCONV_ERROR_USAGE,
                         "--fail-if %s could never hold: --normalize makes the totals equal",
                         rule->text);
    if (!view_event(view)->count || !view->profile->events.items[view->base_event].count)
        return error_new(PCONV_ERROR_INPUT, "--fail-if %s: %s no samples to judge", rule->text,
                         view_event(view)->count ? "the base has" : "the inputs have");
    SCOPED(ranking_deinit) struct ranking ranking = {0};
    TRY(ranking_init(&ranking, view, BY_FUNCTION, SORT_BY_TOTAL));
    if (rule->subject == OF_TOTAL)
        return judge_growth(view, rule, "the total", ranking.all.total_change, failures);
    TRY(require_names(view->profile, rule));
    bool matched = false;
    VEC_EACH (row, &ranking.rows) {
        if (!rule_watches_function(rule, ranking_text(&ranking, row->bare_name),
                                   ranking_text(&ranking, row->name)))
            continue;
        matched = true;
        TRY(judge_growth(view, rule, ranking_text(&ranking, row->name), row->total_change,
                         failures));
    }
    TRY_ALLOC(!rule->pattern.lacks_memory);
    /* A rule that matches no function could never fail, so it is an error. */
    return matched
               ? NULL
               : error_new(
                     PCONV_ERROR_INPUT,
                     "--fail-if %s: no function on either side matches; the expression sees whole names as the table shows them, with their namespaces and parameters",
                     rule->text);
}

/* The number of samples. In a comparison, that of the run with the fewest. */
static double count_samples(const pconv_profile *view)
{
    const struct comparison *comparison = view->comparison;
    if (!comparison)
        return view->main_event == NO_ID
                   ? 0
                   : (double)event_samples(view->profile, view_event(view), view_event(view)->count,
                                           view_event(view)->weight);
    double fewest = 0;
    for (uint32_t run = 0; run < comparison->runs.count; run++) {
        double samples = 0;
        VEC_EACH (sample, &comparison->samples)
            samples += sample->run == run ? (double)sample->samples : 0;
        fewest = run ? MIN(fewest, samples) : samples;
    }
    return fewest;
}

static double unnamed_percent(const struct profile *profile)
{
    double unnamed = 0, all = 0;
    VEC_EACH (location, &profile->locations) {
        all += location->kind == FRAME_MARKER ? 0 : (double)location->uses;
        unnamed += location_is_named(profile, location) ? 0 : (double)location->uses;
    }
    return percent_of(unnamed, all);
}

pconv_error *fail_rules_judge(const pconv_profile *view, const string_list *rules,
                              struct string_pool *failures)
{
    VEC_EACH (text, rules) {
        SCOPED(rule_deinit) struct rule rule = {0};
        AUTO_FREE struct text detail = {0};
        TRY(rule_parse(&rule, *text));
        if (rule.subject == OF_SAMPLES && count_samples(view) < rule.threshold)
            text_format(&detail, "there are only %.0f samples", count_samples(view));
        if (rule.subject == OF_UNNAMED && unnamed_percent(view->profile) > rule.threshold)
            text_format(&detail, "%.1f%% of the frames have no name",
                        unnamed_percent(view->profile));
        if (detail.size || detail.failed)
            TRY(add_failure(failures, &rule, &detail));
        if (rule.subject == OF_TOTAL || rule.subject == OF_FUNCTIONS)
            TRY(judge_change(view, &rule, failures));
    }
    return NULL;
}
