#include "prec/litter.h"

#include "prec/programs.h"

#include <glob.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static bool starts_with(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}

/* The user may have asked V8 for a log too, as with --prof. That has other kinds of lines. */
static bool holds_nothing_asked_for(const char *path)
{
    FILE *log = fopen(path, "re");
    char *line = NULL;
    size_t room = 0;
    bool is_idle = log;
    while (is_idle && getline(&line, &room, log) > 0)
        is_idle = starts_with(line, "new,") || starts_with(line, "delete,") ||
                  starts_with(line, "heap-") || starts_with(line, "v8-");
    free(line);
    if (log)
        fclose(log);
    return is_idle;
}

/* Beside jit-PID.dump, Node opens a log for each thread that runs JavaScript. */
static void remove_node_logs(const char *folder, long pid)
{
    char pattern[2 * PATH_MAX + 64], *at = pattern;
    for (; *folder; *at++ = *folder++)
        if (strchr("*?[\\", *folder))
            *at++ = '\\';
    snprintf(at, 64, "/isolate-0x*-%ld-v8.log", pid);
    glob_t logs = {0};
    glob(pattern, GLOB_NOSORT, NULL, &logs);
    for (size_t i = 0; i < logs.gl_pathc; i++)
        if (holds_nothing_asked_for(logs.gl_pathv[i]))
            unlink(logs.gl_pathv[i]);
    globfree(&logs);
}

/* Julia makes .debug/jit/llvm-IR-jit-DATE for it. Folders that hold anything else stay. */
static void remove_julia_folders(char *folder)
{
    static const char *const names[] = {"llvm-IR-jit-", "jit", ".debug"};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++, folder = dirname(folder))
        if (!starts_with(strrchr(folder, '/') + 1, names[i]) || rmdir(folder) != 0)
            return;
}

static void remove_jitdump(const pconv_recorded_runtime *runtime)
{
    char path[PATH_MAX], other[PATH_MAX + 64];
    snprintf(path, sizeof path, "%s", runtime->jitdump);
    long pid = strtol(strrchr(path, '-') + 1, NULL, 10);
    if (unlink(path) != 0)
        return;
    char *folder = dirname(path);
    snprintf(other, sizeof other, "%s/perfinfo-%ld.map", folder, pid);
    if (strcmp(runtime->name, "Node") == 0)
        remove_node_logs(folder, pid);
    else if (strcmp(runtime->name, "Julia") == 0)
        remove_julia_folders(folder);
    else if (strcmp(runtime->name, ".NET") == 0)
        unlink(other);
}

void litter_remove(const struct setup *setup, pconv_recorder *recorder, bool keeps_perf_maps)
{
    const pconv_recorded_runtime *runtime;
    for (size_t at = 0; (runtime = pconv_recorder_next_runtime(recorder, &at));) {
        /* One that lives on is still writing to its files, and a later recording needs them. */
        if (!setup_caused_files(setup, runtime->name) || process_is_alive(runtime->pid))
            continue;
        if (runtime->jitdump)
            remove_jitdump(runtime);
        bool is_users_map = strcmp(runtime->name, "Node") == 0 && !setup->node_writes_map;
        if (runtime->perf_map && !keeps_perf_maps && !is_users_map)
            unlink(runtime->perf_map);
    }
}
