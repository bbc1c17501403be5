#include "record/survey.h"

#include "base/cursor.h"
#include "record/bytes.h"

/* About 3 ms of compressing. */
#define BYTES_PER_ROUND (1 << 20)

static bool take_mapping(unsigned misc, struct cursor body, struct map_record *map)
{
    map->in_kernel = (misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL;
    map->pid = (int32_t)cursor_u32(&body);
    cursor_u32(&body); /* the thread */
    map->start = cursor_u64(&body);
    map->size = cursor_u64(&body);
    map->offset = cursor_u64(&body);
    const uint8_t *identity = cursor_take(&body, 4 + BUILD_ID_MAX);
    cursor_take(&body, 8); /* protection and flags */
    map->path = cursor_string(&body);
    if (body.overrun || body.left < TRAILER_SIZE || (misc & PERF_RECORD_MISC_MMAP_DATA))
        return false;
    const uint8_t *trailer = body.at + body.left - TRAILER_SIZE;
    map->time = load_u64(trailer + 8, false);
    if (misc & PERF_RECORD_MISC_MMAP_BUILD_ID) {
        map->build_id = build_id_from(identity + 4, identity[0]);
    } else {
        map->inode = load_u64(identity + 8, false);
        map->generation = load_u64(identity + 16, false);
    }
    return true;
}

static pconv_error *note_mapping(struct survey *survey, const struct map_record *map)
{
    const struct held_file *file = NULL;
    if (!map->in_kernel) {
        code_pages_map(&survey->pages, map->start, map->size);
        TRY(held_files_note(&survey->files, map, &file));
        TRY(watched_note_mapping(&survey->watched, map, file && file->is_go));
        TRY(file && file->python ? python_note_mapping(&survey->python, map, file->python) : NULL);
    }
    /* The kernel gives a build id only when the page that holds it is in memory. */
    return build_list_note(&survey->builds, map, file ? &file->found_id : &map->build_id);
}

pconv_error *survey_note(struct survey *survey, const struct perf_event_header *record)
{
    struct cursor body = cursor_over(record + 1, record->size - sizeof *record, false);
    struct map_record map = {0};
    if (record->type == PERF_RECORD_MMAP2 && take_mapping(record->misc, body, &map))
        return note_mapping(survey, &map);
    if (record->type != PERF_RECORD_FORK)
        return NULL;
    int child = (int)cursor_u32(&body), parent = (int)cursor_u32(&body);
    if (child == parent)
        return NULL;
    TRY(python_note_fork(&survey->python, child, parent));
    return watched_note_fork(&survey->watched, child, parent);
}

pconv_error *survey_enclose_some(struct survey *survey)
{
    watched_look_again(&survey->watched);
    TRY(held_files_enclose(&survey->files, &survey->pages, false, &survey->enclosures));
    return enclosures_copy(&survey->enclosures, BYTES_PER_ROUND);
}

pconv_error *survey_enclose_rest(struct survey *survey)
{
    TRY(held_files_enclose(&survey->files, &survey->pages, true, &survey->enclosures));
    TRY(watched_enclose(&survey->watched, &survey->enclosures));
    return enclosures_copy(&survey->enclosures, UINT64_MAX);
}

void survey_deinit(struct survey *survey)
{
    build_list_deinit(&survey->builds);
    held_files_deinit(&survey->files);
    watched_deinit(&survey->watched);
    enclosures_deinit(&survey->enclosures);
    python_deinit(&survey->python);
}
