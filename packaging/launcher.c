/*
 * Each command in the portable archive is this static program. It starts the real one through the
 * archive's own dynamic loader, since a program cannot name its loader by a relative path.
 */
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

/* The status by which a shell, and prec, say that a command cannot be run. */
#define CANNOT_RUN 126

static int fail(const char *what)
{
    fprintf(stderr, "%s: %m; bin/ has to stay beside the archive's other folders\n", what);
    return CANNOT_RUN;
}

int main(int count, char **words)
{
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): the kernel hands it over as a number */
    const char *started = (const char *)getauxval(AT_EXECFN);
    char folder[PATH_MAX], loader[2 * PATH_MAX], program[2 * PATH_MAX], converters[2 * PATH_MAX];
    if (!count || !realpath(started, folder))
        return fail(started);
    char *name = strrchr(folder, '/');
    *name++ = '\0';
    /* The loader is started under the command's name, which is then what ps shows. */
    snprintf(loader, sizeof loader, "%s/../lib/loader/%.*s", folder, NAME_MAX, name);
    snprintf(program, sizeof program, "%s/../libexec/%.*s", folder, NAME_MAX, name);
    snprintf(converters, sizeof converters, "%s/../lib/gconv", folder);
    /* prec reads no UTF-16, and the command that it starts must not inherit this. */
    if (strcmp(name, "prec") != 0 && setenv("GCONV_PATH", converters, 1) != 0)
        return fail(name);

    char *options[] = {loader,    "--inhibit-cache", "--library-path", "$ORIGIN/../lib",
                       "--argv0", words[0],          program};
    size_t option_count = sizeof options / sizeof *options;
    char **all = calloc(option_count + (size_t)count, sizeof *all);
    if (!all)
        return fail(name);
    memcpy(all, options, sizeof options);
    memcpy(all + option_count, words + 1, (size_t)(count - 1) * sizeof *all);
    execv(loader, all);
    return fail(loader);
}
