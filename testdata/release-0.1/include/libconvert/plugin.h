/*
 * Formats from outside the library. A format is a table of functions, the same as for the built-in
 * ones. Register one with pconv_options_add_format, or put it in a shared object that defines
 * pconv_plugin_init and name that to the option "plugin".
 *
 * Several jobs may run a format's functions at once.
 */
#ifndef LIBCONVERT_PLUGIN_H
#define LIBCONVERT_PLUGIN_H

#include <libconvert/builder.h>

typedef struct pconv_input pconv_input;
typedef struct pconv_sink pconv_sink;

/* A format's traits. They share no bit with the abilities in formats.h. */
enum {
    PCONV_FORMAT_BINARY = 4,     /* not written to a terminal, and not recoded to UTF-8 when read */
    PCONV_FORMAT_TIMELINE = 8,   /* writing needs each sample with its time */
    PCONV_FORMAT_ONE_EVENT = 16, /* it shows only the main event; the user is told of the others */
    PCONV_FORMAT_GZIPPED = 32,   /* compressed, except under an ending other than its first */
};

typedef struct pconv_format {
    size_t size; /* of this struct, so that later releases can add members */
    const char *name, *description;
    const char *suffixes[4]; /* endings of output names; the rest are NULL */
    unsigned traits;
    void *context; /* yours; pconv_input_context and pconv_sink_context return it */

    /*
     * A format needs `read` or `write`; without `recognize`, only the option "from" chooses its
     * reader. `head` is up to 64 KiB from the start of the input, decompressed. Binary formats are
     * asked before the others.
     */
    bool (*recognize)(const uint8_t *head, size_t size);
    pconv_error *(*read)(pconv_builder *builder, const pconv_input *input);
    pconv_error *(*write)(const pconv_profile *profile, pconv_sink *sink);
} pconv_format;

/*
 * The table is copied; its strings are borrowed. It comes before the built-in formats, even one of
 * the same name, so that a format which a later release adds does not break it.
 */
PCONV_API pconv_error *pconv_options_add_format(pconv_options *options, const pconv_format *format);
/* The added format with this index, or NULL past the last. */
PCONV_API const pconv_format *pconv_options_format(const pconv_options *options, size_t index);

/* For messages. */
PCONV_API const char *pconv_input_name(const pconv_input *input);
/* In bytes, after decompressing and recoding. */
PCONV_API uint64_t pconv_input_size(const pconv_input *input);
/* Sets *got to fewer bytes than `size` only at the end of the input. */
PCONV_API pconv_error *pconv_input_read(const pconv_input *input, uint64_t offset, void *bytes,
                                        size_t size, size_t *got);
PCONV_API void *pconv_input_context(const pconv_input *input);

/* Buffered, and compressed as the output's name asks. */
PCONV_API pconv_error *pconv_sink_write(pconv_sink *sink, const void *bytes, size_t size);
PCONV_API void *pconv_sink_context(const pconv_sink *sink);

/*
 * A plug-in calls the library through this, since a program may have linked it statically. Each
 * member is the function pconv_MEMBER. Later releases add members at the end, and raise the
 * version.
 */
#define PCONV_HOST_VERSION 1

typedef struct pconv_host {
    unsigned version;
    pconv_error *(*error_new)(pconv_error_code code, const char *message);
    pconv_error_code (*error_get_code)(const pconv_error *error);
    const char *(*error_get_message)(const pconv_error *error);
    void (*error_free)(pconv_error *error);
    pconv_error *(*options_add_format)(pconv_options *options, const pconv_format *format);

    const char *(*input_name)(const pconv_input *input);
    uint64_t (*input_size)(const pconv_input *input);
    pconv_error *(*input_read)(const pconv_input *input, uint64_t offset, void *bytes, size_t size,
                               size_t *got);
    void *(*input_context)(const pconv_input *input);
    pconv_error *(*builder_set_event)(pconv_builder *builder, const char *name, const char *unit,
                                      int64_t period);
    void (*builder_set_capture)(pconv_builder *builder, int64_t start, int64_t duration);
    pconv_error *(*builder_add_mapping)(pconv_builder *builder, int pid, uint64_t start,
                                        uint64_t limit, uint64_t offset, const char *path,
                                        const char *build_id);
    pconv_error *(*builder_add_interpreter_symbol)(pconv_builder *builder,
                                                   const pconv_interpreter_symbol *symbol);
    pconv_error *(*builder_add_sample)(pconv_builder *builder, const pconv_raw_sample *sample);
    pconv_error *(*builder_note_damage)(pconv_builder *builder, const char *message);

    void (*profile_get_capture)(const pconv_profile *profile, int64_t *start, int64_t *duration);
    pconv_error *(*profile_each_sample)(const pconv_profile *profile, bool one_by_one,
                                        pconv_sample_fn *callback, void *context);
    pconv_error *(*profile_each_mapping)(const pconv_profile *profile, pconv_mapping_fn *callback,
                                         void *context);
    pconv_error *(*profile_each_gap)(const pconv_profile *profile, pconv_gap_fn *callback,
                                     void *context);
    pconv_error *(*sink_write)(pconv_sink *sink, const void *bytes, size_t size);
    void *(*sink_context)(const pconv_sink *sink);
} pconv_host;

/* Static. It lets a program run a plug-in's code without loading it. */
PCONV_API const pconv_host *pconv_get_host(void);

/* A plug-in defines this, and adds its formats to the options in it. It is never unloaded. */
PCONV_API pconv_error *pconv_plugin_init(const pconv_host *host, pconv_options *options);

#endif
