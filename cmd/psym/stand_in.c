#include "psym/stand_in.h"

#include "common/user_cache.h"
#include "psym/input.h"

#include <stdlib.h>
#include <string.h>

#define HAVE_DECL_BASENAME 1 /* or libiberty.h declares it again */
#include <libiberty/libiberty.h>

/* A list of words lives as long as the process. Keeping it here tells a leak checker so. */
static char **keep(char **list)
{
    static char **volatile lists[8];
    static size_t count;
    return lists[count++ % (sizeof lists / sizeof *lists)] = list;
}

struct words expand_response_files(struct words words)
{
    expandargv(&words.count, &words.items);
    keep(words.items);
    return words;
}

struct words add_words_of_variable(struct words words, const char *variable)
{
    const char *value = getenv(variable);
    if (!value || !value[strspn(value, " \t")])
        return words;
    char **added = keep(buildargv(value));
    size_t count = (size_t)countargv(added);
    char **all = keep(allocated(calloc(count + (size_t)words.count + 1, sizeof *all)));
    all[0] = words.items[0];
    memcpy(all + 1, added, count * sizeof *all);
    memcpy(all + 1 + count, words.items + 1, (size_t)words.count * sizeof *all);
    return (struct words){words.count + (int)count, all};
}

/* Returns the option's name if the word is --NAME or --NAME=VALUE. */
static const char *own_option_in(const char *word)
{
    static const char *const names[] = {
        "symfs",     "debug-dir",   "symbols",  "debuginfod",   "debuginfod-timeout",
        "cache-dir", "cache-limit", "no-cache", "memory-limit", "jobs"};
    for (size_t i = 0; i < sizeof names / sizeof *names && strncmp(word, "--", 2) == 0; i++)
        if (strncmp(word + 2, names[i], strlen(names[i])) == 0 &&
            strchr("=", word[2 + strlen(names[i])]))
            return names[i];
    return NULL;
}

pconv_options *take_own_options(const struct command *command, struct words *words)
{
    pconv_options *options = options_with_user_cache(command);
    struct words all = add_words_of_variable(*words, "PSYM_OPTIONS");
    *words = (struct words){1, keep(allocated(calloc((size_t)all.count + 1, sizeof(char *))))};
    words->items[0] = all.items[0];
    for (int i = 1; i < all.count; i++) {
        const char *name = own_option_in(all.items[i]), *equals = strchr(all.items[i], '=');
        if (!name) {
            words->items[words->count++] = all.items[i];
            continue;
        }
        const char *value = equals                        ? equals + 1
                            : pconv_option_argument(name) ? all.items[++i]
                                                          : NULL;
        exit_on_error(command, pconv_options_set(options, name, value));
    }
    return options;
}
