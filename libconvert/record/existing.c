#include "record/existing.h"

#include "base/scan.h"
#include "base/sort.h"
#include "events/system.h"
#include "io/file.h"
#include "io/lines.h"
#include "process/maps.h"
#include "record/bytes.h"
#include "record/held_files.h"
#include "symbols/host.h"
#include "symbols/kernel/kallsyms.h"

#include <limits.h>
#include <stdio.h>
#include <sys/mman.h>

static void add_mapping(struct text *records, const struct map_record *map, bool is_code)
{
    const size_t fixed = 64;
    unsigned mode = map->in_kernel ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER;
    mode |= is_code ? 0 : PERF_RECORD_MISC_MMAP_DATA;
    add_header(records, PERF_RECORD_MMAP2,
               mode | (map->build_id.size ? PERF_RECORD_MISC_MMAP_BUILD_ID : 0),
               fixed + padded_size(map->path) + TRAILER_SIZE);
    add_u32(records, (uint32_t)map->pid);
    add_u32(records, map->in_kernel ? 0 : (uint32_t)map->pid);
    add_u64(records, map->start);
    add_u64(records, map->size);
    add_u64(records, map->offset);
    if (map->build_id.size) {
        text_add_bytes(records, (uint8_t[]){(uint8_t)map->build_id.size, 0, 0, 0}, 4);
        text_add_bytes(records, map->build_id.bytes, BUILD_ID_MAX);
    } else {
        add_u32(records, (uint32_t)(map->device >> 32));
        add_u32(records, (uint32_t)map->device);
        add_u64(records, map->inode);
        add_u64(records, 0); /* its generation */
    }
    add_u32(records, is_code ? PROT_READ | PROT_EXEC : PROT_READ);
    add_u32(records, MAP_PRIVATE);
    add_padded(records, map->path);
    add_zeros(records, TRAILER_SIZE);
}

/* Stops at the end of the code, since the kernel is slow to write the rest. */
static pconv_error *find_kernel_text(struct map_record *map)
{
    struct stat status;
    AUTO_CLOSE int fd = file_open_regular(HOST_KALLSYMS, &status);
    pconv_input symbols = {.name = HOST_KALLSYMS, .fd = fd};
    SCOPED(line_reader_deinit) struct line_reader lines = {&symbols, .is_stream = true};
    uint64_t start = 0, end = 0;
    for (struct line_span line; fd >= 0 && !end;) {
        TRY(line_reader_next(&lines, &line));
        if (!line.text)
            break;
        bool is_start = ends_with(line.text, " _text");
        if (is_start || (ends_with(line.text, " _stext") && !start)) {
            scan_hex(&line.text, &start);
            map->path = is_start ? "[kernel.kallsyms]_text" : "[kernel.kallsyms]_stext";
            end = !start;
        } else if (ends_with(line.text, " _etext")) {
            scan_hex(&line.text, &end);
        }
    }
    map->start = map->offset = start;
    map->size = start && end > start ? end - start : 0;
    return NULL;
}

struct loaded_module {
    uint64_t start, size;
    const char *name;
};

static void add_module(struct text *records, const struct loaded_module *module)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "/sys/module/%s/notes/.note.gnu.build-id", module->name);
    struct map_record map = {.pid = -1,
                             .in_kernel = true,
                             .start = module->start,
                             .size = module->size,
                             .path = path,
                             .build_id = host_read_build_id(path)};
    snprintf(path, sizeof path, "[%s]", module->name);
    add_mapping(records, &map, true);
}

/*
 * A module's listed size includes data that lies elsewhere, so it overlaps the next module's code.
 * Writing the records in address order makes the next module win.
 */
pconv_error *existing_add_modules(struct text *records, char *list)
{
    AUTO_FREE VEC(struct loaded_module) modules = {0};
    /* NAME SIZE USERS DEPENDENCIES STATE ADDRESS */
    for (char *line; (line = strsep(&list, "\n"));) {
        char *name = strsep(&line, " "), *address = line ? strstr(line, " 0x") : NULL;
        uint64_t start;
        if (address && scan_hex(&(char *){address + 1}, &start) && start)
            TRY(vec_push(&modules, (struct loaded_module){start, strtoull(line, NULL, 10), name}));
    }
    TRY(vec_sort_by_key(&modules));
    VEC_EACH (module, &modules)
        add_module(records, module);
    return text_error(records);
}

pconv_error *existing_add_kernel(struct text *records)
{
    struct map_record map = {.pid = -1,
                             .in_kernel = true,
                             .path = "[kernel.kallsyms]_text",
                             .build_id = host_kernel_id()};
    /* A list that cannot be read costs only the place of the kernel, not the recording. */
    pconv_error_free(find_kernel_text(&map));
    add_mapping(records, &map, true);
    AUTO_FREE struct text modules = {0};
    return existing_add_modules(records,
                                system_read(&modules, "/proc/modules") ? modules.data : NULL);
}

pconv_error *existing_add_process(struct text *records, int pid, bool with_data)
{
    AUTO_FREE struct text content = {0}, maps = {0};
    AUTO_FREE id_list tids = {0};
    TRY(system_threads(pid, &tids));
    VEC_EACH (thread, &tids) {
        if (!system_read(&content, "/proc/%d/task/%d/comm", pid, *thread))
            continue;
        add_header(records, PERF_RECORD_COMM, 0, 8 + padded_size(content.data) + TRAILER_SIZE);
        add_u32(records, (uint32_t)pid);
        add_u32(records, (uint32_t)*thread);
        add_padded(records, content.data);
        add_zeros(records, TRAILER_SIZE);
        /* A main thread that has ended before the others lists none. */
        if (!maps.size)
            system_read(&maps, "/proc/%d/task/%d/maps", pid, *thread);
    }
    for (char *rest = maps.size ? maps.data : NULL; rest;) {
        struct map_record map = {.pid = pid};
        bool is_code;
        if (!maps_parse_line(strsep(&rest, "\n"), &map, &is_code) ||
            (!is_code && !(with_data && map.inode)))
            continue;
        SCOPED(elf_file_close) struct elf_file *file = NULL;
        TRY(is_code && map.inode ? open_mapped_file(&map, &file) : NULL);
        if (file)
            map.build_id = file->build_id;
        add_mapping(records, &map, is_code);
    }
    return text_error(records);
}
