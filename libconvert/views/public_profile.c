/* The public view of a profile's samples, mappings and gaps. */
#include "model/labels.h"
#include "views/tally.h"
#include "views/view.h"

#include <libconvert/profile.h>

struct walk {
    pconv_frame *lines;
    pconv_answer *locations;
    VEC(const pconv_answer *) stack;
};

static void walk_deinit(struct walk *walk)
{
    free(walk->lines);
    free(walk->locations);
    free(walk->stack.items);
}

static const char *text_or_null(const struct profile *profile, uint32_t string)
{
    return string ? profile_text(profile, string) : NULL;
}

static pconv_error *describe_locations(struct walk *walk, const struct profile *profile)
{
    TRY_ALLOC(walk->lines = calloc(profile->lines.count + 1, sizeof *walk->lines));
    TRY_ALLOC(walk->locations = calloc(profile->locations.count + 1, sizeof *walk->locations));
    for (size_t id = 0; id < profile->lines.count; id++) {
        const struct line *line = &profile->lines.items[id];
        const struct function *function = &profile->functions.items[line->function];
        walk->lines[id] = (pconv_frame){line->caller == NO_ID ? NULL : &walk->lines[line->caller],
                                        profile_text(profile, function->name),
                                        text_or_null(profile, function->system_name),
                                        text_or_null(profile, function->file),
                                        line->number,
                                        function->start_line,
                                        line->discriminator};
    }
    for (size_t id = 0; id < profile->locations.count; id++) {
        const struct location *location = &profile->locations.items[id];
        const struct module *module = profile_module_of(profile, location);
        const struct mapping *mapping = module ? &profile->mappings.items[location->mapping] : NULL;
        walk->locations[id] = (pconv_answer){
            .address = location->offset + (mapping ? mapping->start - mapping->offset : 0),
            .frame = location->line == NO_ID ? NULL : &walk->lines[location->line],
            .reason = location->line == NO_ID ? module_reason(profile, module) : NULL,
            .module = module ? profile_text(profile, module->path) : NULL,
            .build_id = module ? text_or_null(profile, module->build_id) : NULL,
            .offset = location->offset,
            .kind = frame_kind_name(location->kind),
            .is_inferred = location->is_inferred,
        };
    }
    return NULL;
}

static pconv_error *deliver(struct walk *walk, const pconv_profile *view,
                            const struct moment *moment, pconv_sample_fn *callback, void *context)
{
    const struct profile *profile = view->profile;
    const struct sample *sample = &profile->samples.items[moment->sample];
    const struct event *event = &profile->events.items[sample->event];
    const struct thread *thread = &profile->threads.items[sample->thread];
    const struct stack *stack = &profile->stacks.items[sample->stack];
    pconv_label labels[MOST_LABELS];
    size_t label_count = 0;
    for (const struct label *label = profile_label(profile, thread->labels); label;
         label = profile_label(profile, label->next))
        labels[label_count++] =
            (pconv_label){profile_text(profile, label->key),
                          label->text == NO_ID ? NULL : profile_text(profile, label->text),
                          label->number, text_or_null(profile, label->unit)};
    walk->stack.count = 0;
    for (uint32_t depth = 0; depth < stack->depth; depth++)
        TRY(vec_push(&walk->stack,
                     &walk->locations[profile->frames.items[stack->frames[depth]].location]));
    pconv_sample shown = {profile_text(profile, event->name),
                          profile_text(profile, event->unit),
                          event->period,
                          .is_main = sample->event == view->main_event,
                          .is_base = event->run < 0,
                          .count = moment->count,
                          .weight = moment->weight,
                          .decimals = event->scale,
                          .time = moment->time,
                          .pid = thread->pid,
                          .tid = thread->tid,
                          .cpu = moment->cpu,
                          .comm = text_or_null(profile, thread->comm),
                          .labels = labels,
                          .label_count = label_count,
                          .stack = walk->stack.items,
                          .depth = stack->depth};
    return callback(context, &shown);
}

pconv_error *pconv_profile_each_sample(const pconv_profile *view, bool one_by_one,
                                       pconv_sample_fn *callback, void *context)
{
    const struct profile *profile = view->profile;
    if (one_by_one && !profile->keeps_timeline)
        return error_new(PCONV_ERROR_USAGE,
                         "only a format with PCONV_FORMAT_TIMELINE gets samples one by one");
    SCOPED(walk_deinit) struct walk walk = {0};
    TRY(describe_locations(&walk, profile));
    for (size_t i = 0; one_by_one && i < profile->timeline.count; i++)
        TRY(deliver(&walk, view, &profile->timeline.items[i], callback, context));
    for (uint32_t id = 0; !one_by_one && id < profile->samples.count; id++) {
        const struct sample *sample = &profile->samples.items[id];
        TRY(deliver(&walk, view,
                    &(struct moment){NO_TIME, sample->count, sample->weight, id, UNKNOWN}, callback,
                    context));
    }
    return NULL;
}

void pconv_profile_get_capture(const pconv_profile *view, int64_t *start, int64_t *duration)
{
    *start = view->profile->start_time;
    *duration = view->profile->duration;
}

pconv_error *pconv_profile_each_mapping(const pconv_profile *view, pconv_mapping_fn *callback,
                                        void *context)
{
    const struct profile *profile = view->profile;
    VEC_EACH (mapping, &profile->mappings) {
        const struct module *module = &profile->modules.items[mapping->module];
        bool is_known = mapping->elf_type;
        TRY(callback(context, &(pconv_mapping){
                                  profile_text(profile, module->path),
                                  text_or_null(profile, module->build_id), mapping->start,
                                  saturating_add(mapping->start, mapping->size), mapping->offset,
                                  mapping->elf_type, is_known ? mapping->segment_offset : 0,
                                  is_known ? mapping->segment_address : 0}));
    }
    return NULL;
}

static pconv_gap_cause cause_of(const struct module *module)
{
    if (module->source)
        return PCONV_GAP_NOT_COVERED;
    return module->kind == FRAME_INTERPRETER ? PCONV_GAP_UNKNOWN_ID : PCONV_GAP_NO_SYMBOLS;
}

pconv_error *pconv_profile_each_gap(const pconv_profile *view, pconv_gap_fn *callback,
                                    void *context)
{
    const struct profile *profile = view->profile;
    VEC_EACH (module, &profile->modules)
        if (module->unnamed)
            TRY(callback(context,
                         &(pconv_gap){cause_of(module), profile_text(profile, module->path),
                                      module_reason(profile, module), module->unnamed}));
    pconv_gap unmapped = {PCONV_GAP_UNMAPPED, NULL, module_reason(profile, NULL)};
    pconv_gap dropped = {PCONV_GAP_AFTER_THE_END, NULL, "after the zero that ends a stack",
                         profile->frames_dropped, .were_dropped = true};
    VEC_EACH (location, &profile->locations)
        unmapped.frames +=
            location->line == NO_ID && location->mapping == NO_ID ? location->uses : 0;
    if (unmapped.frames)
        TRY(callback(context, &unmapped));
    return dropped.frames ? callback(context, &dropped) : NULL;
}
