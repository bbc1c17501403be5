/* Asks language runtimes to name the code that they generate, through the command's environment. */
#pragma once

#include "prec/prec.h"

#define RUNTIME_KINDS 8
#define MOST_ASSIGNMENTS 16

/* A zeroed one changes nothing. */
struct setup {
    char *assignments[MOST_ASSIGNMENTS]; /* NAME=VALUE */
    size_t assignment_count;
    char **words; /* the command, if options had to be put into it; or NULL */
    bool is_set[RUNTIME_KINDS];
    bool node_writes_map;              /* instead of a jitdump */
    bool was_asked_for[RUNTIME_KINDS]; /* by the user, whose files are not ours to remove */
};

void setup_prepare(struct setup *setup, const struct request *request);
/* Adds the trampolines of Python 3.12 and later, for when its frames cannot be read. */
void setup_add_python(struct setup *setup, const struct request *request);
/* Says in one line what is changed, if anything is. */
void setup_report(const struct setup *setup, const struct request *request);
/* Changes this process's environment, and returns the command to run. */
char **setup_apply(const struct setup *setup, const struct request *request);

/* Whether this runtime's perf maps and jitdumps exist only because of the setup. */
bool setup_caused_files(const struct setup *setup, const char *runtime);
/* How to restart a runtime so that it names its code, or NULL if only the library knows. */
const char *setup_advice(const char *runtime);
