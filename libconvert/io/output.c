#include "io/output.h"

#include "io/file.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

#define USUAL_MODE 0666
#define PRIVATE_MODE 0600
#define MAX_LINKS 40
#define MAX_NAME_ATTEMPTS 1000

/* Follows links, even to a file that does not exist yet, so that the rename keeps them. */
pconv_error *output_target_of(const char *path, char **target)
{
    TRY_ALLOC(*target = strdup(path));
    for (int hops = 0; hops < MAX_LINKS; hops++) {
        char link[PATH_MAX];
        ssize_t length = readlink(*target, link, sizeof link);
        if (length <= 0)
            return NULL;
        struct text next = {0};
        int kept = link[0] == '/' ? 0 : folder_length(*target);
        text_format(&next, "%.*s%.*s", kept, *target, (int)length, link);
        free(*target);
        *target = next.data;
        TRY(text_error(&next));
    }
    errno = ELOOP;
    return error_from_errno("%s: cannot create", path);
}

static int create_named(struct output *output, const char *path)
{
    return output->fd = open(path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, output->mode);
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
    int length = folder_length(output->target);
    size_t room = (size_t)length + sizeof ".pconv-4294967295-4294967295.tmp";
    AUTO_FREE struct temporary *temporary = malloc(sizeof *temporary + room);
    TRY_ALLOC(temporary);
    SCOPED(grace_end) struct grace grace = {0};
    TRY(grace_begin(&grace));
    for (int attempt = 0;; attempt++) {
        snprintf(temporary->path, room, "%.*s.pconv-%d-%u.tmp", length, output->target, getpid(),
                 serial++);
        if (claim(output, temporary->path) >= 0) {
            temporaries_add(output->temporary = temporary);
            temporary = NULL;
            return NULL;
        }
        if (errno != EEXIST || attempt == MAX_NAME_ATTEMPTS)
            return error_from_errno("%s: cannot create", output->name);
    }
}

static pconv_error *open_for_target(struct output *output)
{
    AUTO_FREE char *copy = strdup(output->target);
    TRY_ALLOC(copy);
    if (access("/proc/self/fd", X_OK) == 0)
        output->fd = open(dirname(copy), O_RDWR | O_TMPFILE | O_CLOEXEC, output->mode);
    return output->fd >= 0 ? NULL : claim_temporary_name(output, create_named);
}

static pconv_error *open_replacement(struct output *output, const char *path)
{
    TRY(output_target_of(path, &output->target));
    return open_for_target(output);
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

/*
 * Gives the new file the old one's owner and mode, as writing in place would. This may fail: only
 * root can give a file away, and some file systems have neither owners nor modes.
 */
static void inherit_permissions(const struct output *output, const struct stat *old)
{
    bool keeps_group = fchown(output->fd, old->st_uid, old->st_gid) == 0 ||
                       fchown(output->fd, (uid_t)-1, old->st_gid) == 0;
    mode_t mode = old->st_mode & 0777;
    /* If the group has changed, give it only the rights that everybody has. */
    fchmod(output->fd, keeps_group ? mode : (mode & 0707) | (mode & 07) << 3);
}

static pconv_error *open_with_mode(struct output *output, const char *path, mode_t mode)
{
    *output = (struct output){
        .name = strdup(same_text(path, "-") ? "standard output" : path), .mode = mode, .fd = -1};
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
        if (mode != PRIVATE_MODE)
            inherit_permissions(output, &old);
    } else {
        output->fd = open(path, O_WRONLY | O_CLOEXEC | O_NOCTTY);
    }
    return output->fd >= 0 ? NULL : error_from_errno("%s: cannot open for writing", output->name);
}

pconv_error *output_open(struct output *output, const char *path)
{
    return open_with_mode(output, path, USUAL_MODE);
}

pconv_error *output_open_private(struct output *output, const char *path)
{
    return open_with_mode(output, path, PRIVATE_MODE);
}

pconv_error *output_open_entry(struct output *output, const char *path)
{
    *output = (struct output){strdup(path), strdup(path), .mode = PRIVATE_MODE, .fd = -1};
    TRY_ALLOC(output->name && output->target);
    return open_for_target(output);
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

static void forget_temporary(struct output *output)
{
    temporaries_remove(output->temporary);
    output->spent = output->temporary;
    output->temporary = NULL;
}

pconv_error *output_rename(struct output *output)
{
    if (!output->temporary)
        return NULL;
    if (rename(output->temporary->path, output->target) != 0)
        return error_from_errno("%s: cannot replace", output->name);
    forget_temporary(output);
    return NULL;
}

pconv_error *output_publish(struct output *output)
{
    TRY(output_finish(output));
    SCOPED(grace_end) struct grace grace = {0};
    TRY(grace_begin(&grace));
    return output_rename(output);
}

pconv_error *output_publish_keeping(struct output *output, const char *old_path)
{
    TRY(output_finish(output));
    SCOPED(grace_end) struct grace grace = {0};
    TRY(grace_begin(&grace));
    struct stat old;
    bool has_old = output->temporary && stat(output->target, &old) == 0 && old.st_size;
    if (has_old && rename(output->target, old_path) != 0)
        return error_from_errno("%s: cannot keep the previous file there", old_path);
    return output_rename(output);
}

/*
 * After pconv_abandon_outputs the file is gone, but a signal handler may still be reading the list
 * of temporary files, so the entry is left in it.
 */
static pconv_error *discard_temporary(struct output *output)
{
    SCOPED(grace_end) struct grace grace = {0};
    TRY(grace_begin(&grace));
    unlink(output->temporary->path);
    forget_temporary(output);
    return NULL;
}

void output_close(struct output *output)
{
    if (output->name)
        file_close(&output->fd);
    if (output->temporary)
        pconv_error_free(discard_temporary(output));
    free(output->spent);
    free(output->target);
    free(output->name);
    *output = (struct output){0};
}
