#include "common/user_cache.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

/* Under sudo, HOME may still be the user's, who could not use or remove what root leaves there. */
static bool is_of_another_user(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && status.st_uid != geteuid() && status.st_uid != 0;
}

pconv_options *options_with_user_cache(const struct command *command)
{
    pconv_options *options;
    exit_on_error(command, pconv_options_new(&options));
    const char *caches = secure_getenv("XDG_CACHE_HOME"), *home = secure_getenv("HOME");
    bool has_caches = caches && *caches == '/';
    bool has_home = home && *home == '/' && access(home, F_OK) == 0;
    const char *base = has_caches ? caches : has_home ? home : NULL;
    char path[PATH_MAX];
    if (base && !is_of_another_user(base) &&
        snprintf(path, sizeof path, "%s%s/pconv", base, has_caches ? "" : "/.cache") < PATH_MAX)
        exit_on_error(command, pconv_options_set(options, "cache-dir", path));
    return options;
}
