#include "symbols/bundle/bundle.h"

#include "io/file.h"

#include <unistd.h>

pconv_error *bundle_create(struct bundle **bundle)
{
    TRY_ALLOC(*bundle = malloc(sizeof **bundle));
    **bundle = (struct bundle){.spool = -1, .lock = PTHREAD_MUTEX_INITIALIZER};
    return file_create_spool(&(*bundle)->spool);
}

void bundle_destroy(struct bundle *bundle)
{
    if (!bundle)
        return;
    file_close(&bundle->spool);
    pool_deinit(&bundle->strings);
    table_deinit(&bundle->members);
    free(bundle);
}

/* Appends at most `size` bytes, and sets *size to how many there were. */
static pconv_error *copy(int from, const char *name, uint64_t offset, uint64_t *size, int to)
{
    const size_t step = 256 << 10;
    AUTO_FREE char *buffer = malloc(step);
    TRY_ALLOC(buffer);
    uint64_t copied = 0;
    for (size_t got = 1; got && copied < *size; copied += got) {
        TRY(file_read_some(from, name, offset + copied, buffer, (size_t)MIN(step, *size - copied),
                           &got));
        TRY(file_write(to, SPOOL_NAME, buffer, got));
    }
    *size = copied;
    return NULL;
}

static pconv_error *add(struct bundle *bundle, const char *role, const char *key,
                        const char *origin, int fd)
{
    if (bundle_find(bundle, role, key))
        return NULL;
    struct bundle_member member = {.offset = (uint64_t)lseek(bundle->spool, 0, SEEK_END),
                                   .size = UINT64_MAX};
    TRY(pool_intern(&bundle->strings, role, &member.role));
    TRY(pool_intern(&bundle->strings, key, &member.key));
    TRY(pool_intern(&bundle->strings, origin, &member.origin));
    TRY(copy(fd, origin, 0, &member.size, bundle->spool));
    uint32_t at;
    return table_intern(&bundle->members, &member, &at);
}

pconv_error *bundle_add(struct bundle *bundle, const char *role, const char *key,
                        const char *origin, int fd)
{
    pthread_mutex_lock(&bundle->lock);
    pconv_error *error = add(bundle, role, key, origin, fd);
    pthread_mutex_unlock(&bundle->lock);
    return error;
}

const struct bundle_member *bundle_find(const struct bundle *bundle, const char *role,
                                        const char *key)
{
    struct bundle_member wanted = {pool_find(&bundle->strings, role),
                                   pool_find(&bundle->strings, key)};
    uint32_t at = table_find(&bundle->members, &wanted);
    return at == NO_ID ? NULL : &bundle->members.items[at];
}

pconv_error *bundle_extract(const struct bundle *bundle, const struct bundle_member *member,
                            int *fd)
{
    uint64_t size = member->size;
    TRY(file_create_spool(fd));
    TRY(copy(bundle->spool, SPOOL_NAME, member->offset, &size, *fd));
    return lseek(*fd, 0, SEEK_SET) == 0 ? NULL : error_from_errno("%s: cannot seek", SPOOL_NAME);
}
