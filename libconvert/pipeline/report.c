#include "pipeline/report.h"

#include "base/json.h"
#include "base/sort.h"
#include "pipeline/gate.h"
#include "profile/quantity.h"
#include "profile/tally.h"

#define BRIEF_WARNINGS 10
#define BRIEF_MODULES 5
/* A module with a smaller share of unnamed frames than this is not worth a line. */
#define NOTABLE_PERCENT 0.1

struct pconv_report {
    struct text json, brief, full;
    struct string_pool failures;
};

struct ranked_module {
    uint64_t rank;
    const struct module *module;
};

struct facts {
    const struct profile *profile;
    const struct string_pool *warnings, *failures;
    uint64_t kept, named, unnamed;
    VEC(struct ranked_module) modules; /* those with frames; most unnamed first */
};

static void facts_deinit(struct facts *facts)
{
    free(facts->modules.items);
}

static pconv_error *gather(struct facts *facts)
{
    const struct profile *profile = facts->profile;
    VEC_EACH (event, &profile->events)
        facts->kept = saturating_add(facts->kept, (uint64_t)MAX(event->count, 0));
    VEC_EACH (location, &profile->locations)
        if (location->kind != FRAME_MARKER)
            *(location->line == NO_ID ? &facts->unnamed : &facts->named) += location->uses;
    VEC_EACH (module, &profile->modules)
        if (module->named || module->unnamed)
            TRY(vec_push(&facts->modules, (struct ranked_module){~module->unnamed, module}));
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

static json_t *describe_module(const struct profile *profile, const struct module *module)
{
    return json_pack(
        "{so so so so sb so so so}", "path", json_text(profile_text(profile, module->path)),
        "build_id", json_text_or_null(profile_text(profile, module->build_id)), "source",
        json_text_or_null(profile_text(profile, module->source)), "file",
        json_text_or_null(profile_text(profile, module->symbol_file)), "verified", module->verified,
        "named", json_count(module->named), "unnamed", json_count(module->unnamed), "reason",
        json_text_or_null(reason_of(profile, module)));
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
        TRY_ALLOC(json_array_append_new(modules, describe_module(profile, entry->module)) == 0);
    json_auto_t *document = json_pack(
        "{s{so so so so} s{so so} sO sO sO}", "samples", "read", json_count(profile->samples_read),
        "kept", json_count(facts->kept), "lost", json_count(profile->samples_lost), "truncated",
        json_count(profile->samples_truncated), "frames", "named", json_count(facts->named),
        "unnamed", json_count(facts->unnamed), "warnings", warnings, "modules", modules, "failures",
        failures);
    return text_add_document(text, document, JSON_INDENT(2));
}

static void add_warnings(const struct facts *facts, size_t most, struct text *text)
{
    size_t count = pool_count(facts->warnings) - 1;
    for (uint32_t id = 1; id <= MIN(count, most); id++)
        text_format(text, "warning: %s\n", pool_text(facts->warnings, id));
    if (count > most)
        text_format(text, "warning: and %zu more, which -v shows\n", count - most);
}

static double share_of_frames(const struct facts *facts, uint64_t frames)
{
    return percent_of((double)frames, (double)facts->named + (double)facts->unnamed);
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
    /* Only a profile with every frame named may say 100%. */
    double named = share_of_frames(facts, facts->named);
    if (facts->named || facts->unnamed)
        text_format(text, ", %.1f%% of frames named", facts->unnamed ? MIN(named, 99.9) : named);
    if (profile->samples_truncated)
        text_format(
            text, ", %.1f%% of stacks truncated",
            MAX(percent_of((double)profile->samples_truncated, (double)profile->samples_read),
                0.1));
    text_add_char(text, '\n');
}

static void add_unnamed_modules(const struct facts *facts, struct text *text)
{
    const struct profile *profile = facts->profile;
    uint64_t unmapped = facts->unnamed;
    size_t notable = 0;
    VEC_EACH (entry, &facts->modules) {
        double share = share_of_frames(facts, entry->module->unnamed);
        unmapped -= entry->module->unnamed;
        if (share < NOTABLE_PERCENT || ++notable > BRIEF_MODULES)
            continue;
        text_format(text, "  %4.1f%% unnamed in ", share);
        text_add_printable(text, profile_text(profile, entry->module->path));
        text_add(text, ": ");
        text_add_printable(text, reason_of(profile, entry->module));
        text_add_char(text, '\n');
    }
    if (notable > BRIEF_MODULES)
        text_format(text, "  and %zu more modules, which -v and --report list\n",
                    notable - BRIEF_MODULES);
    if (share_of_frames(facts, unmapped) >= NOTABLE_PERCENT)
        text_format(
            text,
            "  %4.1f%% outside every known mapping; record code without frame pointers with --call-graph dwarf, and give bare addresses their --maps\n",
            share_of_frames(facts, unmapped));
}

static void add_module_in_full(const struct profile *profile, const struct module *module,
                               struct text *text)
{
    AUTO_FREE struct text line = {0};
    text_format(&line, "  %s: ", profile_text(profile, module->path));
    text_add_grouped(&line, (int64_t)module->named);
    text_add(&line, " named, ");
    text_add_grouped(&line, (int64_t)module->unnamed);
    text_add(&line, " unnamed");
    if (module->source)
        text_format(&line, "; %s %s", module->verified ? "verified" : "unverified",
                    profile_text(profile, module->source));
    if (module->source && module->symbol_file)
        text_format(&line, " from %s", profile_text(profile, module->symbol_file));
    if (*reason_of(profile, module))
        text_format(&line, "; %s", reason_of(profile, module));
    text_add_printable(text, text_string(&line));
    text_add_char(text, '\n');
    text->failed |= line.failed;
}

pconv_error *report_create(const pconv_profile *view, const struct feedback *feedback,
                           pconv_report **report)
{
    const struct profile *profile = view->profile;
    pconv_report *made = *report = calloc(1, sizeof **report);
    TRY_ALLOC(made);
    SCOPED(facts_deinit) struct facts facts = {profile, &feedback->warnings, &made->failures};
    TRY(gate_judge(view, &made->failures));
    TRY(gather(&facts));
    TRY(write_json(&facts, &made->json));

    add_warnings(&facts, BRIEF_WARNINGS, &made->brief);
    add_summary(&facts, &made->brief);
    add_unnamed_modules(&facts, &made->brief);

    add_warnings(&facts, SIZE_MAX, &made->full);
    add_summary(&facts, &made->full);
    VEC_EACH (entry, &facts.modules)
        add_module_in_full(profile, entry->module, &made->full);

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
