/*
 * Adding formats of your own. Like a built-in format, yours is a table of functions: a reader
 * (`read`), an emitter (`write`), or both. A program registers it with pconv_options_add_format. A
 * plug-in is a shared object that does so from pconv_plugin_init; the option "plugin" loads it.
 *
 * Several jobs may call a format's functions at once.
 */
#ifndef LIBCONVERT_PLUGIN_H
#define LIBCONVERT_PLUGIN_H

#include <libconvert/builder.h>

typedef struct pconv_input pconv_input;
typedef struct pconv_sink pconv_sink;

/* Bits for pconv_format's `traits`. They are distinct from the PCONV_FORMAT_* bits of formats.h. */
enum {
    PCONV_FORMAT_BINARY = 4,     /* not written to a terminal, and not recoded to UTF-8 when read */
    PCONV_FORMAT_TIMELINE = 8,   /* the emitter needs each sample with its time */
    PCONV_FORMAT_ONE_EVENT = 16, /* shows only the main event; the user is told of the others */
    /* Output is gzipped, unless its name ends in one of the format's suffixes after the first. */
    PCONV_FORMAT_GZIPPED = 32,
};

typedef struct pconv_format {
    size_t size; /* of this struct, so that later releases can add members */
    const char *name, *description;
    const char *suffixes[4]; /* endings of output file names; unused ones are NULL */
    unsigned traits;
    void *context; /* yours; pconv_input_context and pconv_sink_context return it */

    /*
     * A format needs at least one of `read` and `write`. `recognize` says whether an input is in
     * this format, given `head`, its first bytes (up to 64 KiB, decompressed). Binary formats are
     * asked before text formats. Without `recognize`, the reader is used only when the option
     * "from" names it.
     */
    bool (*recognize)(const uint8_t *head, size_t size);
    pconv_error *(*read)(pconv_builder *builder, const pconv_input *input);
    pconv_error *(*write)(const pconv_profile *profile, pconv_sink *sink);
} pconv_format;

/*
 * The struct is copied, but its strings are borrowed. An added format takes precedence over the
 * built-in ones, even one of the same name, so a format that a later release adds cannot displace
 * yours.
 */
PCONV_API pconv_error *pconv_options_add_format(pconv_options *options, const pconv_format *format);
/* The added format with this index, or NULL past the last. */
PCONV_API const pconv_format *pconv_options_format(const pconv_options *options, size_t index);

/* The input's name, for messages. */
PCONV_API const char *pconv_input_name(const pconv_input *input);
/* The size in bytes, after decompressing and after recoding text to UTF-8. */
PCONV_API uint64_t pconv_input_size(const pconv_input *input);
/* Sets *got to fewer bytes than `size` only at the end of the input. */
PCONV_API pconv_error *pconv_input_read(const pconv_input *input, uint64_t offset, void *bytes,
                                        size_t size, size_t *got);
PCONV_API void *pconv_input_context(const pconv_input *input);

/* The library buffers the bytes, and compresses them if the output's name asks for that. */
PCONV_API pconv_error *pconv_sink_write(pconv_sink *sink, const void *bytes, size_t size);
PCONV_API void *pconv_sink_context(const pconv_sink *sink);

/*
 * A plug-in calls the library through pconv_host, because the program that loads it may have linked
 * the library statically and export none of its functions. Each member is the function
 * pconv_MEMBER. Later releases add members at the end, and raise the version.
 */
#define PCONV_HOST_VERSION 2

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

    /* From version 2 on. */
    pconv_error *(*builder_add_frame)(pconv_builder *builder, const pconv_raw_frame *frame,
                                      uint32_t *number);
    pconv_error *(*builder_add_stack)(pconv_builder *builder, const uint32_t *frames, size_t depth,
                                      uint32_t *number);
} pconv_host;

/*
 * Returns the static table. With it, a program can run a plug-in's code that is linked in directly.
 */
PCONV_API const pconv_host *pconv_get_host(void);

/* Each plug-in defines this, and adds its formats to `options`. Plug-ins are never unloaded. */
PCONV_API pconv_error *pconv_plugin_init(const pconv_host *host, pconv_options *options);

#endif
