#include "symbols/preflight.h"
#include "process/maps.h"

#include <sys/stat.h>
#include <unistd.h>

static pconv_error *require(const char *option, const char *path, mode_t type)
{
    struct stat status;
    if (!path)
        return NULL;
    if (stat(path, &status) != 0 || access(path, type == S_IFDIR ? X_OK : R_OK) != 0)
        return error_from_errno("--%s %s: cannot open", option, path);
    if ((status.st_mode & S_IFMT) != type)
        return error_new(PCONV_ERROR_INPUT, "--%s %s: not a %s", option, path,
                         type == S_IFDIR ? "directory" : "regular file");
    return NULL;
}

pconv_error *preflight_symbol_options(const struct symbol_options *options)
{
    const char *servers = getenv("DEBUGINFOD_URLS");
    if (options->debuginfod && (!servers || !*servers))
        return error_new(PCONV_ERROR_USAGE,
                         "--debuginfod needs the servers' addresses in DEBUGINFOD_URLS");
    TRY(require("symfs", options->symfs, S_IFDIR));
    VEC_EACH (folder, &options->debug_dirs)
        TRY(require("debug-dir", *folder, S_IFDIR));
    VEC_EACH (value, &options->perf_maps)
        TRY(require("perf-map", file_of_pid_parse(*value).path, S_IFREG));
    VEC_EACH (value, &options->jitdumps)
        TRY(require("jitdump", file_of_pid_parse(*value).path, S_IFREG));
    VEC_EACH (value, &options->maps)
        TRY(require("maps", file_of_pid_parse(*value).path, S_IFREG));
    TRY(require("kallsyms", options->kallsyms, S_IFREG));
    TRY(require("vmlinux", options->vmlinux, S_IFREG));
    return require("vdso", options->vdso, S_IFREG);
}
