/* Getting names from runtimes that were not set up, or that outlive the recording. */
#pragma once

#include "prec/prec.h"

#define MOST_JVMS 64

/* The JVMs that have been asked for their perf maps. A zeroed one is empty. */
struct jvms {
    struct {
        pid_t pid, jcmd; /* the second is 0 unless it is running */
        bool had_map;
    } list[MOST_JVMS];
    size_t count;
};

/* Says what the processes that name no code have to be restarted with. */
void running_advise(const struct request *request, pconv_recorder *recorder);

/* Has each JVM that still runs write its perf map, and does not wait for that. */
void jvms_ask(struct jvms *jvms, const struct request *request, pconv_recorder *recorder);
void jvms_await(struct jvms *jvms, const struct request *request);
/* Removes the maps that exist only because we asked. */
void jvms_remove_maps(const struct jvms *jvms, pconv_recorder *recorder);
