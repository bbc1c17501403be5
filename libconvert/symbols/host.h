/* The machine that we run on, and whether a recording can have come from it. */
#pragma once

#include "base/build_id.h"
#include "process/origin.h"

#include <sys/utsname.h>

struct host {
    struct utsname names;
    struct build_id kernel_id;
    uint64_t kallsyms_version;
};

void host_init(struct host *host);

/* The build id in a file of ELF notes under /sys; empty if it cannot be read. */
struct build_id host_read_build_id(const char *path);
struct build_id host_kernel_id(void);

/* The recording names the kernel release and the architecture that run here. */
bool host_has_release(const struct host *host, const struct origin *origin);

/* The recording has this machine's kernel release, architecture and host name. */
bool host_is_origin(const struct host *host, const struct origin *origin);

/* The recording is from this machine, or does not say where it is from. */
static inline bool host_may_be_origin(const struct host *host, const struct origin *origin)
{
    return !*origin->hostname || host_is_origin(host, origin);
}

/* When this machine booted, in nanoseconds since 1970. */
int64_t host_boot_time(void);

/* Marks an input as coming from this machine, as it is running now. */
void host_describe_live(struct origin *origin);
