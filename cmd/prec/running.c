#include "prec/running.h"

#include "prec/programs.h"
#include "prec/setup.h"

#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define JCMD_MILLISECONDS 15000

static bool is_jvm(const pconv_recorded_runtime *runtime)
{
    return strcmp(runtime->name, "the JVM") == 0;
}

void running_advise(const struct request *request, pconv_recorder *recorder)
{
    const char *told[16];
    size_t told_count = 0;
    const pconv_recorded_runtime *runtime;
    for (size_t at = 0; (runtime = pconv_recorder_next_runtime(recorder, &at));) {
        bool is_read =
            strcmp(runtime->name, "Python") == 0 && pconv_recorder_reads_python(recorder);
        bool is_news = !is_read && !runtime->names_its_code && !is_jvm(runtime) &&
                       told_count < sizeof told / sizeof *told;
        for (size_t i = 0; i < told_count; i++)
            is_news &= strcmp(told[i], runtime->name) != 0;
        if (!is_news)
            continue;
        told[told_count++] = runtime->name;
        const char *options = setup_advice(runtime->name);
        fprintf(stderr, "%s: process %d runs %s, and does not name its code; %s%s\n",
                request->command->name, runtime->pid, runtime->name,
                options ? "restart it with " : "", options ? options : runtime->advice);
    }
}

/* The jcmd beside a JVM suits it best. But we may be root, and must not run just anyone's program.
 */
static void add_neighbour(pid_t pid, struct programs *found)
{
    char link[64], java[PATH_MAX] = "";
    struct stat running, named, jcmd;
    snprintf(link, sizeof link, "/proc/%d/exe", pid);
    if (readlink(link, java, sizeof java - 1) <= 0 || stat(link, &running) != 0 ||
        stat(java, &named) != 0 || running.st_dev != named.st_dev || running.st_ino != named.st_ino)
        return;
    size_t folder_length = (size_t)(strrchr(java, '/') - java);
    programs_add(found, java, folder_length, "jcmd");
    java[folder_length] = '\0';
    if (found->count &&
        (lstat(*found->paths, &jcmd) != 0 || stat(java, &named) != 0 ||
         (jcmd.st_uid && jcmd.st_uid != geteuid()) || (named.st_uid && named.st_uid != geteuid())))
        programs_clear(found);
}

/* jcmd knocks with SIGQUIT, which would end a JVM that is still starting up. */
static bool survives_knock(pid_t pid)
{
    char caught[32];
    return process_status(pid, "SigCgt:", caught, sizeof caught) &&
           strtoull(caught, NULL, 16) >> (SIGQUIT - 1) & 1;
}

static pid_t start_jcmd(pid_t pid)
{
    struct programs found = {0};
    add_neighbour(pid, &found);
    programs_add_from_path(&found, "jcmd");
    char number[16];
    snprintf(number, sizeof number, "%d", pid);
    pid_t jcmd = found.count && survives_knock(pid)
                     ? program_start((char *[]){*found.paths, number, "Compiler.perfmap", NULL},
                                     (char *[]){"JAVA_TOOL_OPTIONS", "_JAVA_OPTIONS", NULL})
                     : -1;
    programs_clear(&found);
    return jcmd;
}

static size_t index_of(const struct jvms *jvms, pid_t pid)
{
    size_t at = 0;
    while (at < jvms->count && jvms->list[at].pid != pid)
        at++;
    return at;
}

void jvms_ask(struct jvms *jvms, const struct request *request, pconv_recorder *recorder)
{
    jvms_await(jvms, request);
    const pconv_recorded_runtime *runtime;
    for (size_t at = 0; (runtime = pconv_recorder_next_runtime(recorder, &at));) {
        size_t index = index_of(jvms, runtime->pid);
        if (!is_jvm(runtime) || !process_is_alive(runtime->pid) || index == MOST_JVMS)
            continue;
        if (index == jvms->count) {
            jvms->list[jvms->count++].pid = runtime->pid;
            jvms->list[index].had_map = runtime->names_its_code;
        }
        jvms->list[index].jcmd = start_jcmd(runtime->pid);
    }
}

void jvms_await(struct jvms *jvms, const struct request *request)
{
    for (size_t i = 0; i < jvms->count; i++) {
        pid_t pid = jvms->list[i].pid, jcmd = jvms->list[i].jcmd;
        jvms->list[i].jcmd = 0;
        if (jcmd && program_await(jcmd, JCMD_MILLISECONDS) != 0 && process_is_alive(pid) &&
            !request->quiet)
            fprintf(stderr,
                    "warning: jcmd %d Compiler.perfmap %s; it takes JDK 17 or later, jcmd on PATH, "
                    "and a JVM that allows attaching\n",
                    pid, jcmd < 0 ? "could not be run" : "failed");
    }
}

void jvms_remove_maps(const struct jvms *jvms, pconv_recorder *recorder)
{
    const pconv_recorded_runtime *runtime;
    for (size_t at = 0; (runtime = pconv_recorder_next_runtime(recorder, &at));) {
        size_t index = index_of(jvms, runtime->pid);
        if (index < jvms->count && !jvms->list[index].had_map && runtime->perf_map)
            unlink(runtime->perf_map);
    }
}
