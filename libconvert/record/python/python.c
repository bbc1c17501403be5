#include "record/python/python.h"

void python_open(struct python *python, struct feedback *feedback)
{
    python->feedback = feedback;
    python->obstacle = python_program_load(&python->program);
}

void python_connect(struct python *python, const struct rings *rings)
{
    if (!python->program || !(python->obstacle = python_program_connect(python->program, rings)))
        return;
    python_program_destroy(python->program);
    python->program = NULL;
}

void python_deinit(struct python *python)
{
    python_program_destroy(python->program);
    pconv_error_free(python->obstacle);
    table_deinit(&python->processes);
    VEC_EACH (waiting, &python->waiting)
        free(waiting->frames.data);
    free(python->waiting.items);
    python_namer_deinit(&python->namer);
}

static pconv_error *note_process(struct python *python, struct python_process process)
{
    uint32_t at;
    TRY(table_intern(&python->processes, &process, &at));
    python->processes.items[at] = process;
    return NULL;
}

pconv_error *python_note_mapping(struct python *python, const struct map_record *map,
                                 const struct python_build *build)
{
    struct python_build placed;
    if (python->obstacle && !python->has_told_obstacle) {
        python->has_told_obstacle = true;
        return feedback_warn(python->feedback,
                             "process %d runs Python, whose frames and lines cannot be read: %s",
                             map->pid, pconv_error_get_message(python->obstacle));
    }
    if (!python->program || !python_build_place(build, map, &placed))
        return NULL;
    TRY(note_process(python, (struct python_process){map->pid, placed.loop}));
    if (!build->obstacle)
        python_program_watch(python->program, map->pid, &placed.interpreter);
    if (!build->obstacle || build->obstacle == python->told_of_build)
        return NULL;
    python->told_of_build = build->obstacle;
    return feedback_warn(python->feedback, "the Python frames of %s cannot be read: %s", map->path,
                         build->obstacle);
}

/* The child's own mappings may have been seen first, through another CPU's buffer. */
pconv_error *python_note_fork(struct python *python, int child, int parent)
{
    uint32_t at = table_find(&python->processes, &parent);
    return at == NO_ID || table_find(&python->processes, &child) != NO_ID
               ? NULL
               : note_process(python,
                              (struct python_process){child, python->processes.items[at].loop});
}

pconv_error *python_take_piece(struct python *python, const struct perf_event_header *record)
{
    struct cursor body = cursor_over(record + 1, record->size - sizeof *record, false);
    cursor_take(&body, 12); /* the event and the process */
    int tid = (int)cursor_u32(&body);
    cursor_u64(&body); /* the time */
    uint32_t cpu = cursor_u32(&body);
    cursor_u32(&body);
    while (python->waiting.count <= cpu)
        TRY(vec_push(&python->waiting, (struct waiting_stack){0}));
    struct waiting_stack *waiting = &python->waiting.items[cpu];
    waiting_stack_add(waiting, tid, cursor_split(&body, cursor_u32(&body)));
    return text_error(&waiting->frames);
}

void python_drop_pieces(struct python *python, uint32_t cpu)
{
    if (cpu < python->waiting.count)
        python->waiting.items[cpu].tid = 0;
}

pconv_error *python_add_frames(struct python *python, struct sampled_thread thread, size_t room,
                               struct text *annex)
{
    struct python_sample sample = {thread.pid};
    if (thread.cpu < python->waiting.count && python->waiting.items[thread.cpu].tid == thread.tid)
        sample.stack = &python->waiting.items[thread.cpu];
    python_drop_pieces(python, thread.cpu);
    uint32_t at = table_find(&python->processes, &thread.pid);
    if (at != NO_ID)
        sample.loop = python->processes.items[at].loop;
    return at == NO_ID && !sample.stack ? NULL
                                        : python_frames_add(&python->namer, sample, room, annex);
}
