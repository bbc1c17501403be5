/* The frames of a kernel's oops or warning: "name+0x87/0x100", perhaps followed by "[module]". */
#include "psym/filter.h"
#include "psym/input.h"

#include <fnmatch.h>
#include <fts.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Remembers where a module's file is, since finding it walks whole folders. */
struct kernel_module {
    struct kernel_module *next;
    char *name;
    char *path; /* NULL if it was not found */
};

static void forget_modules(struct filter *filter)
{
    for (struct kernel_module *module; (module = filter->kernel_modules); free(module)) {
        filter->kernel_modules = module->next;
        free(module->name);
        free(module->path);
    }
}

void filter_forget_kernel(struct filter *filter)
{
    forget_modules(filter);
    free(filter->release);
    free(filter->last_exact);
}

static char *format_path(const char *before, const char *middle)
{
    char *path;
    return allocated(asprintf(&path, "%s%s", before, middle) < 0 ? NULL : path);
}

/* The file's name may have a dash where the module's has an underscore. */
static char *search_folder(const char *folder, const char *module)
{
    FTS *walk = fts_open((char *[]){(char *)folder, NULL},
                         FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR, NULL);
    char *found = NULL;
    for (const FTSENT *entry; walk && !found && (entry = fts_read(walk));) {
        const char *name = entry->fts_name, *wanted = module;
        while (*wanted && (*name == *wanted || (*name == '-' && *wanted == '_')))
            name++, wanted++;
        if (!*wanted && fnmatch(".ko?(.debug|.xz|.zst|.gz)", name, FNM_EXTMATCH) == 0)
            found = allocated(strdup(entry->fts_path));
    }
    if (walk)
        fts_close(walk);
    return found;
}

static const char *find_module(struct filter *filter, const char *name)
{
    static const char *const installed[] = {"/usr/lib/debug/lib/modules/", "/lib/modules/"};
    for (const struct kernel_module *known = filter->kernel_modules; known; known = known->next)
        if (strcmp(known->name, name) == 0)
            return known->path;
    char *path = NULL;
    for (size_t i = 0; !path && i < filter->folders.count; i++)
        path = search_folder(filter->folders.paths[i], name);
    for (size_t i = 0; !path && filter->release && i < sizeof installed / sizeof *installed; i++) {
        char *folder = format_path(installed[i], filter->release);
        path = search_folder(folder, name);
        free(folder);
    }
    struct kernel_module *added = allocated(malloc(sizeof *added));
    *added = (struct kernel_module){filter->kernel_modules, allocated(strdup(name)), path};
    filter->kernel_modules = added;
    return path;
}

/* NULL if there are no symbols to try. */
static struct module *open_module(struct filter *filter, const char *name, const char *build_id)
{
    const char *path = *name ? find_module(filter, name) : NULL;
    if (path || *build_id)
        return modules_get(filter->modules, path ? path : "", build_id);
    if (*name)
        return NULL;
    if (filter->kernel.symbols || !filter->release)
        return &filter->kernel;
    char *vmlinux = format_path("/usr/lib/debug/boot/vmlinux-", filter->release);
    struct module *module =
        access(vmlinux, F_OK) ? NULL : modules_get(filter->modules, vmlinux, "");
    free(vmlinux);
    return module;
}

/* "CPU: 1 PID: 7 Comm: sh Not tainted 6.1.0-18-amd64 #1" */
static void note_release(struct filter *filter, const char *line)
{
    static struct pattern banner = {"ainted.* ([0-9]+\\.[0-9]+[^ /]*) #"};
    regmatch_t groups[MOST_GROUPS];
    if (!strstr(line, "ainted") || !pattern_find(&banner, line, groups))
        return;
    char *release = group_text(line, groups[1]);
    if (!filter->release || strcmp(release, filter->release) != 0)
        forget_modules(filter);
    free(filter->release);
    filter->release = release;
}

/* Most frames are return addresses. Those that say where the kernel stopped are exact. */
static bool is_exact(struct filter *filter, const char *line, const char *word)
{
    static struct pattern stop = {"IP: |pc : |PC is at |WARNING: "};
    regmatch_t groups[MOST_GROUPS];
    if (pattern_find(&stop, line, groups)) {
        free(filter->last_exact);
        filter->last_exact = allocated(strdup(word));
    }
    /* Some processors repeat that frame as the first of the call trace. */
    return filter->last_exact && strcmp(filter->last_exact, word) == 0;
}

bool filter_kernel_frame(struct filter *filter, const char *line)
{
    static struct pattern frame_word = {"([A-Za-z_][A-Za-z0-9_.$]*\\+0x[0-9a-f]+/0x[0-9a-f]+)"
                                        "( \\[([A-Za-z0-9_]+)( ([0-9a-f]{40}))?\\])?"};
    regmatch_t groups[MOST_GROUPS];
    note_release(filter, line);
    if (!strstr(line, "/0x") || !pattern_find(&frame_word, line, groups))
        return false;
    char *word = group_text(line, groups[1]), *name = group_text(line, groups[3]),
         *build_id = group_text(line, groups[5]);
    bool exact = is_exact(filter, line, word);
    struct module *module = open_module(filter, name, build_id);
    struct places places = {0};
    if (module && module->symbols)
        places = find_places(filter->modules->command, module->symbols, word, strlen(word));
    /* Static functions can share both a name and a size, and then nothing says which it is. */
    const pconv_frame *frame =
        places.count == 1
            ? filter_look_up(filter, module, *places.addresses - (!exact && places.offset))
            : NULL;
    bool adds_something = frame && frame->file;
    if (adds_something)
        print_annotated(filter, line, frame);
    free(places.addresses);
    free(word);
    free(name);
    free(build_id);
    return adds_something;
}
