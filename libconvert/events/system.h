/* What the kernel says about events under /sys and /proc. */
#pragma once

#include "base/string_list.h"
#include "base/text.h"

#include <linux/perf_event.h>

typedef VEC(int) id_list;

/* Reads a small file, without its last newline, in place of the text. False on failure. */
PRINTF_LIKE(2, 3) bool system_read(struct text *content, const char *format, ...);
/* A number under /proc/sys/kernel. */
long system_setting(const char *name, long fallback);
/* The last number in a line of /proc/PID/status, such as "Tgid" or "Uid". */
long system_status_number(int pid, const char *name, long fallback);
/* Appends the paths that match a pattern, in order. */
MUST_CHECK PRINTF_LIKE(2, 3) pconv_error *system_glob(string_list *paths, const char *format, ...);

/* SYSFS_PATH replaces /sys, as it does for perf. */
const char *system_sysfs(void);
#define PMU_FOLDER "%s/bus/event_source/devices/"

/* Where tracefs is mounted and can be read, or NULL. */
const char *system_tracefs(void);

/* The online CPUs on which a PMU counts; all for a PMU that is NULL or does not say. */
MUST_CHECK pconv_error *system_cpus(const char *pmu, id_list *cpus);
/* Replaces the list with a process's threads. */
MUST_CHECK pconv_error *system_threads(int pid, id_list *tids);
