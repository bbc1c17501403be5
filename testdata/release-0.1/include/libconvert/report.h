/*
 * What a conversion did. A report is immutable, so any thread may read it, and its strings live
 * as long as it does.
 */
#ifndef LIBCONVERT_REPORT_H
#define LIBCONVERT_REPORT_H

#include <libconvert/export.h>
#include <stddef.h>

typedef struct pconv_report pconv_report;

/* For programs: the JSON document that pconv(1) describes under --report. */
PCONV_API const char *pconv_report_json(const pconv_report *report);

/* Later releases may add levels. */
typedef enum pconv_detail {
    PCONV_DETAIL_BRIEF = 0, /* warnings, totals, and the few modules that lack most names */
    PCONV_DETAIL_FULL = 1,  /* also where each module's names came from */
} pconv_detail;

/* For people: whole lines of printable UTF-8. The wording may change between releases. */
PCONV_API const char *pconv_report_text(const pconv_report *report, pconv_detail detail);

/* One line for each way in which a rule of the option "fail-if" held; NULL past the last. */
PCONV_API const char *pconv_report_failure(const pconv_report *report, size_t index);

/* Accepts NULL. */
PCONV_API void pconv_report_free(pconv_report *report);

#endif
