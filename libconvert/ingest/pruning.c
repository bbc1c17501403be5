#include "ingest/pruning.h"

#include "base/go_pattern.h"
#include "base/text.h"
#include "ingest/builder.h"
#include "model/rewrite.h"

enum verdict {
    UNJUDGED,
    KEPT,
    DROPPED,
    SHORTENED, /* a function that is inlined in the frame is dropped */
};

struct judging {
    struct pruning *pruning;
    struct profile *profile;
    uint8_t *of_name, *of_frame; /* enum verdict */
    uint32_t *replacements;      /* by frame */
    struct text name;
};

static void judging_deinit(struct judging *judging)
{
    free(judging->of_name);
    free(judging->of_frame);
    free(judging->replacements);
    free(judging->name.data);
}

static void pruning_deinit(struct pruning *pruning)
{
    pattern_deinit(&pruning->drop);
    pattern_deinit(&pruning->keep);
}

void prunings_deinit(pruning_list *prunings)
{
    VEC_EACH (pruning, prunings)
        pruning_deinit(pruning);
    free(prunings->items);
}

pconv_error *builder_prune_stacks(pconv_builder *builder, const char *drop, const char *keep)
{
    pruning_list *prunings = builder->setup.prunings;
    SCOPED(pruning_deinit) struct pruning added = {0};
    TRY(builder_intern_name(builder, drop, &added.drop_text));
    TRY(builder_intern_name(builder, keep, &added.keep_text));
    VEC_EACH (known, prunings)
        if (known->drop_text == added.drop_text && known->keep_text == added.keep_text) {
            builder->pruning_mark = known->mark;
            return NULL;
        }
    if (*keep)
        TRY(go_pattern_compile(&added.keep, keep));
    TRY(go_pattern_compile(&added.drop, drop));
    struct place_spec nowhere = {.address = ~(uint64_t)prunings->count, .kind = FRAME_MARKER};
    TRY(builder_add_named_frame(builder, &nowhere, NULL, 0, &added.mark));
    TRY(vec_push(prunings, added));
    builder->pruning_mark = added.mark;
    added = (struct pruning){0};
    return NULL;
}

/* pprof matches a name without its parameters, and without the dot that PowerPC puts before it. */
static void add_simplified(struct text *text, const char *name)
{
    const char *start = name + (*name == '.'), *at = start;
    while (*at && (*at != '(' || starts_with(at, "(anonymous namespace)")))
        at += starts_with(at, "operator()") ? strlen("operator()") : 1;
    text_add_bytes(text, start, (size_t)(at - start));
}

static bool is_dropped(struct judging *judging, const struct line *line)
{
    uint32_t name = judging->profile->functions.items[line->function].name;
    if (judging->of_name[name] == UNJUDGED) {
        judging->name.size = 0;
        add_simplified(&judging->name, profile_text(judging->profile, name));
        const char *text = text_string(&judging->name);
        bool drops = pattern_matches(&judging->pruning->drop, text) &&
                     !pattern_matches(&judging->pruning->keep, text);
        judging->of_name[name] = drops ? DROPPED : KEPT;
    }
    return judging->of_name[name] == DROPPED;
}

static pconv_error *judge_frame(struct judging *judging, uint32_t id)
{
    struct profile *profile = judging->profile;
    struct frame frame = profile->frames.items[id];
    struct location location = profile->locations.items[frame.location];
    const struct line *outermost = NULL;
    for (const struct line *line = profile_first_line(profile, &location); line;
         line = profile_next_line(profile, line))
        outermost = is_dropped(judging, line) ? line : outermost;
    judging->replacements[id] = id;
    judging->of_frame[id] = !outermost ? KEPT : outermost->caller == NO_ID ? DROPPED : SHORTENED;
    if (judging->of_frame[id] != SHORTENED)
        return NULL;
    location.line = outermost->caller;
    TRY(profile_add_location(profile, &location, &frame.location));
    return profile_add_frame(profile, frame, &judging->replacements[id]);
}

static bool is_marked(const struct pruning *pruning, const uint32_t *frames, uint32_t depth)
{
    return depth && frames[depth - 1] == pruning->mark;
}

/* Matches at the root are ignored, as in pprof, so that no stack becomes empty. */
static void prune_stack(const void *context, struct stack_edit *stack)
{
    const struct judging *judging = context;
    if (!is_marked(judging->pruning, stack->frames, stack->depth))
        return;
    uint32_t depth = stack->depth - 1, leaf = depth;
    while (leaf && judging->of_frame[stack->frames[leaf - 1]] != KEPT)
        leaf--;
    while (leaf && judging->of_frame[stack->frames[leaf - 1]] == KEPT)
        leaf--;
    leaf -= leaf && judging->of_frame[stack->frames[leaf - 1]] == SHORTENED;
    stack->depth = depth - leaf;
    for (uint32_t i = 0; i < stack->depth; i++)
        stack->frames[i] = judging->replacements[stack->frames[leaf + i]];
}

static pconv_error *apply(struct pruning *pruning, struct profile *profile)
{
    SCOPED(judging_deinit) struct judging judging = {pruning, profile};
    TRY_ALLOC(judging.of_name = calloc(pool_count(&profile->strings), 1));
    TRY_ALLOC(judging.of_frame = calloc(profile->frames.count, 1));
    TRY_ALLOC(judging.replacements = calloc(profile->frames.count, sizeof *judging.replacements));
    VEC_EACH (stack, &profile->stacks) {
        if (!is_marked(pruning, stack->frames, stack->depth))
            continue;
        for (uint32_t i = 0; i < stack->depth; i++)
            if (judging.of_frame[stack->frames[i]] == UNJUDGED)
                TRY(judge_frame(&judging, stack->frames[i]));
    }
    TRY(text_error(&judging.name));
    TRY_ALLOC(!pruning->drop.lacks_memory && !pruning->keep.lacks_memory);
    return profile_rewrite(profile, &(struct rewrite){&judging, prune_stack});
}

pconv_error *prunings_apply(pruning_list *prunings, struct profile *profile)
{
    VEC_EACH (pruning, prunings)
        TRY(apply(pruning, profile));
    return NULL;
}
