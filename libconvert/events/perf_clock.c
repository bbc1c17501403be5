/* No system call reads perf's clock, so this has the kernel write one record and takes its time. */
#include "events/perf_clock.h"

#include "base/cursor.h"
#include "io/file.h"

#include <linux/perf_event.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

bool perf_clock_now(uint64_t *now)
{
    /* A seccomp filter may kill the process for a system call that it does not expect. */
    if (prctl(PR_GET_SECCOMP) != 0)
        return false;
    struct perf_event_attr attr = {
        .type = PERF_TYPE_SOFTWARE,
        .size = sizeof attr,
        .config = PERF_COUNT_SW_DUMMY,
        .sample_type = PERF_SAMPLE_TIME,
        .exclude_kernel = true,
        .exclude_hv = true,
        .comm = true,
        .sample_id_all = true,
    };
    AUTO_CLOSE int fd = (int)syscall(SYS_perf_event_open, &attr, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    uint8_t *ring = fd < 0 ? MAP_FAILED : mmap(NULL, 2 * page, PROT_READ, MAP_SHARED, fd, 0);
    if (ring == MAP_FAILED)
        return false;
    /* Setting the thread's name to itself changes nothing, but makes the kernel write a record. */
    char name[16];
    if (prctl(PR_GET_NAME, name) == 0)
        prctl(PR_SET_NAME, name);
    uint16_t size = load_u16(ring + page + offsetof(struct perf_event_header, size), false);
    bool has_record = size >= sizeof *now && size <= page;
    if (has_record)
        *now = load_u64(ring + page + size - sizeof *now, false);
    munmap(ring, 2 * page);
    return has_record;
}
