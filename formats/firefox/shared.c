#include "formats/firefox/shared.h"

pconv_error *shared_tables_init(struct shared_tables *tables, const pconv_profile *view)
{
    tables->profile = view->profile;
    TRY(captions_init(&tables->captions, view->profile, (struct caption_style){.has_files = true}));
    TRY_ALLOC(tables->frame_of_caption = calloc(tables->captions.list.count + 1, sizeof(uint32_t)));
    TRY_ALLOC(tables->stack_of = calloc(view->profile->stacks.count + 1, sizeof(uint32_t)));
    return NULL;
}

void shared_tables_deinit(struct shared_tables *tables)
{
    captions_deinit(&tables->captions);
    table_deinit(&tables->functions);
    table_deinit(&tables->frames);
    table_deinit(&tables->stacks);
    table_deinit(&tables->libraries);
    table_deinit(&tables->files);
    free(tables->frame_of_caption);
    free(tables->stack_of);
    free(tables->last_frames.items);
    free(tables->last_rows.items);
}

static pconv_error *add_function(struct shared_tables *tables, const struct location *location,
                                 const struct caption *caption, uint32_t *id)
{
    const struct profile *profile = tables->profile;
    struct shared_function added = {caption->text, NO_ID, NO_ID,
                                    .is_script = caption->kind == FRAME_JIT ||
                                                 caption->kind == FRAME_INTERPRETER};
    const struct function *function =
        caption->line == NO_ID
            ? NULL
            : &profile->functions.items[profile->lines.items[caption->line].function];
    shared_id file;
    if (function && function_shown_file(function, false)) {
        TRY(captions_intern(&tables->captions,
                            profile_text(profile, function_shown_file(function, false)), &file.id));
        TRY(table_intern(&tables->files, &file, &added.file));
    }
    added.start_line = function ? function->start_line : 0;
    if (location->module != NO_ID)
        TRY(table_intern(&tables->libraries, &(shared_id){location->module}, &added.library));
    return table_intern(&tables->functions, &added, id);
}

static pconv_error *add_frames(struct shared_tables *tables, uint32_t location_id)
{
    const struct profile *profile = tables->profile;
    const struct location *location = &profile->locations.items[location_id];
    const uint32_t *starts = &tables->captions.starts[location_id];
    uint32_t holder = NO_ID;
    for (uint32_t at = starts[1]; at-- > starts[0];) {
        const struct caption *caption = &tables->captions.list.items[at];
        const struct line *line =
            caption->line == NO_ID ? NULL : &profile->lines.items[caption->line];
        const struct function *function = line ? &profile->functions.items[line->function] : NULL;
        /* A function has one file here, so a line in another would point to the wrong code. */
        bool has_line = line && function->file == function_shown_file(function, false);
        struct shared_frame frame = {.line = has_line ? line->number : 0,
                                     .depth = starts[1] - 1 - at,
                                     .category = caption->kind};
        TRY(add_function(tables, location, caption, &frame.function));
        frame.holder = holder = holder == NO_ID ? frame.function : holder;
        TRY(table_intern(&tables->frames, &frame, &tables->frame_of_caption[at]));
        tables->frame_of_caption[at]++;
    }
    return NULL;
}

/* For an input that gives an inlined call as a frame of its own. */
static pconv_error *inline_into_caller(struct shared_tables *tables, struct shared_stack *stack)
{
    struct shared_frame frame = tables->frames.items[stack->frame],
                        caller = tables->frames.items[tables->stacks.items[stack->caller].frame];
    frame.holder = caller.holder;
    frame.depth = caller.depth + 1;
    return table_intern(&tables->frames, &frame, &stack->frame);
}

/* One stack mostly shares its root end with the last, which then needs no look-ups. */
static pconv_error *add_rows(struct shared_tables *tables, struct stack stack, uint32_t *row)
{
    size_t level = 0;
    *row = NO_ID;
    for (uint32_t depth = stack.depth; depth-- > 0;) {
        uint32_t location = tables->profile->frames.items[stack.frames[depth]].location;
        const struct location *place = &tables->profile->locations.items[location];
        const uint32_t *starts = &tables->captions.starts[location];
        if (!tables->frame_of_caption[starts[0]])
            TRY(add_frames(tables, location));
        for (uint32_t at = starts[1]; at-- > starts[0]; *row = tables->last_rows.items[level++]) {
            struct shared_stack added = {*row, tables->frame_of_caption[at] - 1};
            if (UNLIKELY(place->is_inlined) && *row != NO_ID)
                TRY(inline_into_caller(tables, &added));
            if (level < tables->last_frames.count &&
                tables->last_frames.items[level] == added.frame)
                continue;
            tables->last_frames.count = tables->last_rows.count = level;
            TRY(vec_push(&tables->last_frames, added.frame));
            TRY(vec_push(&tables->last_rows, 0));
            TRY(table_intern(&tables->stacks, &added, vec_last(&tables->last_rows)));
        }
    }
    return NULL;
}

pconv_error *shared_tables_add_stack(struct shared_tables *tables, uint32_t stack, bool is_wait,
                                     uint32_t *row)
{
    *row = tables->stack_of[stack] - 1;
    if (*row == NO_ID)
        TRY(add_rows(tables, tables->profile->stacks.items[stack], row));
    tables->stack_of[stack] = *row + 1;
    if (!is_wait || *row == NO_ID)
        return NULL;
    struct shared_stack waiting = tables->stacks.items[*row];
    struct shared_frame leaf = tables->frames.items[waiting.frame];
    leaf.category = CATEGORY_WAITING;
    TRY(table_intern(&tables->frames, &leaf, &waiting.frame));
    return table_intern(&tables->stacks, &waiting, row);
}
