#include "symbols/live.h"

#include "io/file.h"
#include "symbols/elf/file.h"

#include <stdio.h>

bool live_is_running(const struct locator *locator, const struct history *history, uint32_t space)
{
    char path[64];
    struct stat program;
    snprintf(path, sizeof path, "/proc/%d/exe", history->spaces.items[space].pid);
    if (!host_may_be_origin(&locator->host, locator->origin) || stat(path, &program) != 0)
        return false;
    /* A mapping that carries a build id has no inode. */
    SCOPED(elf_file_close) struct elf_file *exe = NULL;
    pconv_error_free(elf_file_open(path, &exe));
    for (; space != NO_ID; space = history->spaces.items[space].parent)
        VEC_EACH (range, &history->spaces.items[space].regions.ranges) {
            const struct mapped_file *file =
                &history->files.files.items[history->regions.items[range->value].file];
            if (file->inode
                    ? file->inode == program.st_ino
                    : exe && exe->build_id.size && build_id_equal(&file->build_id, &exe->build_id))
                return true;
        }
    return false;
}

int32_t live_inner_pid(int32_t pid)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/status", pid);
    AUTO_FREE struct text status = {0};
    pconv_error_free(file_load(path, &status));
    char *at = strstr(text_string(&status), "\nNSpid:");
    for (at = at ? at + strlen("\nNSpid:") : NULL; at && *at == '\t';)
        pid = (int32_t)strtol(at, &at, 10);
    return pid;
}
