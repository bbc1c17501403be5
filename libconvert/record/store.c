#include "record/store.h"

#include "io/file.h"

#include <errno.h>
#include <fcntl.h>
#include <libconvert/job.h>
#include <unistd.h>

static const char *name_of(const struct store *store)
{
    return store->is_spool ? SPOOL_NAME : store->output.name;
}

/* Whether this is an empty regular file, as a shell's > leaves it. */
static bool is_empty_file(int fd)
{
    struct stat status;
    return fstat(fd, &status) == 0 && S_ISREG(status.st_mode) && !status.st_size &&
           !(fcntl(fd, F_GETFL) & O_APPEND);
}

/* Chooses where the previous file goes. If it cannot go there, fail before anything is recorded. */
static pconv_error *choose_old_path(struct store *store)
{
    struct text path = {0};
    text_format(&path, "%s.old", store->output.target);
    store->old_path = path.data;
    TRY(text_error(&path));
    struct stat status;
    if (stat(store->output.target, &status) != 0 || !status.st_size)
        return NULL;
    if (lstat(store->old_path, &status) == 0)
        errno = S_ISDIR(status.st_mode) ? EISDIR : 0;
    if (!errno || errno == ENOENT)
        return NULL;
    return error_from_errno("%s: cannot keep the previous file there", store->old_path);
}

pconv_error *store_open(struct store *store, const char *path)
{
    *store = (struct store){.fd = -1};
    /* A recording holds addresses and perhaps stack contents, so only its owner may read it. */
    TRY(output_open_private(&store->output, path));
    if (isatty(store->output.fd))
        return error_new(PCONV_ERROR_USAGE,
                         "a perf.data is binary and will not be written to a terminal");
    if (store->output.target)
        TRY(choose_old_path(store));
    else
        TRY(pconv_check_output(path));
    store->is_spool = !is_empty_file(store->output.fd);
    if (store->is_spool)
        return file_create_spool(&store->fd);
    store->fd = fcntl(store->output.fd, F_DUPFD_CLOEXEC, 0);
    return store->fd >= 0 ? NULL : error_from_errno("%s: cannot open", store->output.name);
}

pconv_error *store_write(const struct store *store, uint64_t offset, const void *bytes, size_t size,
                         size_t *written)
{
    size_t done = 0;
    while (done < size) {
        ssize_t count =
            pwrite(store->fd, (const char *)bytes + done, size - done, (off_t)(offset + done));
        if (count >= 0)
            done += (size_t)count;
        else if (errno != EINTR)
            break;
    }
    if (written)
        *written = done;
    return done == size ? NULL : error_from_errno("%s: cannot write", name_of(store));
}

pconv_error *store_publish(struct store *store)
{
    if (!store->old_path || store->is_published)
        return NULL;
    TRY(output_publish_keeping(&store->output, store->old_path));
    store->is_published = true;
    return NULL;
}

static pconv_error *copy_to(const struct store *store, const struct output *output)
{
    const size_t step = 1 << 20;
    AUTO_FREE char *buffer = malloc(step);
    TRY_ALLOC(buffer);
    size_t got = step;
    for (uint64_t offset = 0; got == step; offset += got) {
        TRY(file_read_some(store->fd, name_of(store), offset, buffer, step, &got));
        TRY(output_write(output, buffer, got));
    }
    return NULL;
}

/* The command may have cleaned its folder meanwhile, or another recorder taken the name. */
static pconv_error *restore_name(const struct store *store)
{
    struct stat ours, named;
    if (fstat(store->fd, &ours) == 0 && stat(store->output.target, &named) == 0 &&
        ours.st_dev == named.st_dev && ours.st_ino == named.st_ino)
        return NULL;
    SCOPED(output_close) struct output copy = {0};
    TRY(output_open_private(&copy, store->output.target));
    TRY(copy_to(store, &copy));
    return output_publish_keeping(&copy, store->old_path);
}

pconv_error *store_finish(struct store *store, uint64_t size)
{
    /* Leave the position at the end, for any process that shares the descriptor. */
    if (ftruncate(store->fd, (off_t)size) != 0 || lseek(store->fd, 0, SEEK_END) < 0)
        return error_from_errno("%s: cannot write", name_of(store));
    if (store->is_spool)
        TRY(copy_to(store, &store->output));
    if (store->is_published)
        TRY(restore_name(store));
    TRY(store_publish(store));
    TRY(output_finish(&store->output));
    int fd = store->fd;
    store->fd = -1;
    return close(fd) == 0 ? NULL : error_from_errno("%s: cannot write", name_of(store));
}

void store_close(struct store *store)
{
    if (store->output.name)
        file_close(&store->fd);
    output_close(&store->output);
    free(store->old_path);
}
