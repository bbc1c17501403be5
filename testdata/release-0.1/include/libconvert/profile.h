/*
 * A finished profile. It is immutable, so any threads may walk it and write it out at once.
 *
 * The structs that callbacks get are the library's: they last for the call, and later releases may
 * add members at their ends. A callback that returns an error ends the walk with it.
 */
#ifndef LIBCONVERT_PROFILE_H
#define LIBCONVERT_PROFILE_H

#include <libconvert/report.h>
#include <libconvert/symbols.h>

typedef struct pconv_profile pconv_profile;

/* Accepts NULL. Not for the profile that an emitter is given. */
PCONV_API void pconv_profile_free(pconv_profile *profile);

/* Owned by the profile. */
PCONV_API const pconv_report *pconv_profile_report(const pconv_profile *profile);

/* When the capture began, in nanoseconds since 1970, and how long it lasted; 0 where unknown. */
PCONV_API void pconv_profile_get_capture(const pconv_profile *profile, int64_t *start,
                                         int64_t *duration);

/* Takes an output's bytes, in order. */
typedef pconv_error *pconv_write_fn(void *context, const void *bytes, size_t size);

/* The path and the format are as for pconv_job_add_output. */
PCONV_API pconv_error *pconv_profile_write(const pconv_profile *profile, const char *path,
                                           const char *format);
PCONV_API pconv_error *pconv_profile_write_callback(const pconv_profile *profile,
                                                    const char *format, pconv_write_fn *callback,
                                                    void *context);

/* Programs fill these in too, so this one never grows. */
typedef struct pconv_label {
    const char *key;
    const char *text; /* NULL for a number */
    int64_t number;
    const char *unit; /* of the number; may be NULL */
} pconv_label;

#define PCONV_NO_TIME UINT64_MAX

typedef struct pconv_sample {
    const char *event, *unit;
    int64_t period; /* the event's, where it is fixed; else 0 */
    bool is_main;   /* of the event that formats with one event show */
    bool is_base;   /* of the earlier side of a comparison */
    int64_t count, weight;
    unsigned decimals;     /* the weight is multiplied by ten to this power */
    uint64_t time;         /* nanoseconds on the recording's clock, or PCONV_NO_TIME */
    int32_t pid, tid, cpu; /* or -1 */
    const char *comm;      /* or NULL */
    const pconv_label *labels;
    size_t label_count;
    const pconv_answer *const *stack; /* leaf first; an address lies inside its call */
    size_t depth;
} pconv_sample;

typedef pconv_error *pconv_sample_fn(void *context, const pconv_sample *sample);

/*
 * Samples come summed, without time or CPU, though equal stacks may still come more than once. With
 * `one_by_one` they come as they were taken, in time order; a format needs PCONV_FORMAT_TIMELINE
 * for that.
 */
PCONV_API pconv_error *pconv_profile_each_sample(const pconv_profile *profile, bool one_by_one,
                                                 pconv_sample_fn *callback, void *context);

/*
 * A stretch of a file that samples fell in. Processes that map the same stretch share one, at the
 * addresses of one of them, and the addresses in stacks are moved to match. The ELF file has a
 * frame at its pconv_answer's offset - segment_offset + segment_address.
 */
typedef struct pconv_mapping {
    const char *path, *build_id; /* the build id may be NULL */
    uint64_t start, limit, offset;
    unsigned elf_type;                        /* ET_EXEC or ET_DYN; 0 if the file was not found */
    uint64_t segment_offset, segment_address; /* 0 without an ELF type */
} pconv_mapping;

typedef pconv_error *pconv_mapping_fn(void *context, const pconv_mapping *mapping);

PCONV_API pconv_error *pconv_profile_each_mapping(const pconv_profile *profile,
                                                  pconv_mapping_fn *callback, void *context);

/* Later releases may add causes. */
typedef enum pconv_gap_cause {
    PCONV_GAP_UNMAPPED = 1,      /* the address is outside every mapping */
    PCONV_GAP_NO_SYMBOLS = 2,    /* the module's symbols were not found, or not looked for */
    PCONV_GAP_NOT_COVERED = 3,   /* the module has symbols, but none for the address */
    PCONV_GAP_UNKNOWN_ID = 4,    /* the interpreter's table has no such symbol */
    PCONV_GAP_AFTER_THE_END = 5, /* the address followed the zero that ends a stack */
} pconv_gap_cause;

/* Frames that have no name, or were dropped, for one reason. */
typedef struct pconv_gap {
    pconv_gap_cause cause;
    const char *module; /* or NULL */
    const char *reason; /* for people; the wording may change */
    uint64_t frames;    /* over all samples */
    bool were_dropped;
} pconv_gap;

typedef pconv_error *pconv_gap_fn(void *context, const pconv_gap *gap);

PCONV_API pconv_error *pconv_profile_each_gap(const pconv_profile *profile, pconv_gap_fn *callback,
                                              void *context);

#endif
