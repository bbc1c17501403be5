#pragma once

#include "formats/format.h"

/*
 * pconv adds this comment when some function has lines in several files and its defining file is
 * unknown. On reading, functions without a start line are then told apart by name alone.
 */
#define HOMELESS_COMMENT "#pconv: a function may have lines in several files"
/* The label that pprof's -diff_base puts on the base's samples, whose values are negated. */
#define BASE_LABEL "pprof::base"

/* The keys of the notes by which the reader passes fields on to the writer. */
#define COMMENT_NOTE "pprof.comment"
#define DOC_URL_NOTE "pprof.doc_url"
#define DROP_NOTE "pprof.drop_frames"
#define KEEP_NOTE "pprof.keep_frames"

pconv_error *pprof_write(const pconv_profile *view, pconv_sink *sink);
