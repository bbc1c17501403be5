/* libconvert turns raw profiles into ones that people can read. This header includes the rest. */
#ifndef LIBCONVERT_LIBCONVERT_H
#define LIBCONVERT_LIBCONVERT_H

#include <libconvert/batch.h>
#include <libconvert/builder.h>
#include <libconvert/cache.h>
#include <libconvert/counters.h>
#include <libconvert/error.h>
#include <libconvert/events.h>
#include <libconvert/formats.h>
#include <libconvert/job.h>
#include <libconvert/options.h>
#include <libconvert/perf_map.h>
#include <libconvert/plugin.h>
#include <libconvert/profile.h>
#include <libconvert/recorder.h>
#include <libconvert/report.h>
#include <libconvert/symbols.h>

/* The version of the library that is running, as "MAJOR.MINOR.PATCH". Static. */
PCONV_API const char *pconv_version(void);

#endif
