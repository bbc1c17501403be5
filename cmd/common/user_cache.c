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

bool user_cache_home(char *path, size_t size)
{
    const char *caches = secure_getenv("XDG_CACHE_HOME"), *home = secure_getenv("HOME");
    bool has_caches = caches && *caches == '/';
    bool has_home = home && *home == '/' && access(home, F_OK) == 0;
    const char *base = has_caches ? caches : has_home ? home : NULL;
    return base && !is_of_another_user(base) &&
           (size_t)snprintf(path, size, "%s%s", base, has_caches ? "" : "/.cache") < size;
}

pconv_options *options_with_user_cache(const struct command *command)
{
    pconv_options *options;
    exit_on_error(command, pconv_options_new(&options));
    char caches[PATH_MAX], path[PATH_MAX + sizeof "/pconv"];
    if (!user_cache_home(caches, sizeof caches))
        return options;
    snprintf(path, sizeof path, "%s/pconv", caches);
    exit_on_error(command, pconv_options_set(options, "cache-dir", path));
    return options;
}
