#include "base/output.h"

#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

#define MAX_LINKS 40
#define MAX_NAME_ATTEMPTS 1000

/* Follows links, even to a file that does not exist yet, so that the rename keeps them. */
static pconv_error *resolve_target(struct output *output, const char *path)
{
    TRY_ALLOC(output->target = strdup(path));
    for (int hops = 0; hops < MAX_LINKS; hops++) {
        char link[PATH_MAX];
        ssize_t length = readlink(output->target, link, sizeof link);
        if (length <= 0)
            return NULL;
        struct text next = {0};
        int kept = link[0] == '/' ? 0 : folder_length(output->target);
        text_format(&next, "%.*s%.*s", kept, output->target, (int)length, link);
        free(output->target);
        output->target = next.data;
        TRY(text_error(&next));
    }
    errno = ELOOP;
    return error_from_errno("%s: cannot create", path);
}

static int create_named(struct output *output, const char *path)
{
    return output->fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
}

static int link_unnamed(struct output *output, const char *path)
{
    char self[64];
    snprintf(self, sizeof self, "/proc/self/fd/%d", output->fd);
    return linkat(AT_FDCWD, self, AT_FDCWD, path, AT_SYMLINK_FOLLOW);
}

static pconv_error *claim_temporary_name(struct output *output,
                                         int (*claim)(struct output *, const char *))
{
    /* One job can have thousands of outputs waiting in one folder. */
    static _Atomic unsigned serial;
    for (int attempt = 0;; attempt++) {
        AUTO_FREE struct text path = {0};
        text_format(&path, "%.*s.pconv-%d-%u.tmp", folder_length(output->target), output->target,
                    getpid(), serial++);
        TRY(text_error(&path));
        if (claim(output, path.data) >= 0) {
            output->temporary = path.data;
            path.data = NULL;
            return NULL;
        }
        if (errno != EEXIST || attempt == MAX_NAME_ATTEMPTS)
            return error_from_errno("%s: cannot create", output->name);
    }
}

static pconv_error *open_replacement(struct output *output, const char *path)
{
    TRY(resolve_target(output, path));
    AUTO_FREE char *copy = strdup(output->target);
    TRY_ALLOC(copy);
    if (access("/proc/self/fd", X_OK) == 0)
        output->fd = open(dirname(copy), O_WRONLY | O_TMPFILE | O_CLOEXEC, 0666);
    return output->fd >= 0 ? NULL : claim_temporary_name(output, create_named);
}

int descriptor_named(const char *path)
{
    if (same_text(path, "-") || same_text(path, "/dev/stdout"))
        return STDOUT_FILENO;
    if (same_text(path, "/dev/stderr"))
        return STDERR_FILENO;
    if (!starts_with(path, "/dev/fd/") && !starts_with(path, "/proc/self/fd/"))
        return -1;
    char *end;
    long number = strtol(file_name_of(path), &end, 10);
    return *end || number < 0 || number > INT_MAX ? -1 : (int)number;
}

pconv_error *output_open(struct output *output, const char *path)
{
    *output =
        (struct output){.name = strdup(same_text(path, "-") ? "standard output" : path), .fd = -1};
    TRY_ALLOC(output->name);
    struct stat old;
    int descriptor = descriptor_named(path);
    if (descriptor >= 0) {
        output->fd = fcntl(descriptor, F_DUPFD_CLOEXEC, 0);
    } else if (stat(path, &old) != 0) {
        if (errno == ENOENT && *path)
            return open_replacement(output, path);
    } else if (S_ISREG(old.st_mode)) {
        TRY(open_replacement(output, path));
        fchmod(output->fd, old.st_mode & 0777); /* some file systems have no modes */
    } else {
        output->fd = open(path, O_WRONLY | O_CLOEXEC | O_NOCTTY);
    }
    return output->fd >= 0 ? NULL : error_from_errno("%s: cannot open for writing", output->name);
}

pconv_error *output_open_callback(struct output *output, pconv_write_fn *callback, void *context)
{
    *output = (struct output){strdup("the output"), .fd = -1, callback, context};
    TRY_ALLOC(output->name);
    return NULL;
}

pconv_error *output_write(const struct output *output, const void *bytes, size_t size)
{
    if (output->callback)
        return size ? output->callback(output->context, bytes, size) : NULL;
    return file_write(output->fd, output->name, bytes, size);
}

pconv_error *output_finish(struct output *output)
{
    if (output->fd < 0)
        return NULL;
    if (output->target && !output->temporary)
        TRY(claim_temporary_name(output, link_unnamed));
    int fd = output->fd;
    output->fd = -1;
    return close(fd) == 0 ? NULL : error_from_errno("%s: cannot write", output->name);
}

pconv_error *output_publish(struct output *output)
{
    if (output->temporary && rename(output->temporary, output->target) != 0)
        return error_from_errno("%s: cannot replace", output->name);
    free(output->temporary);
    output->temporary = NULL;
    return NULL;
}

void output_close(struct output *output)
{
    if (output->name)
        file_close(&output->fd);
    if (output->temporary)
        unlink(output->temporary);
    free(output->temporary);
    free(output->target);
    free(output->name);
    *output = (struct output){0};
}
