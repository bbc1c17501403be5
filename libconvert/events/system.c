#include "events/system.h"

#include "io/file.h"

#include <fcntl.h>
#include <glob.h>
#include <unistd.h>

bool system_read(struct text *content, const char *format, ...)
{
    AUTO_FREE struct text path = {0};
    va_list arguments;
    va_start(arguments, format);
    text_vformat(&path, format, arguments);
    va_end(arguments);
    content->size = 0;
    pconv_error *error = file_load(text_string(&path), content);
    pconv_error_free(error);
    content->size -= content->size && content->data[content->size - 1] == '\n';
    text_string(content);
    return !error && !content->failed;
}

long system_setting(const char *name, long fallback)
{
    AUTO_FREE struct text content = {0};
    return system_read(&content, "/proc/sys/kernel/%s", name) ? strtol(content.data, NULL, 10)
                                                              : fallback;
}

long system_status_number(int pid, const char *name, long fallback)
{
    AUTO_FREE struct text status = {0};
    char *rest = system_read(&status, "/proc/%d/status", pid) ? status.data : NULL;
    for (char *line; (line = strsep(&rest, "\n"));)
        if (starts_with(line, name) && starts_with(line + strlen(name), ":\t"))
            return strtol(strrchr(line, '\t'), NULL, 10);
    return fallback;
}

pconv_error *system_glob(string_list *paths, const char *format, ...)
{
    AUTO_FREE struct text pattern = {0};
    va_list arguments;
    va_start(arguments, format);
    text_vformat(&pattern, format, arguments);
    va_end(arguments);
    TRY(text_error(&pattern));
    SCOPED(globfree) glob_t found = {0};
    TRY_ALLOC(glob(pattern.data, 0, NULL, &found) != GLOB_NOSPACE);
    for (size_t i = 0; i < found.gl_pathc; i++)
        TRY(string_list_add(paths, found.gl_pathv[i]));
    return NULL;
}

const char *system_sysfs(void)
{
    const char *path = secure_getenv("SYSFS_PATH");
    return path && *path ? path : "/sys";
}

const char *system_tracefs(void)
{
    if (access("/sys/kernel/tracing/events", X_OK) == 0)
        return "/sys/kernel/tracing";
    return access("/sys/kernel/debug/tracing/events", X_OK) == 0 ? "/sys/kernel/debug/tracing"
                                                                 : NULL;
}

pconv_error *system_cpus(const char *pmu, id_list *cpus)
{
    AUTO_FREE struct text ranges = {0};
    if (!(pmu && system_read(&ranges, PMU_FOLDER "%s/cpus", system_sysfs(), pmu)) &&
        !system_read(&ranges, "/sys/devices/system/cpu/online"))
        text_format(&ranges, "0-%ld", sysconf(_SC_NPROCESSORS_ONLN) - 1);
    TRY(text_error(&ranges));
    for (char *at = ranges.data; *at >= '0' && *at <= '9'; at += *at == ',') {
        long first = strtol(at, &at, 10), last = *at == '-' ? strtol(at + 1, &at, 10) : first;
        for (long cpu = first; cpu <= MIN(last, UINT16_MAX); cpu++)
            TRY(vec_push(cpus, (int)cpu));
    }
    return NULL;
}

pconv_error *system_threads(int pid, id_list *tids)
{
    SCOPED(string_list_deinit) string_list paths = {0};
    TRY(system_glob(&paths, "/proc/%d/task/[0-9]*", pid));
    tids->count = 0;
    VEC_EACH (path, &paths)
        TRY(vec_push(tids, (int)strtol(file_name_of(*path), NULL, 10)));
    return NULL;
}
