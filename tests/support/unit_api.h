/* For tests that use the public interface alone. */
#pragma once

#include "tests/support/unit.h"

#include <inttypes.h>
#include <libconvert/libconvert.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define assert_ok(call) assert_string_equal(message_of(call), "no error")

static inline const char *message_of(const pconv_error *error)
{
    return error ? pconv_error_get_message(error) : "no error";
}

static inline void assert_error(pconv_error *error, pconv_error_code code, const char *part)
{
    if (!error || pconv_error_get_code(error) != code || !strstr(message_of(error), part))
        fail_msg("wanted error %d with '%s', got: %s", code, part, message_of(error));
    pconv_error_free(error);
}

struct notes {
    char text[8192];
    size_t size;
};

static inline __attribute__((format(printf, 2, 3))) void note(struct notes *notes,
                                                              const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    notes->size +=
        vsnprintf(notes->text + notes->size, sizeof notes->text - notes->size, format, arguments);
    va_end(arguments);
    assert_true(notes->size < sizeof notes->text);
}

static inline pconv_error *note_bytes(void *notes, const void *bytes, size_t size)
{
    note(notes, "%.*s", (int)size, (const char *)bytes);
    return NULL;
}

/* A line such as "leaf<?<root 3", with the weight. */
static inline pconv_error *note_stack(void *notes, const pconv_sample *sample)
{
    for (size_t i = 0; i < sample->depth; i++)
        note(notes, "%s%s", i ? "<" : "",
             sample->stack[i]->frame ? sample->stack[i]->frame->function : "?");
    note(notes, " %" PRId64 "\n", sample->weight);
    return NULL;
}

static inline void assert_samples(const pconv_profile *profile, bool one_by_one,
                                  pconv_sample_fn *describe, const char *expected)
{
    struct notes notes = {0};
    assert_ok(pconv_profile_each_sample(profile, one_by_one, describe, &notes));
    assert_string_equal(notes.text, expected);
}

struct path {
    char text[4096];
};

static inline struct path scratch_path(const char *name)
{
    struct path path;
    snprintf(path.text, sizeof path.text, "%s/%d-%s", scratch_folder(), getpid(), name);
    return path;
}

static inline void write_file(const char *path, const char *content)
{
    FILE *file = fopen(path, "w");
    assert_non_null(file);
    fputs(content, file);
    assert_int_equal(fclose(file), 0);
}

static inline void assert_file_holds(const char *path, const char *expected)
{
    char content[4096] = "";
    FILE *file = fopen(path, "r");
    assert_non_null(file);
    assert_int_equal(fread(content, 1, sizeof content - 1, file), strlen(expected));
    fclose(file);
    assert_string_equal(content, expected);
}
