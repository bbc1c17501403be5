/* Stacks and samples on their way into the profile. */
#include "ingest/builder.h"

pconv_error *builder_add_stack(pconv_builder *builder, const frame_list *frames, uint32_t *stack)
{
    static const uint32_t no_frames[1];
    TRY(expansion_limit_count_frames(&builder->expansion, frames->count));
    TRY(stack_check_depth(frames->count));
    if (builder->pruning_mark != NO_ID) {
        builder->marked_stack.count = 0;
        TRY(vec_append(&builder->marked_stack, frames->items, frames->count));
        TRY(vec_push(&builder->marked_stack, builder->pruning_mark));
        frames = &builder->marked_stack;
    }
    return profile_add_stack(builder->profile, frames->count ? frames->items : no_frames,
                             (uint32_t)frames->count, stack);
}

pconv_error *builder_count_steps(pconv_builder *builder, size_t steps)
{
    return expansion_limit_count_frames(&builder->expansion, steps);
}

pconv_error *builder_add_sample(pconv_builder *builder, struct sample_spec spec)
{
    struct profile *profile = builder->profile;
    const struct stack *stack = &profile->stacks.items[spec.stack];
    /* An output with a timeline spells the stack out again for each sample. */
    if (profile->keeps_timeline)
        TRY(expansion_limit_count_frames(&builder->expansion, stack->depth));
    if (builder->truncation_mark != NO_ID && stack->depth &&
        stack->frames[stack->depth - 1] == builder->truncation_mark)
        profile->samples_truncated =
            saturating_add(profile->samples_truncated, (uint64_t)MAX(spec.count, 0));
    struct new_sample sample = {.stack = spec.stack,
                                .thread = spec.thread,
                                .event = spec.event,
                                .cpu = spec.cpu,
                                .time = spec.time,
                                .count = spec.count,
                                .weight = spec.weight.digits,
                                .scale = spec.weight.scale};
    return builder_commit(builder, &sample, 1);
}

pconv_error *builder_commit(pconv_builder *builder, struct new_sample *samples, size_t count)
{
    struct profile *profile = builder->profile;
    struct capture *capture = builder->capture;
    struct origin *origin = &capture->code.origin;
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        struct new_sample *sample = &samples[i];
        if (UNLIKELY(sample->depth > DEEPEST_STACK))
            return stack_check_depth(sample->depth);
        /* A history that has ended knows its times already, and other threads are reading them. */
        if (!builder->has_ended_history && sample->time != NO_TIME)
            origin_note_time(origin, sample->time);
        uint64_t seen = (uint64_t)MAX(sample->count, 0);
        profile->samples_read = saturating_add(profile->samples_read, seen);
        capture->sample_count = saturating_add(capture->sample_count, seen);
        builder->has_samples = true;
        bool is_kept = true;
        if (UNLIKELY(builder->setup.filter))
            TRY(sample_filter_judge(builder->setup.filter, profile, sample, origin->first_time,
                                    &is_kept));
        if (is_kept && kept++ != i)
            samples[kept - 1] = *sample;
    }
    TRY(profile_add_samples(profile, samples, kept));
    return capture->untimed.needs_times ? untimed_code_note(capture, samples, kept) : NULL;
}
