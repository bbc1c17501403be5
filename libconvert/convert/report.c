#include "convert/report.h"

#include "base/sort.h"
#include "convert/fail_rules.h"
#include "io/json.h"
#include "model/quantity.h"
#include "views/coverage.h"
#include "views/tally.h"

#define BRIEF_WARNINGS 10
#define BRIEF_MODULES 5
/* A module with a smaller share of unnamed weight and frames than this is not worth a line. */
#define NOTABLE_PERCENT 0.1

struct pconv_report {
    struct text json, brief, full;
    struct string_pool failures;
};

struct ranked_module {
    uint64_t rank;
    const struct module *module;
    const struct coverage_part *part;
    uint32_t warning; /* the warning that states its reason, or 0 */
};

struct facts {
    const struct profile *profile;
    const pconv_profile *view;
    const struct string_pool *warnings, *failures;
    uint64_t kept;
    struct coverage coverage;
    VEC(struct ranked_module) modules; /* those with frames; most unnamed first */
};

static void facts_deinit(struct facts *facts)
{
    free(facts->coverage.modules);
    free(facts->modules.items);
}

static pconv_error *find_warning(const struct facts *facts, struct ranked_module *entry)
{
    if (entry->module->reason != REASON_REFUSED)
        return NULL;
    AUTO_FREE struct text reason = {0};
    text_add_printable(&reason, profile_text(facts->profile, entry->module->detail));
    uint32_t id = pool_find(facts->warnings, text_string(&reason));
    entry->warning = id == NO_ID ? 0 : id;
    return text_error(&reason);
}

static pconv_error *gather(struct facts *facts)
{
    const struct profile *profile = facts->profile;
    VEC_EACH (event, &profile->events)
        facts->kept = saturating_add(facts->kept, (uint64_t)MAX(event->count, 0));
    TRY(coverage_measure(&facts->coverage, facts->view));
    for (size_t id = 0; id < profile->modules.count; id++) {
        const struct module *module = &profile->modules.items[id];
        struct ranked_module entry = {~module->unnamed, module, &facts->coverage.modules[id]};
        TRY(find_warning(facts, &entry));
        if (module->named || module->unnamed)
            TRY(vec_push(&facts->modules, entry));
    }
    /* The sort is stable, so the frames decide between equal weights. */
    TRY(vec_sort_by_key(&facts->modules));
    VEC_EACH (entry, &facts->modules)
        entry->rank = ~entry->part->unnamed_weight;
    return vec_sort_by_key(&facts->modules);
}

static const char *reason_of(const struct profile *profile, const struct module *module)
{
    return module->reason || module->unnamed ? module_reason(profile, module) : "";
}

static json_t *json_count(uint64_t count)
{
    return json_integer((json_int_t)MIN(count, INT64_MAX));
}

static json_t *json_weight(const struct facts *facts, uint64_t weight)
{
    unsigned scale = view_scale(facts->view);
    return scale ? json_real((double)weight / (double)power_of_ten(scale)) : json_count(weight);
}

static json_t *describe_module(const struct facts *facts, const struct ranked_module *entry)
{
    const struct profile *profile = facts->profile;
    const struct module *module = entry->module;
    return json_pack("{so so so so sb so so so so so}", "path",
                     json_text(profile_text(profile, module->path)), "build_id",
                     json_text_or_null(profile_text(profile, module->build_id)), "source",
                     json_text_or_null(symbol_kind_name(module->source)), "file",
                     json_text_or_null(profile_text(profile, module->symbol_file)), "verified",
                     module->verified, "named", json_count(module->named), "unnamed",
                     json_count(module->unnamed), "weight", json_weight(facts, entry->part->weight),
                     "unnamed_weight", json_weight(facts, entry->part->unnamed_weight), "reason",
                     json_text_or_null(reason_of(profile, module)));
}

static json_t *describe_weight(const struct facts *facts)
{
    const struct coverage_part *all = &facts->coverage.all;
    return json_pack("{so so so so}", "unit", json_text(view_unit(facts->view)), "total",
                     json_weight(facts, all->weight), "unnamed",
                     json_weight(facts, all->unnamed_weight), "unverified",
                     json_weight(facts, all->unverified_weight));
}

static pconv_error *write_json(const struct facts *facts, struct text *text)
{
    const struct profile *profile = facts->profile;
    json_auto_t *warnings = json_array(), *modules = json_array(), *failures = json_array();
    for (uint32_t id = 1; id < pool_count(facts->failures); id++)
        TRY_ALLOC(json_array_append_new(failures, json_text(pool_text(facts->failures, id))) == 0);
    for (uint32_t id = 1; id < pool_count(facts->warnings); id++)
        TRY_ALLOC(json_array_append_new(warnings, json_text(pool_text(facts->warnings, id))) == 0);
    VEC_EACH (entry, &facts->modules)
        TRY_ALLOC(json_array_append_new(modules, describe_module(facts, entry)) == 0);
    const struct coverage_part *all = &facts->coverage.all;
    json_auto_t *document = json_pack(
        "{s{so so so so} s{so so} so sO sO sO}", "samples", "read",
        json_count(profile->samples_read), "kept", json_count(facts->kept), "lost",
        json_count(profile->samples_lost), "truncated", json_count(profile->samples_truncated),
        "frames", "named", json_count(all->named_frames), "unnamed",
        json_count(all->unnamed_frames), "weight", describe_weight(facts), "warnings", warnings,
        "modules", modules, "failures", failures);
    return text_add_document(text, document, JSON_INDENT(2));
}

static const char *weight_word(const struct facts *facts)
{
    return unit_nanoseconds(view_unit(facts->view)) ? "the time" : "the weight";
}

static double share_of_weight(const struct facts *facts, uint64_t weight)
{
    return percent_of((double)weight, (double)facts->coverage.all.weight);
}

static double share_of_frames(const struct facts *facts, uint64_t frames)
{
    const struct coverage_part *all = &facts->coverage.all;
    return percent_of((double)frames, (double)all->named_frames + (double)all->unnamed_frames);
}

static bool is_notable(const struct facts *facts, const struct coverage_part *part)
{
    return share_of_weight(facts, part->unnamed_weight) >= NOTABLE_PERCENT ||
           share_of_frames(facts, part->unnamed_frames) >= NOTABLE_PERCENT;
}

/* "23.0% unnamed". Code that only calls has no weight, so its share of the frames is given. */
static void add_unnamed_share(const struct facts *facts, const struct coverage_part *part,
                              int width, struct text *text)
{
    double share = share_of_weight(facts, part->unnamed_weight);
    if (share >= NOTABLE_PERCENT)
        text_format(text, "%*.1f%% of %s unnamed", width, share, weight_word(facts));
    else
        text_format(text, "%*.1f%% of the frames unnamed", width,
                    share_of_frames(facts, part->unnamed_frames));
}

/* Adds " in PATH", unless the message already names the path. */
static void add_path_once(const char *path, const char *message, struct text *text)
{
    const char *found = *path == '/' || *path == '[' ? strstr(message, path) : NULL;
    bool is_whole =
        found && (found == message || found[-1] == ' ') && strchr(" :,;", found[strlen(path)]);
    if (!*path || is_whole)
        return;
    text_add(text, " in ");
    text_add_printable(text, path);
}

/* How much is unnamed because of the problem that one warning reports. */
struct cost {
    struct coverage_part part;
    size_t modules;
    const char *path; /* of the first */
};

/*
 * A warning that explains why modules are unnamed gets their share appended. Those modules are then
 * not listed again.
 */
static pconv_error *add_warnings(const struct facts *facts, size_t most, struct text *text)
{
    size_t count = pool_count(facts->warnings) - 1;
    AUTO_FREE struct cost *costs = calloc(count + 1, sizeof *costs);
    TRY_ALLOC(costs);
    VEC_EACH (entry, &facts->modules) {
        struct cost *cost = &costs[entry->warning];
        cost->part.unnamed_weight += entry->part->unnamed_weight;
        cost->part.unnamed_frames += entry->part->unnamed_frames;
        if (!cost->modules++)
            cost->path = profile_text(facts->profile, entry->module->path);
    }
    for (uint32_t id = 1; id <= MIN(count, most); id++) {
        const char *warning = pool_text(facts->warnings, id);
        text_format(text, "warning: %s", warning);
        if (costs[id].modules && is_notable(facts, &costs[id].part)) {
            text_add(text, " (");
            add_unnamed_share(facts, &costs[id].part, 0, text);
            add_path_once(costs[id].path, warning, text);
            if (costs[id].modules > 1)
                text_format(text, ", over %zu modules", costs[id].modules);
            text_add_char(text, ')');
        }
        text_add_char(text, '\n');
    }
    if (count > most)
        text_format(text, "warning: and %zu more, which -v shows\n", count - most);
    return NULL;
}

static void add_summary(const struct facts *facts, struct text *text)
{
    const struct profile *profile = facts->profile;
    text_add_grouped(text, (int64_t)facts->kept);
    if (facts->kept != profile->samples_read) {
        text_add(text, " of ");
        text_add_grouped(text, (int64_t)profile->samples_read);
    }
    bool are_entries = false;
    VEC_EACH (event, &profile->events)
        are_entries |= event->lacks_counts && event->count;
    text_format(text, " %s%s", are_entries ? "stack" : "sample",
                profile->samples_read == 1 ? "" : "s");
    const struct coverage_part *all = &facts->coverage.all;
    /* Rounding must not hide that something is unnamed or unverified. */
    double named = share_of_weight(facts, all->weight - all->unnamed_weight);
    if (all->weight)
        text_format(text, ", %.1f%% of %s named", all->unnamed_weight ? MIN(named, 99.9) : named,
                    weight_word(facts));
    if (all->weight && all->unnamed_frames)
        text_format(text, " (%.1f%% of frames)",
                    MIN(share_of_frames(facts, all->named_frames), 99.9));
    if (all->unverified_weight)
        text_format(text, ", %.1f%% from unverified symbols",
                    MAX(share_of_weight(facts, all->unverified_weight), 0.1));
    if (profile->samples_truncated)
        text_format(
            text, ", %.1f%% of stacks truncated",
            MAX(percent_of((double)profile->samples_truncated, (double)profile->samples_read),
                0.1));
    text_add_char(text, '\n');
}

static void add_gap(const struct facts *facts, const struct coverage_part *part, const char *path,
                    const char *reason, struct text *text)
{
    text_add(text, "  ");
    add_unnamed_share(facts, part, 4, text);
    add_path_once(path, reason, text);
    text_add(text, ": ");
    text_add_printable(text, reason);
    text_add_char(text, '\n');
}

static void add_gaps(const struct facts *facts, struct text *text)
{
    const struct profile *profile = facts->profile;
    size_t notable = 0;
    VEC_EACH (entry, &facts->modules) {
        bool is_told = entry->warning && entry->warning <= BRIEF_WARNINGS;
        if (!is_told && is_notable(facts, entry->part) && ++notable <= BRIEF_MODULES)
            add_gap(facts, entry->part, profile_text(profile, entry->module->path),
                    reason_of(profile, entry->module), text);
    }
    if (notable > BRIEF_MODULES)
        text_format(text, "  and %zu more modules, which -v and --report list\n",
                    notable - BRIEF_MODULES);
    if (is_notable(facts, &facts->coverage.unmapped))
        add_gap(
            facts, &facts->coverage.unmapped, "",
            "outside every known mapping; record code without frame pointers with --call-graph dwarf, and give bare addresses their --maps",
            text);
    if (is_notable(facts, &facts->coverage.loose))
        add_gap(facts, &facts->coverage.loose, "", "the input does not say which function ran",
                text);
}

static void add_module_in_full(const struct facts *facts, const struct ranked_module *entry,
                               struct text *text)
{
    const struct profile *profile = facts->profile;
    const struct module *module = entry->module;
    const char *path = profile_text(profile, module->path),
               *symbol_file = profile_text(profile, module->symbol_file),
               *reason = entry->warning ? "see the warning" : reason_of(profile, module);
    AUTO_FREE struct text line = {0};
    text_format(&line, "  %s: %.1f%% of %s; frames: ", path,
                share_of_weight(facts, entry->part->weight), weight_word(facts));
    text_add_grouped(&line, (int64_t)module->named);
    text_add(&line, " named, ");
    text_add_grouped(&line, (int64_t)module->unnamed);
    text_add(&line, " unnamed");
    if (module->source)
        text_format(&line, "; %s %s", module->verified ? "verified" : "unverified",
                    symbol_kind_name(module->source));
    if (module->source && *symbol_file && !same_text(symbol_file, path))
        text_format(&line, " from %s", symbol_file);
    if (starts_with(reason, path) && reason[strlen(path)] == ' ')
        text_format(&line, "; it%s", reason + strlen(path));
    else if (*reason)
        text_format(&line, "; %s", reason);
    text_add_printable(text, text_string(&line));
    text_add_char(text, '\n');
    text->failed |= line.failed;
}

pconv_error *report_create(const pconv_profile *view, const string_list *rules,
                           const struct feedback *feedback, pconv_report **report)
{
    pconv_report *made = *report = calloc(1, sizeof **report);
    TRY_ALLOC(made);
    SCOPED(facts_deinit)
    struct facts facts = {view->profile, view, &feedback->warnings, &made->failures};
    TRY(fail_rules_judge(view, rules, &made->failures));
    TRY(gather(&facts));
    TRY(write_json(&facts, &made->json));

    TRY(add_warnings(&facts, BRIEF_WARNINGS, &made->brief));
    add_summary(&facts, &made->brief);
    add_gaps(&facts, &made->brief);

    TRY(add_warnings(&facts, SIZE_MAX, &made->full));
    add_summary(&facts, &made->full);
    VEC_EACH (entry, &facts.modules)
        add_module_in_full(&facts, entry, &made->full);

    struct text *texts[] = {&made->json, &made->brief, &made->full};
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        text_string(texts[i]);
        TRY(text_error(texts[i]));
    }
    return NULL;
}

const char *pconv_report_json(const pconv_report *report)
{
    return report->json.data;
}

const char *pconv_report_text(const pconv_report *report, pconv_detail detail)
{
    return detail == PCONV_DETAIL_BRIEF ? report->brief.data : report->full.data;
}

const char *pconv_report_failure(const pconv_report *report, size_t index)
{
    return index < pool_count(&report->failures) - 1
               ? pool_text(&report->failures, (uint32_t)index + 1)
               : NULL;
}

void pconv_report_free(pconv_report *report)
{
    if (!report)
        return;
    free(report->json.data);
    pool_deinit(&report->failures);
    free(report->brief.data);
    free(report->full.data);
    free(report);
}
