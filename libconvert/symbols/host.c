#include "symbols/host.h"

#include "io/file.h"
#include "symbols/elf/file.h"
#include "symbols/kernel/kallsyms.h"

#include <stdio.h>
#include <time.h>
#include <unistd.h>

struct build_id host_read_build_id(const char *path)
{
    uint8_t notes[4096];
    struct stat status;
    AUTO_CLOSE int fd = file_open_regular(path, &status);
    ssize_t size = fd < 0 ? -1 : read(fd, notes, sizeof notes);
    return elf_notes_build_id(notes, size < 0 ? 0 : (size_t)size);
}

struct build_id host_kernel_id(void)
{
    return host_read_build_id("/sys/kernel/notes");
}

void host_init(struct host *host)
{
    *host = (struct host){.kernel_id = host_kernel_id()};
    host->kallsyms_version = kallsyms_host_version();
    uname(&host->names);
}

bool host_has_release(const struct host *host, const struct origin *origin)
{
    return *origin->release && same_text(origin->release, host->names.release) &&
           (!*origin->machine || same_text(origin->machine, host->names.machine));
}

bool host_is_origin(const struct host *host, const struct origin *origin)
{
    return host_has_release(host, origin) && same_text(origin->hostname, host->names.nodename);
}

int64_t host_boot_time(void)
{
    return clock_now(CLOCK_REALTIME) - clock_now(CLOCK_BOOTTIME);
}

void host_describe_live(struct origin *origin)
{
    struct utsname names = {0};
    uname(&names);
    snprintf(origin->hostname, sizeof origin->hostname, "%s", names.nodename);
    snprintf(origin->release, sizeof origin->release, "%s", names.release);
    origin->is_live = true;
}
