/* A job's outputs, which appear together once all of them are whole. */
#pragma once

#include "convert/job.h"

struct open_output {
    struct destination destination; /* without a format for a report or a bundle */
    struct output output;
    struct text memory;
    bool is_written;
};

/* A zeroed struct has none. */
struct outputs {
    VEC(struct open_output *) list;
};

/* Refuses a recording, and a file that is an input of the job, which may be NULL. */
MUST_CHECK pconv_error *outputs_add(struct outputs *outputs, const struct destination *destination,
                                    const pconv_job *job);

static inline const struct output *outputs_last(const struct outputs *outputs)
{
    return &(*vec_last(&outputs->list))->output;
}

MUST_CHECK pconv_error *outputs_check_distinct(const struct outputs *outputs);

/* Writes those that have a format and are not written yet. */
MUST_CHECK pconv_error *outputs_write(struct outputs *outputs, const pconv_profile *view,
                                      struct feedback *feedback);
MUST_CHECK pconv_error *outputs_list_paths(const struct outputs *outputs, string_list *paths);
MUST_CHECK pconv_error *outputs_publish(struct outputs *outputs);
/* Discards whatever is not published. */
void outputs_close(struct outputs *outputs);
