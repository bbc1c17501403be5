#include "symbols/kernel/kallsyms_copy.h"

#include "io/file.h"
#include "symbols/elf/candidates.h"
#include "symbols/host.h"

/* Enough to reach the first functions, which may follow hundreds of per-processor variables. */
#define HEAD_SIZE ((size_t)64 << 10)

/* As with an index, only a file that is ours alone is believed. */
static int open_copy(void)
{
    struct build_id id = host_kernel_id();
    AUTO_FREE struct text path = {0};
    locate_in_perf_cache(&path, &id, "kallsyms");
    struct stat status;
    int fd = path.size ? file_open_regular(text_string(&path), &status) : -1;
    if (fd >= 0 && !file_is_ours_alone(&status))
        file_close(&fd);
    return fd;
}

static pconv_error *read_head(const struct kallsyms_file *real, struct kallsyms *head)
{
    char *bytes = text_room(&head->content, HEAD_SIZE);
    TRY_ALLOC(bytes);
    TRY(file_read_some(real->fd, real->path, 0, bytes, HEAD_SIZE, &head->content.size));
    return kallsyms_add_lines(head);
}

static void drop_modules(struct kallsyms *copy)
{
    size_t kept = 0;
    VEC_EACH (symbol, &copy->table.symbols)
        if (!symbol->group)
            copy->table.symbols.items[kept++] = *symbol;
    copy->table.symbols.count = kept;
    copy->module_starts.count = 0;
    pool_deinit(&copy->modules);
    copy->modules = (struct string_pool){0};
}

/* What lies below the image, such as the offsets of per-processor variables, does not move. */
static void move_image(struct kallsyms *copy, uint64_t slide)
{
    uint64_t lowest = UINT64_MAX;
    VEC_EACH (landmark, &copy->landmarks) {
        lowest = MIN(lowest, landmark->address);
        landmark->address += slide;
    }
    VEC_EACH (symbol, &copy->table.symbols)
        symbol->start += symbol->start >= lowest ? slide : 0;
}

static bool starts_alike(const struct kallsyms *copy, const struct kallsyms *head)
{
    if (copy->table.symbols.count < head->table.symbols.count)
        return false;
    /* The last line of the head is mostly cut short. */
    for (size_t i = 0; i + 1 < head->table.symbols.count; i++) {
        const struct symbol *copied = &copy->table.symbols.items[i],
                            *real = &head->table.symbols.items[i];
        if (copied->start != real->start || !copied->name != !real->name ||
            (real->name && !same_text(copied->name, real->name)))
            return false;
    }
    return true;
}

static pconv_error *try_copy(const struct kallsyms_file *real, struct kallsyms *copy)
{
    AUTO_CLOSE int fd = open_copy();
    if (fd < 0)
        return NULL;
    SCOPED(kallsyms_deinit) struct kallsyms head = {0};
    TRY(read_head(real, &head));
    uint64_t start = kallsyms_landmark(&head, "_stext");
    if (!start)
        return NULL;
    TRY(kallsyms_read(&(struct kallsyms_file){"perf's copy of kallsyms", fd}, copy));
    /* The code that runs only while booting comes last, so a copy that reaches its end is whole. */
    if (copy->is_cut || copy->unread || !kallsyms_landmark(copy, "_einittext"))
        return NULL;
    drop_modules(copy);
    move_image(copy, start - kallsyms_landmark(copy, "_stext"));
    if (!starts_alike(copy, &head))
        return NULL;
    TRY(kallsyms_seal(copy));
    copy->stand_in = STAND_IN_COPY;
    return NULL;
}

void kallsyms_copy_load(const struct kallsyms_file *real, struct kallsyms *kallsyms)
{
    /* Most recordings have some samples in any modules that there are, and then need both lists. */
    if (kallsyms_modules_hash())
        return;
    pconv_error_free(try_copy(real, kallsyms));
    if (kallsyms->stand_in)
        return;
    kallsyms_deinit(kallsyms);
    *kallsyms = (struct kallsyms){0};
}
