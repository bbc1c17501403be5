/*
 * Options, set by name. The names are pconv's long options without their dashes, so that
 * "no-inline" here is --no-inline there. See pconv(1) for their meanings.
 *
 * Once set, one options object may serve any number of threads at once.
 */
#ifndef LIBCONVERT_OPTIONS_H
#define LIBCONVERT_OPTIONS_H

#include <libconvert/error.h>
#include <stddef.h>

typedef struct pconv_options pconv_options;

/* Every option starts at its default. */
PCONV_API pconv_error *pconv_options_new(pconv_options **options);

/* Accepts NULL. */
PCONV_API void pconv_options_free(pconv_options *options);

/*
 * The value is copied. A switch takes NULL, "true" or "false". Setting an option again replaces
 * its value, except where the option is a list (such as "debug-dir"), which grows.
 */
PCONV_API pconv_error *pconv_options_set(pconv_options *options, const char *name,
                                         const char *value);

/* The option with this index, or NULL past the last. Indexes may change between releases. */
PCONV_API const char *pconv_option_name(size_t index);

/* What the option's value is called in help, such as "FILE"; NULL for a switch. Static. */
PCONV_API const char *pconv_option_argument(const char *name);

/* A one-line description, or NULL if there is no such option. Static. */
PCONV_API const char *pconv_option_help(const char *name);

#endif
