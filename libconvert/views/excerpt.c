#include "views/excerpt.h"

#include "base/sort.h"
#include "views/tally.h"

pconv_error *excerpt_init(struct excerpt *excerpt, const struct profile *whole)
{
    *excerpt = (struct excerpt){whole, *whole};
    struct profile *part = &excerpt->profile;
    memset(&part->events, 0, sizeof part->events);
    memset(&part->samples, 0, sizeof part->samples);
    memset(&part->timeline, 0, sizeof part->timeline);
    memset(&part->threads, 0, sizeof part->threads);
    memset(&part->stacks, 0, sizeof part->stacks);
    memset(&part->stack_frames, 0, sizeof part->stack_frames);
    memset(&part->frames, 0, sizeof part->frames);
    memset(&part->locations, 0, sizeof part->locations);
    memset(&part->modules, 0, sizeof part->modules);
    TRY(vec_append(&part->modules, whole->modules.items, whole->modules.count));
    TRY_ALLOC(excerpt->threads.new_id = calloc(whole->threads.count + 1, sizeof(uint32_t)));
    TRY_ALLOC(excerpt->stacks.new_id = calloc(whole->stacks.count + 1, sizeof(uint32_t)));
    TRY_ALLOC(excerpt->frames.new_id = calloc(whole->frames.count + 1, sizeof(uint32_t)));
    TRY_ALLOC(excerpt->locations.new_id = calloc(whole->locations.count + 1, sizeof(uint32_t)));
    return process_namers_fill(&excerpt->namers, whole);
}

static void renumbering_deinit(struct renumbering *table)
{
    free(table->new_id);
    free(table->used.items);
}

void excerpt_deinit(struct excerpt *excerpt)
{
    struct profile *part = &excerpt->profile;
    void *blocks[] = {part->events.items,    part->samples.items, part->timeline.items,
                      part->threads.items,   part->stacks.items,  part->frames.items,
                      part->locations.items, part->modules.items};
    for (size_t i = 0; i < COUNT_OF(blocks); i++)
        free(blocks[i]);
    arena_deinit(&part->stack_frames);
    table_deinit(&excerpt->namers);
    renumbering_deinit(&excerpt->threads);
    renumbering_deinit(&excerpt->stacks);
    renumbering_deinit(&excerpt->frames);
    renumbering_deinit(&excerpt->locations);
}

static pconv_error *use(struct renumbering *table, uint32_t id)
{
    if (table->new_id[id])
        return NULL;
    table->new_id[id] = 1;
    return vec_push(&table->used, id);
}

static pconv_error *number_in_order(struct renumbering *table)
{
    TRY(vec_sort_by_key(&table->used));
    for (uint32_t i = 0; i < table->used.count; i++)
        table->new_id[table->used.items[i]] = i + 1;
    return NULL;
}

static uint32_t renumbered(const struct renumbering *table, uint32_t id)
{
    return table->new_id[id] - 1;
}

static void forget_uses(struct renumbering *table)
{
    VEC_EACH (id, &table->used)
        table->new_id[*id] = 0;
    table->used.count = 0;
}

static pconv_error *use_sample(struct excerpt *excerpt, uint32_t stack, uint32_t thread)
{
    TRY(use(&excerpt->stacks, stack));
    TRY(use(&excerpt->threads, thread));
    uint32_t at = table_find(&excerpt->namers, &excerpt->whole->threads.items[thread].pid);
    return use(&excerpt->threads, excerpt->namers.items[at].thread);
}

static pconv_error *find_uses(struct excerpt *excerpt, const struct comparison *comparison)
{
    const struct profile *whole = excerpt->whole;
    VEC_EACH (sample, &excerpt->profile.samples)
        TRY(use_sample(excerpt, sample->stack, sample->thread));
    VEC_EACH (sample, &comparison->samples)
        TRY(use_sample(excerpt, sample->stack, sample->thread));
    VEC_EACH (id, &excerpt->stacks.used)
        for (uint32_t i = 0; i < whole->stacks.items[*id].depth; i++)
            TRY(use(&excerpt->frames, whole->stacks.items[*id].frames[i]));
    VEC_EACH (id, &excerpt->frames.used)
        TRY(use(&excerpt->locations, whole->frames.items[*id].location));
    return NULL;
}

static pconv_error *copy_used(struct excerpt *excerpt)
{
    const struct profile *whole = excerpt->whole;
    struct profile *part = &excerpt->profile;
    part->threads.count = part->stacks.count = part->frames.count = part->locations.count = 0;
    arena_deinit(&part->stack_frames);
    VEC_EACH (id, &excerpt->threads.used)
        TRY(vec_push(&part->threads, whole->threads.items[*id]));
    VEC_EACH (id, &excerpt->locations.used)
        TRY(vec_push(&part->locations, whole->locations.items[*id]));
    VEC_EACH (id, &excerpt->frames.used) {
        struct frame frame = whole->frames.items[*id];
        frame.location = renumbered(&excerpt->locations, frame.location);
        TRY(vec_push(&part->frames, frame));
    }
    VEC_EACH (id, &excerpt->stacks.used) {
        struct stack stack = whole->stacks.items[*id];
        uint32_t *frames = arena_allocate(&part->stack_frames, stack.depth * sizeof *frames);
        TRY_ALLOC(frames);
        for (uint32_t i = 0; i < stack.depth; i++)
            frames[i] = renumbered(&excerpt->frames, stack.frames[i]);
        stack.frames = frames;
        TRY(vec_push(&part->stacks, stack));
    }
    return NULL;
}

pconv_error *excerpt_complete(struct excerpt *excerpt, struct comparison *comparison)
{
    struct renumbering *tables[] = {&excerpt->threads, &excerpt->stacks, &excerpt->frames,
                                    &excerpt->locations};
    for (size_t i = 0; i < COUNT_OF(tables); i++)
        forget_uses(tables[i]);
    TRY(find_uses(excerpt, comparison));
    for (size_t i = 0; i < COUNT_OF(tables); i++)
        TRY(number_in_order(tables[i]));
    TRY(copy_used(excerpt));
    VEC_EACH (sample, &excerpt->profile.samples) {
        sample->stack = renumbered(&excerpt->stacks, sample->stack);
        sample->thread = renumbered(&excerpt->threads, sample->thread);
    }
    VEC_EACH (sample, &comparison->samples) {
        sample->stack = renumbered(&excerpt->stacks, sample->stack);
        sample->thread = renumbered(&excerpt->threads, sample->thread);
    }
    return profile_tally(&excerpt->profile, NULL, 1);
}
