#include "process/file_table.h"

#define DELETED " (deleted)"

static pconv_error *pooled(struct file_table *table, const char *text, size_t length,
                           const char **copy)
{
    uint32_t id;
    TRY(pool_intern_bytes(&table->strings, text, length, &id));
    *copy = pool_text(&table->strings, id);
    return NULL;
}

bool path_is_anonymous(const char *path)
{
    static const char *const prefixes[] = {
        "//anon",       "/dev/zero", "/anon_hugepage", "[anon:",
        "[anon_shmem:", "[heap]",    "[stack",         "/SYSV",
    };
    /* Two letters rule out most paths, and a recording of many processes asks very often. */
    for (size_t i = 0; i < COUNT_OF(prefixes); i++)
        if (path[0] == prefixes[i][0] && path[1] == prefixes[i][1] &&
            starts_with(path, prefixes[i]))
            return true;
    return !*path;
}

static bool is_kernel_module(const char *path)
{
    const char *suffix = strstr(file_name_of(path), ".ko");
    return (suffix && (!suffix[3] || suffix[3] == '.')) ||
           (path[0] == '[' && !starts_with(path, "[kernel."));
}

static enum code_kind classify(const struct map_record *record)
{
    const char *path = record->path;
    if (record->symbol)
        return CODE_KERNEL_SYMBOL;
    if (record->in_kernel && starts_with(path, KERNEL_PATH))
        return CODE_KERNEL;
    if (record->in_kernel)
        return is_kernel_module(path) ? CODE_KERNEL_MODULE : CODE_OPAQUE;
    if (same_text(path, "[vdso]"))
        return CODE_VDSO;
    if (path_is_anonymous(path))
        return CODE_ANONYMOUS;
    /* A file with a build id can be found even if only its name is known. */
    if (record->build_id.size && path[0] != '[' && path[0] != '/')
        return CODE_ELF;
    return path[0] == '/' && !starts_with(path, "//") ? CODE_ELF : CODE_OPAQUE;
}

/* perf appends an anchor symbol to the kernel's path, and gives its address as the offset. */
static void describe_kernel(const struct map_record *record, struct mapped_file *file,
                            struct region *region)
{
    file->symbol = record->path + strlen(KERNEL_PATH);
    file->path = KERNEL_PATH;
    file->address = *file->symbol ? record->offset : 0;
    if (!record->size)
        region->end = UINT64_MAX;
    if (file->address >= region->end)
        file->address = 0;
    region->start = MAX(region->start, file->address);
    region->offset = region->start - file->address;
}

static void describe(const struct map_record *record, struct mapped_file *file,
                     struct region *region)
{
    switch ((enum code_kind)file->kind) {
    case CODE_ELF:
        file->device = record->device;
        file->inode = record->inode;
        file->generation = record->generation;
        break;
    case CODE_VDSO:
        file->low_address_space = record->start <= UINT32_MAX;
        region->offset = 0; /* old kernels report its address here */
        break;
    case CODE_KERNEL:
        describe_kernel(record, file, region);
        break;
    case CODE_KERNEL_MODULE:
        file->address = record->start;
        region->offset = 0;
        break;
    case CODE_ANONYMOUS:
    case CODE_KERNEL_SYMBOL:
    case CODE_OPAQUE:
        region->offset = record->start;
        break;
    }
}

pconv_error *file_table_add(struct file_table *table, const struct map_record *record,
                            struct region *region)
{
    *region = (struct region){record->start, saturating_add(record->start, record->size),
                              record->offset, NO_ID};
    struct mapped_file file = {
        .path = record->path,
        .symbol = record->symbol ? record->symbol : "",
        .build_id = record->build_id,
        .kind = classify(record),
        .first_mapped = record->time,
        .pid = record->pid,
    };
    describe(record, &file, region);
    size_t length = strlen(file.path) - (ends_with(file.path, DELETED) ? strlen(DELETED) : 0);
    TRY(pooled(table, file.path, length, &file.path));
    TRY(pooled(table, file.symbol, strlen(file.symbol), &file.symbol));
    TRY(table_intern(&table->files, &file, &region->file));

    struct mapped_file *known = &table->files.items[region->file];
    known->deleted |= ends_with(record->path, DELETED);
    known->first_mapped = MIN(known->first_mapped, record->time);
    if (record->saved && (!known->first_saved || record->saved < known->first_saved))
        known->first_saved = record->saved;
    known->is_in_pieces |= known->map_size && known->map_offset != region->offset;
    if (region->end - region->start > known->map_size) {
        known->pid = record->pid;
        known->map_start = region->start;
        known->map_offset = region->offset;
        known->map_size = region->end - region->start;
    }
    return NULL;
}

pconv_error *file_table_list_build_id(struct file_table *table, const char *path, bool in_kernel,
                                      const struct build_id *id)
{
    /* perf lists the kernel under the path of its vmlinux, where it found one. */
    if (in_kernel && !is_kernel_module(path) && !starts_with(path, "bpf_"))
        path = KERNEL_PATH;
    struct listed_build_id entry = {.id = *id};
    uint32_t at;
    TRY(pooled(table, path, strlen(path), &entry.path));
    TRY(table_intern(&table->listed_ids, &entry, &at));
    table->listed_ids.items[at].ambiguous |= !build_id_equal(&table->listed_ids.items[at].id, id);
    return NULL;
}

static bool is_same_inode(const struct mapped_file *a, const struct mapped_file *b)
{
    return a->inode == b->inode &&
           (a->generation == b->generation || !a->generation || !b->generation);
}

static const char *listed_path(const struct file_table *table, const struct mapped_file *file)
{
    if (file->kind != CODE_VDSO || !file->low_address_space)
        return file->path;
    uint32_t name = pool_find(&table->strings, "[vdso32]");
    const char *path = name == NO_ID ? NULL : pool_text(&table->strings, name);
    return table_find(&table->listed_ids, &path) == NO_ID ? file->path : path;
}

/*
 * perf reads the listed ids from the paths when the recording ends. So if a path held several
 * files during the recording, its id describes only the last, and none that was deleted.
 */
pconv_error *file_table_seal(struct file_table *table)
{
    VEC_EACH (file, &table->files) {
        struct newest_file entry = {file->path, file->device, file};
        uint32_t at;
        TRY(table_intern(&table->newest, &entry, &at));
        if (file->first_mapped >= table->newest.items[at].file->first_mapped)
            table->newest.items[at].file = file;
    }
    VEC_EACH (file, &table->files) {
        const char *path = listed_path(table, file);
        uint32_t listed = table_find(&table->listed_ids, &path);
        if (file->build_id.size || file->deleted || listed == NO_ID ||
            table->listed_ids.items[listed].ambiguous)
            continue;
        struct newest_file key = {file->path, file->device};
        uint32_t at = table_find(&table->newest, &key);
        file->id_is_listed = at != NO_ID && is_same_inode(file, table->newest.items[at].file);
        if (file->id_is_listed)
            file->build_id = table->listed_ids.items[listed].id;
    }
    return NULL;
}

const struct mapped_file *file_table_kernel(const struct file_table *table)
{
    VEC_EACH (file, &table->files)
        if (file->kind == CODE_KERNEL)
            return file;
    return NULL;
}

void file_table_deinit(struct file_table *table)
{
    pool_deinit(&table->strings);
    table_deinit(&table->files);
    table_deinit(&table->listed_ids);
    table_deinit(&table->newest);
}
