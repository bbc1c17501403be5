/* The builder's functions for raw recordings, which report processes and mappings over time. */
#include "ingest/builder.h"

#include "io/input.h"
#include "process/maps.h"

struct origin *builder_origin(pconv_builder *builder)
{
    return &builder->capture->code.origin;
}

struct history *builder_history(pconv_builder *builder)
{
    return &builder->capture->code.history;
}

pconv_error *builder_rename(pconv_builder *builder, uint64_t when, struct task_ids task,
                            const char *comm, bool by_exec)
{
    uint32_t name;
    TRY(pool_intern(&builder->profile->strings, comm, &name));
    return history_rename(builder_history(builder), when, task, name, by_exec);
}

pconv_error *builder_note_enclosures(pconv_builder *builder, const pconv_input *input,
                                     uint64_t offset, uint64_t size, bool swap)
{
    return enclosed_read((struct enclosing_section){input->fd, input->name, offset, size, swap},
                         builder_feedback(builder), &builder->capture->code.locator.enclosed);
}

pconv_error *builder_map(pconv_builder *builder, const struct map_record *record)
{
    return capture_map(builder->capture, record);
}

void builder_expect_kernel(pconv_builder *builder)
{
    symbolizer_expect_kernel(builder->setup.symbolizer, builder->capture);
}

pconv_error *builder_expect_stacks(pconv_builder *builder, uint32_t event,
                                   struct stack_method method)
{
    struct origin *origin = builder_origin(builder);
    if (method.register_mask && !builder->architecture) {
        if (method.has_copy)
            origin->stack_copy_size = method.copy_size;
        const struct architecture *found = architecture_find(origin->machine, method.register_mask);
        if (found && (method.has_copy || found->has_link_register))
            builder->architecture = found;
    }
    struct chains *chains = &builder->capture->chains;
    if (method.follows_frame_pointers && method.has_copy) {
        chains->are_joined = true;
        TRY(builder_add_marker(builder, JOIN_MARK, &chains->join_mark));
    }
    if (!method.follows_frame_pointers || method.has_copy)
        return vec_push(&chains->other_events, event);
    chains->are_recorded = true;
    chains->have_link_register |= method.register_mask != 0;
    return NULL;
}

pconv_error *builder_end_history(pconv_builder *builder)
{
    struct capture *capture = builder->capture;
    struct code_map *map = &capture->code;
    const struct symbolizer *symbolizer = builder->setup.symbolizer;
    builder->has_ended_history = true;
    TRY(builder_add_marker(builder, TRUNCATION_MARK, &capture->truncation_mark));
    TRY(pool_intern(&builder->profile->strings, "swapper", &builder->idle_comm));
    VEC_EACH (value, &symbolizer->options->maps)
        TRY(maps_load(&map->history, file_of_pid_parse(*value), symbolizer->feedback));
    TRY(builder_report_bare_processes(builder));
    TRY(capture_seal(capture));
    if (symbolizer->threads > 1)
        TRY(symbol_preload_init(&builder->preload, map));
    capture->chains.have_link_register &= builder->architecture != NULL;
    if (!builder->architecture)
        return NULL;
    return unwinder_create(builder->architecture, &map->history, &map->jit, &map->locator,
                           &capture->unwinder);
}

bool builder_knows_process(const pconv_builder *builder, int32_t pid)
{
    return id_timeline_latest(&builder->capture->code.history.space_of_pid, pid) != NO_ID;
}

const char *builder_comm_at(const pconv_builder *builder, int32_t tid, uint64_t when)
{
    struct validity ignored = ALWAYS;
    uint32_t comm =
        id_timeline_find(&builder->capture->code.history.comm_of_tid, tid, when, &ignored);
    return profile_text(builder->profile, comm == NO_ID ? 0 : comm);
}
