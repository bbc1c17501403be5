/*
 * A finished profile. It is immutable, so any threads may read and write it at once.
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
} pconv_label;

#define PCONV_NO_TIME UINT64_MAX

typedef struct pconv_sample {
    const char *event, *unit;
    bool is_main; /* of the event that formats with one event show */
    bool is_base; /* of the earlier side of a comparison */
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
 * Samples with one stack, thread and event come summed, without time or CPU. With `one_by_one`
 * they come as they were taken, in time order; a format needs PCONV_FORMAT_TIMELINE for that.
 */
PCONV_API pconv_error *pconv_profile_each_sample(const pconv_profile *profile, bool one_by_one,
                                                 pconv_sample_fn *callback, void *context);

/* An address in it is at ADDRESS - start + offset - segment_offset + segment_address of its ELF
 * file. */
typedef struct pconv_mapping {
    const char *path, *build_id; /* the build id may be NULL */
    uint64_t start, limit, offset;
    unsigned
        elf_type; /* ET_EXEC or ET_DYN; 0 if the file was not found, and the segment is unknown */
    uint64_t segment_offset, segment_address;
} pconv_mapping;

typedef pconv_error *pconv_mapping_fn(void *context, const pconv_mapping *mapping);

PCONV_API pconv_error *pconv_profile_each_mapping(const pconv_profile *profile,
                                                  pconv_mapping_fn *callback, void *context);

/* Frames that have no name, or were dropped, for one reason. */
typedef struct pconv_gap {
    const char *module; /* or NULL */
    const char *reason; /* for people; the wording may change */
    uint64_t frames;    /* over all samples */
    bool were_dropped;
} pconv_gap;

typedef pconv_error *pconv_gap_fn(void *context, const pconv_gap *gap);

PCONV_API pconv_error *pconv_profile_each_gap(const pconv_profile *profile, pconv_gap_fn *callback,
                                              void *context);

#endif
