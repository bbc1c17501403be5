#include "convert/replacing.h"

#include "base/scan.h"
#include "convert/foreign_formats.h"
#include "convert/glance.h"
#include "events/abi.h"
#include "io/file.h"
#include "io/output.h"

#include <elf.h>
#include <fnmatch.h>
#include <stdio.h>
#include <unistd.h>

#define MAGIC_SIZE 8

static const char *binary_kind(const char *head, size_t size)
{
    static const struct {
        const char *magic, *kind;
    } kinds[] = {
        {PERF_MAGIC, "a recording"}, {PERF_MAGIC_BIG_ENDIAN, "a recording"},
        {"PERFFILE", "a recording"}, {"JiTD", "a jitdump"},
        {"DTiJ", "a jitdump"},       {ELFMAG, "a program or a library"},
    };
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (bytes_start_with(head, size, kinds[i].magic))
            return kinds[i].kind;
    return NULL;
}

/* It reads no further than a magic number, and a file that cannot be read has none. */
static const char *binary_kind_at(const char *path)
{
    struct stat status;
    char magic[MAGIC_SIZE];
    AUTO_CLOSE int fd = file_open_regular(path, &status);
    ssize_t got = fd < 0 ? 0 : read(fd, magic, sizeof magic);
    return got > 0 ? binary_kind(magic, (size_t)got) : NULL;
}

/* The files data.0, data.1 and so on of perf record --threads have no header of their own. */
static bool is_part_of_recording(const char *path)
{
    const char *name = file_name_of(path);
    if (fnmatch("data.+([0-9])", name, FNM_EXTMATCH) != 0)
        return false;
    AUTO_FREE struct text header = {0};
    text_format(&header, "%.*sdata", folder_length(path), path);
    return binary_kind_at(text_string(&header));
}

static bool is_report(const struct glance *glance)
{
    char start[64], rest;
    snprintf(start, sizeof start, "%.*s", (int)glance->head.size, glance->head.data);
    return sscanf(start, " { \"samples\" : { \"read\" %c", &rest) == 1;
}

/* Formats that pconv only writes cannot be recognized by content, so go by the name. */
static bool is_named_as_unread_format(const char *path, const pconv_options *options)
{
    const pconv_format *format;
    for (size_t i = 0; (format = format_at(options, i)); i++)
        if (!format->read && *format->suffixes && ends_with(path, *format->suffixes))
            return true;
    return false;
}

static const char *kind_to_keep(const char *path, const struct glance *glance,
                                enum output_role role, const pconv_options *options)
{
    const pconv_format *format = glance->format;
    const char *kind = binary_kind(glance->head.data, glance->head.size);
    if (kind)
        return kind;
    if (is_part_of_recording(path))
        return "a part of a recording";
    if (role != ROLE_SYMBOLS && fnmatch("perf-+([0-9]).map", file_name_of(path), FNM_EXTMATCH) == 0)
        return "a perf map";
    if (is_report(glance))
        return NULL;
    const struct foreign_format *foreign =
        glance->head.size ? foreign_format_of(&glance->head) : NULL;
    if (format ? !format->write : foreign && foreign->is_profile)
        return "a recording";
    if (role != ROLE_PROFILE &&
        (format || (foreign && foreign->is_profile) || is_named_as_unread_format(path, options)))
        return "a profile";
    return NULL;
}

static pconv_error *refuse(const char *output, const char *kind)
{
    if (!kind)
        return NULL;
    return error_new(PCONV_ERROR_USAGE,
                     "%s is %s, and will not be overwritten; choose another name, or remove it",
                     same_text(output, "-") ? "standard output" : output, kind);
}

pconv_error *refuse_replacing(const char *output, enum output_role role,
                              const pconv_options *options)
{
    int descriptor = descriptor_named(output);
    if (descriptor >= 0) {
        /*
         * A descriptor may have been opened to append to a text file, so protect only binary files.
         */
        char path[32];
        snprintf(path, sizeof path, "/proc/self/fd/%d", descriptor);
        return refuse(output, binary_kind_at(path));
    }
    struct stat status;
    if (stat(output, &status) != 0 || !S_ISREG(status.st_mode) || !status.st_size)
        return NULL;
    SCOPED(glance_deinit) struct glance glance = {0};
    TRY(glance_at(output, options, &glance));
    AUTO_FREE char *real = realpath(output, NULL);
    return refuse(output, kind_to_keep(real ? real : output, &glance, role, options));
}

pconv_error *pconv_check_output(const char *path)
{
    if (!path)
        return error_new(PCONV_ERROR_USAGE, "an output is NULL");
    return refuse_replacing(path, ROLE_PROFILE, NULL);
}
