#include "io/file.h"
#include "io/size_limits.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <linux/fs.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

void file_close(int *fd)
{
    int cause = errno;
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
    errno = cause;
}

static bool is_regular(const struct stat *status)
{
    if (!S_ISREG(status->st_mode))
        errno = S_ISDIR(status->st_mode) ? EISDIR : EINVAL;
    return S_ISREG(status->st_mode);
}

int file_open_regular(const char *path, struct stat *status)
{
    if (stat(path, status) != 0 || !is_regular(status))
        return -1;
    /* The path could now lead to a FIFO or a terminal, so open it carefully and check again. */
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    if (fd >= 0 && (fstat(fd, status) != 0 || !is_regular(status)))
        file_close(&fd);
    return fd;
}

bool file_get_generation(int fd, uint32_t *generation)
{
    union {
        uint32_t number;
        long room; /* the request is declared with a long, and file systems fill an int */
    } answer = {.room = 0};
    bool is_known = ioctl(fd, FS_IOC_GETVERSION, &answer) == 0;
    *generation = answer.number;
    return is_known;
}

bool file_get_creation_time(int fd, struct timespec *created)
{
    struct statx status;
    if (statx(fd, "", AT_EMPTY_PATH, STATX_BTIME, &status) != 0 || !(status.stx_mask & STATX_BTIME))
        return false;
    *created = (struct timespec){status.stx_btime.tv_sec, status.stx_btime.tv_nsec};
    return true;
}

/*
 * cp -p sets the time of modification back, but not the time of change. That one also moves when a
 * file is renamed or deleted, so it counts only for a file that still has its original name.
 */
struct timespec file_time_written(const struct stat *status, const char *path)
{
    struct stat at_path;
    bool change_counts = stat(path, &at_path) == 0 && file_is_same(&at_path, status);
    return change_counts && nanoseconds_of(status->st_ctim) > nanoseconds_of(status->st_mtim)
               ? status->st_ctim
               : status->st_mtim;
}

pconv_error *file_read_some(int fd, const char *name, uint64_t offset, void *buffer, size_t size,
                            size_t *got)
{
    *got = 0;
    while (*got < size && offset <= INT64_MAX - size) {
        ssize_t count = pread(fd, (char *)buffer + *got, size - *got, (off_t)(offset + *got));
        if (count == 0)
            break;
        if (count > 0)
            *got += (size_t)count;
        else if (errno != EINTR)
            return error_from_errno("%s: cannot read at byte %" PRIu64, name, offset + *got);
    }
    return NULL;
}

pconv_error *file_read_at(int fd, const char *name, uint64_t offset, void *buffer, size_t size)
{
    size_t got;
    TRY(file_read_some(fd, name, offset, buffer, size, &got));
    if (got == size)
        return NULL;
    return error_new(PCONV_ERROR_INPUT,
                     "%s: the file shrank to %" PRIu64 " bytes while it was read", name,
                     offset + got);
}

pconv_error *file_read_rest(int fd, const char *name, struct text *content)
{
    const size_t step = 64 << 10;
    struct stat status;
    if (fstat(fd, &status) == 0)
        TRY(check_memory_limit(name, "the file", (uint64_t)status.st_size));
    for (;;) {
        char *room = text_room(content, step);
        TRY_ALLOC(room);
        ssize_t count = read(fd, room, content->capacity - content->size - 1);
        if (count == 0)
            return NULL;
        if (count > 0)
            content->size += (size_t)count;
        else if (errno != EINTR)
            return error_from_errno("%s: cannot read", name);
    }
}

pconv_error *file_load(const char *path, struct text *content)
{
    struct stat status;
    AUTO_CLOSE int fd = file_open_regular(path, &status);
    return fd < 0 ? error_from_errno("%s: cannot open", path) : file_read_rest(fd, path, content);
}

pconv_error *file_write(int fd, const char *name, const void *bytes, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t count = write(fd, (const char *)bytes + done, size - done);
        if (count >= 0)
            done += (size_t)count;
        else if (errno != EINTR)
            return error_from_errno("%s: cannot write", name);
    }
    return NULL;
}

pconv_error *file_create_spool(int *fd)
{
    const char *folder = getenv("TMPDIR");
    bool is_chosen = folder && *folder;
    folder = is_chosen ? folder : "/tmp";
    AUTO_FREE struct text path = {0};
    text_format(&path, "%s/pconv-XXXXXX", folder);
    TRY(text_error(&path));
    *fd = mkostemp(path.data, O_CLOEXEC);
    /* A container may have no /tmp, or none that can be written. */
    if (*fd < 0 && !is_chosen && (*fd = memfd_create("pconv", MFD_CLOEXEC)) >= 0)
        return NULL;
    if (*fd < 0)
        return error_blame_machine(
            error_from_errno("cannot create a temporary file in %s (set TMPDIR)", folder));
    unlink(path.data);
    return NULL;
}

pconv_error *file_create_folders(const char *path, mode_t mode)
{
    AUTO_FREE char *copy = strdup(path);
    TRY_ALLOC(copy);
    for (char *slash = strchr(copy + (*copy == '/'), '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        if (mkdir(copy, mode) != 0 && errno != EEXIST)
            return error_from_errno("%s: cannot create the folder", copy);
        *slash = '/';
    }
    return NULL;
}

/*
 * The bytes get the place in a cache line that they have in the file. Some AMD processors copy five
 * times as slowly to an address that is 1 to 31 bytes further into its page, as malloc's often are.
 */
pconv_error *file_read_piece(int fd, const char *name, uint64_t offset, size_t size,
                             struct text *buffer, const uint8_t **bytes)
{
    const size_t line = 64;
    buffer->size = 0;
    char *room = text_room(buffer, size + line);
    TRY_ALLOC(room);
    room += (offset - (uintptr_t)room) % line;
    *bytes = (const uint8_t *)room;
    return file_read_at(fd, name, offset, room, size);
}

pconv_error *file_check_unchanged(int fd, const char *name, uint64_t size, int64_t modified)
{
    struct stat status;
    if (fstat(fd, &status) != 0)
        return error_from_errno("%s: cannot read", name);
    if ((uint64_t)status.st_size == size && nanoseconds_of(status.st_mtim) == modified)
        return NULL;
    return error_new(
        PCONV_ERROR_INPUT,
        "%s: the file changed while it was read; wait until it is complete, or convert a copy",
        name);
}

bool file_is_ours_alone(const struct stat *status)
{
    return status->st_uid == geteuid() && !(status->st_mode & (S_IWGRP | S_IWOTH));
}

void file_add_key(struct text *key, const struct stat *status, const char *name)
{
    text_format(key, "%ju %ju/%s", (uintmax_t)status->st_dev, (uintmax_t)status->st_ino, name);
}

void file_add_entry_key(struct text *key, const char *path)
{
    char folder[PATH_MAX];
    struct stat status;
    snprintf(folder, sizeof folder, "%.*s.", folder_length(path), path);
    if (stat(folder, &status) == 0)
        file_add_key(key, &status, file_name_of(path));
}
