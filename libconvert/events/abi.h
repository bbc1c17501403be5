/*
 * Numbers from the kernel's perf ABI and from perf's file format, except for those that
 * <linux/perf_event.h> already had in Linux 5.15.
 */
#pragma once

#include <linux/perf_event.h>
#include <stdint.h>

#define PERF_MAGIC "PERFILE2"
#define PERF_MAGIC_BIG_ENDIAN "2ELIFREP"
#define TRACING_MAGIC "\x17\x08\x44tracing"
#define PIPE_HEADER_SIZE 16
#define FILE_HEADER_SIZE 104
#define RECORD_HEADER_SIZE 8

/*
 * In prec's files the header is followed by this mark, 64 feature bits, and the table and sections
 * of the features that are known at the start. Finishing the file clears the mark.
 */
#define UNFINISHED_MARK "PRECOPEN"
#define EARLY_TABLE_OFFSET (FILE_HEADER_SIZE + 16)

enum {
    RECORD_CALLCHAIN_DEFERRED = 22,
    LAST_KERNEL_RECORD = RECORD_CALLCHAIN_DEFERRED,

    /* Written by perf itself, and without the sample id fields at their end. */
    RECORD_ATTR = 64,
    RECORD_EVENT_TYPE = 65,
    RECORD_TRACING_DATA = 66,
    RECORD_BUILD_ID = 67,
    RECORD_FINISHED_ROUND = 68,
    RECORD_AUXTRACE = 71,
    RECORD_EVENT_UPDATE = 78,
    RECORD_TIME_CONV = 79,
    RECORD_FEATURE = 80,
    RECORD_COMPRESSED = 81,
    RECORD_COMPRESSED2 = 83,
    LAST_TOOL_RECORD = 86,
};

enum {
    FEATURE_TRACING_DATA = 1,
    FEATURE_BUILD_ID = 2,
    FEATURE_HOSTNAME = 3,
    FEATURE_OSRELEASE = 4,
    FEATURE_ARCH = 6,
    FEATURE_CPU_COUNTS = 7,
    FEATURE_EVENT_DESC = 12,
    FEATURE_GROUP_DESC = 17,
    FEATURE_CLOCK_RESOLUTION = 23,
    FEATURE_DIR_FORMAT = 24,
    FEATURE_COMPRESSED = 27,
    FEATURE_CLOCK_DATA = 29,
    FEATURE_BITS = 256,
};

/* Bit numbers among an attr's flags. */
enum {
    ATTR_INHERIT = 1,
    ATTR_EXCLUDE_USER = 4,
    ATTR_EXCLUDE_KERNEL = 5,
    ATTR_EXCLUDE_HV = 6,
    ATTR_FREQ = 10,
    ATTR_PRECISE_IP = 15, /* two bits */
    ATTR_SAMPLE_ID_ALL = 18,
    ATTR_EXCLUDE_HOST = 19,
    ATTR_EXCLUDE_GUEST = 20,
    ATTR_EXCLUDE_CALLCHAIN_USER = 22,
    ATTR_USE_CLOCKID = 25,
    ATTR_WRITE_BACKWARD = 27,
};

#define READ_FORMAT_LOST (1 << 4)
#define BRANCH_COUNTERS (1 << 19)
#define MISC_BUILD_ID_SIZE (1 << 15)
#define MISC_FILTERED_BY_BPF (1 << 15)
#define CONTEXT_USER_DEFERRED ((uint64_t)-640)
#define EVENT_UPDATE_NAME 2

/* perf record --off-cpu writes its totals as samples of this event, at or after this time. */
#define OFF_CPU_EVENT "offcpu-time"
#define OFF_CPU_TIME (UINT64_MAX << 32)
