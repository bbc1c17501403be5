#include "prec/programs.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define STATUS_CANNOT_RUN 126

void programs_add(struct programs *programs, const char *folder, size_t folder_length,
                  const char *name)
{
    char *path;
    if (asprintf(&path, "%.*s/%s", (int)folder_length, folder, name) < 0)
        return;
    struct stat status, known;
    bool is_new = programs->count < MOST_PROGRAMS && stat(path, &status) == 0 &&
                  S_ISREG(status.st_mode) && access(path, X_OK) == 0;
    for (size_t i = 0; is_new && i < programs->count; i++)
        is_new = stat(programs->paths[i], &known) != 0 || known.st_dev != status.st_dev ||
                 known.st_ino != status.st_ino;
    if (is_new)
        programs->paths[programs->count++] = path;
    else
        free(path);
}

void programs_add_from_path(struct programs *programs, const char *name)
{
    for (const char *rest = getenv("PATH"); rest && *rest; rest += *rest == ':') {
        size_t length = strcspn(rest, ":");
        /* The user did not ask to run whatever lies in the current folder. */
        if (*rest == '/')
            programs_add(programs, rest, length, name);
        rest += length;
    }
}

void programs_clear(struct programs *programs)
{
    while (programs->count)
        free(programs->paths[--programs->count]);
}

pid_t program_start(char *const *words, char *const *changes)
{
    pid_t pid = fork();
    if (pid)
        return pid;
    /* Ctrl-C ends the recording, and must not end what completes it. */
    setsid();
    int nothing = open("/dev/null", O_RDWR);
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        dup2(nothing, fd);
    while (*changes && (strchr(*changes, '=') ? putenv(*changes) : unsetenv(*changes)) == 0)
        changes++;
    if (!*changes)
        execv(*words, words);
    _exit(STATUS_CANNOT_RUN);
}

int program_await(pid_t pid, int milliseconds)
{
    int status = 0;
    pid_t ended = pid < 0 ? -1 : 0;
    while (!ended && !(ended = waitpid(pid, &status, WNOHANG)) && milliseconds-- > 0)
        usleep(1000);
    if (!ended) {
        kill(pid, SIGKILL);
        waitpid(pid, NULL, 0);
    }
    return ended > 0 && WIFEXITED(status) ? WEXITSTATUS(status) : -1;
}

bool process_status(pid_t pid, const char *label, char *value, size_t size)
{
    char line[256];
    snprintf(line, sizeof line, "/proc/%d/status", pid);
    FILE *status = fopen(line, "re");
    if (!status)
        return false;
    bool is_found = false;
    while (!is_found && fgets(line, sizeof line, status))
        is_found = strncmp(line, label, strlen(label)) == 0;
    fclose(status);
    if (is_found)
        snprintf(value, size, "%s", line + strlen(label) + 1);
    return is_found;
}

bool process_is_alive(pid_t pid)
{
    char state[32];
    return process_status(pid, "State:", state, sizeof state) && *state != 'Z' && *state != 'X';
}
