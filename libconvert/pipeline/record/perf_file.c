#include "pipeline/record/perf_file.h"

#include "base/cursor.h"
#include "base/file.h"
#include "events/abi.h"
#include "pipeline/record/bytes.h"
#include "pipeline/record/existing.h"

#include <sys/ioctl.h>
#include <unistd.h>

#define ATTR_ENTRY_SIZE (sizeof(struct perf_event_attr) + 16)

static int working_fd(const struct perf_file *file)
{
    return file->spool >= 0 ? file->spool : file->output.fd;
}

static pconv_error *write_text(const struct perf_file *file, const struct text *text)
{
    TRY(text_error(text));
    return file_write(working_fd(file), file->spool >= 0 ? SPOOL_NAME : file->output.name,
                      text->data, text->size);
}

void perf_file_add_attr(const struct named_event *event, struct text *text)
{
    /* No sample holds a reading, and perf wants all events to have one format. */
    struct perf_event_attr attr = event->attr;
    attr.read_format = PERF_FORMAT_ID;
    text_add_bytes(text, &attr, sizeof attr);
}

uint32_t perf_file_add_ids(const struct perf_file *file, size_t event, struct text *text)
{
    uint32_t count = 0;
    for (size_t i = 0; i < file->attachment->open.count; i++) {
        bool is_its = file->attachment->open.items[i].event == event;
        if (is_its && text)
            add_u64(text, file->ids[i]);
        count += is_its;
    }
    return count;
}

static void add_file_header(const struct perf_file *file, uint64_t feature_bits, struct text *text)
{
    text_add(text, HOST_IS_BIG_ENDIAN ? PERF_MAGIC_BIG_ENDIAN : PERF_MAGIC);
    const uint64_t words[] = {FILE_HEADER_SIZE,
                              ATTR_ENTRY_SIZE,
                              file->attrs_offset,
                              file->data_offset - file->attrs_offset,
                              file->data_offset,
                              file->data_size,
                              0,
                              0,
                              feature_bits,
                              0,
                              0,
                              0};
    text_add_bytes(text, words, sizeof words);
}

pconv_error *perf_file_open(struct perf_file *file, const char *path,
                            const struct attachment *attachment)
{
    *file = (struct perf_file){attachment, .spool = -1};
    TRY(output_open(&file->output, path));
    if (isatty(file->output.fd))
        return error_new(PCONV_ERROR_USAGE,
                         "a perf.data is binary and will not be written to a terminal");
    if (file->output.target)
        fchmod(file->output.fd, 0600); /* it holds addresses, and perhaps the stacks' content */
    else
        TRY(file_create_spool(&file->spool));
    TRY_ALLOC(file->ids = calloc(attachment->open.count, sizeof *file->ids));
    for (size_t i = 0; i < attachment->open.count; i++)
        if (ioctl(attachment->open.items[i].fd, PERF_EVENT_IOC_ID, &file->ids[i]) != 0)
            return error_from_errno("cannot get an event's id");
    file->attrs_offset = FILE_HEADER_SIZE + attachment->open.count * sizeof *file->ids;
    file->data_offset = file->attrs_offset + attachment->events.count * ATTR_ENTRY_SIZE;

    AUTO_FREE struct text text = {0}, attrs = {0};
    add_file_header(file, 0, &text);
    for (size_t i = 0; i < attachment->events.count; i++) {
        perf_file_add_attr(&attachment->events.items[i], &attrs);
        add_u64(&attrs, text.size);
        add_u64(&attrs, perf_file_add_ids(file, i, &text) * sizeof *file->ids);
    }
    TRY(write_text(file, &text));
    return write_text(file, &attrs);
}

/* The kernel gives a build id only when the page that holds it is in memory. */
static pconv_error *note_mapping(struct perf_file *file, unsigned misc, struct cursor body)
{
    int pid = (int)cursor_u32(&body);
    cursor_take(&body, 28); /* the thread, and the range */
    const uint8_t *identity = cursor_take(&body, 4 + BUILD_ID_MAX);
    cursor_take(&body, 8);
    const char *path = cursor_string(&body);
    if (body.overrun || (misc & PERF_RECORD_MISC_MMAP_DATA))
        return NULL;
    struct listed_file listed = {.in_kernel = (misc & PERF_RECORD_MISC_CPUMODE_MASK) ==
                                              PERF_RECORD_MISC_KERNEL};
    if (misc & PERF_RECORD_MISC_MMAP_BUILD_ID)
        listed.id = build_id_from(identity + 4, identity[0]);
    else
        listed.inode = load_u64(identity + 8, false);
    uint32_t id;
    TRY(pool_intern_bytes(&file->paths, path,
                          listed.in_kernel ? strcspn(path, "]") + 1 : strlen(path), &id));
    bool is_new = id > file->files.count;
    if (!id || (!is_new && listed.inode && listed.inode == file->files.items[id - 1].inode))
        return NULL;
    if (!listed.id.size)
        listed.id = existing_build_id(pid, path, listed.inode);
    if (is_new)
        return vec_push(&file->files, listed);
    struct listed_file *known = &file->files.items[id - 1];
    known->has_changed |= known->id.size != listed.id.size ||
                          (listed.id.size && !build_id_equal(&known->id, &listed.id));
    known->inode = listed.inode ? listed.inode : known->inode;
    return NULL;
}

pconv_error *perf_file_append(struct perf_file *file, struct text *records)
{
    TRY(text_error(records));
    for (struct cursor rest = cursor_over(records->data, records->size, false); rest.left;) {
        uint32_t type = cursor_u32(&rest);
        uint16_t misc = cursor_u16(&rest);
        struct cursor body = cursor_split(&rest, (uint64_t)cursor_u16(&rest) - RECORD_HEADER_SIZE);
        file->samples += type == PERF_RECORD_SAMPLE;
        if (type == PERF_RECORD_LOST && cursor_take(&body, 8))
            file->lost += cursor_u64(&body);
        TRY(type == PERF_RECORD_MMAP2 ? note_mapping(file, misc, body) : NULL);
    }
    TRY(write_text(file, records));
    file->data_size += records->size;
    records->size = 0;
    return NULL;
}

static pconv_error *copy_spool(const struct perf_file *file)
{
    const size_t step = 1 << 20;
    AUTO_FREE char *buffer = malloc(step);
    TRY_ALLOC(buffer);
    size_t got = step;
    for (uint64_t offset = 0; got == step; offset += got) {
        TRY(file_read_some(file->spool, SPOOL_NAME, offset, buffer, step, &got));
        TRY(output_write(&file->output, buffer, got));
    }
    return NULL;
}

pconv_error *perf_file_finish(struct perf_file *file)
{
    AUTO_FREE struct text features = {0}, header = {0};
    uint64_t bits = 0;
    TRY(perf_file_add_features(file, file->data_offset + file->data_size, &bits, &features));
    TRY(write_text(file, &features));
    add_file_header(file, bits, &header);
    if (lseek(working_fd(file), 0, SEEK_SET) != 0)
        return error_from_errno("%s: cannot write", file->output.name);
    TRY(write_text(file, &header));
    TRY(file->spool >= 0 ? copy_spool(file) : NULL);
    return output_publish(&file->output);
}

void perf_file_close(struct perf_file *file)
{
    if (file->attachment)
        file_close(&file->spool);
    output_close(&file->output);
    free(file->ids);
    pool_deinit(&file->paths);
    free(file->files.items);
}
