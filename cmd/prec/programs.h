/* Finding other programs, and running them out of sight. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

#define MOST_PROGRAMS 8

struct programs {
    char *paths[MOST_PROGRAMS];
    size_t count;
};

/* Adds FOLDER/NAME, unless that is no program or is there already under another path. */
void programs_add(struct programs *programs, const char *folder, size_t folder_length,
                  const char *name);
/* Adds each program of this name on PATH. */
void programs_add_from_path(struct programs *programs, const char *name);
void programs_clear(struct programs *programs);

/*
 * Starts a program without input or output. Each change is NAME=VALUE to set a variable, or NAME to
 * remove one. Both lists end in NULL. Returns -1 on failure.
 */
pid_t program_start(char *const *words, char *const *changes);
/* Returns the exit status, or -1 if it had to be killed after that long. */
int program_await(pid_t pid, int milliseconds);

/* Copies the rest of a line of /proc/PID/status, such as "State:". False if there is none. */
bool process_status(pid_t pid, const char *label, char *value, size_t size);
/* One that has ended and waits for its parent is not. */
bool process_is_alive(pid_t pid);
