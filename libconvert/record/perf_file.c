#include "record/perf_file.h"

#include "base/cursor.h"
#include "events/abi.h"
#include "record/bytes.h"
#include "record/existing.h"

#include <sys/ioctl.h>

#define ATTR_ENTRY_SIZE (sizeof(struct perf_event_attr) + 16)
#define TABLE_ENTRY_SIZE 16

static uint64_t data_end(const struct perf_file *file)
{
    return file->data_offset + file->data_size;
}

static pconv_error *write_text(const struct perf_file *file, uint64_t offset,
                               const struct text *text)
{
    TRY(text_error(text));
    return store_write(&file->store, offset, text->data, text->size, NULL);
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

static pconv_error *write_header(const struct perf_file *file, uint64_t feature_bits,
                                 bool is_finished)
{
    struct {
        char magic[8];
        uint64_t size, attr_size, attrs[2], data[2], event_types[2], features[4];
        char mark[8];
    } header = {
        .size = FILE_HEADER_SIZE,
        .attr_size = ATTR_ENTRY_SIZE,
        .attrs = {file->attrs_offset, file->data_offset - file->attrs_offset},
        .data = {file->data_offset, file->data_size},
        .features = {feature_bits},
    };
    memcpy(header.magic, HOST_IS_BIG_ENDIAN ? PERF_MAGIC_BIG_ENDIAN : PERF_MAGIC,
           sizeof header.magic);
    if (!is_finished)
        memcpy(header.mark, UNFINISHED_MARK, sizeof header.mark);
    return store_write(&file->store, 0, &header, sizeof header, NULL);
}

static pconv_error *write_early_table(const struct perf_file *file)
{
    TRY(write_text(file, data_end(file), &file->early_table));
    return write_header(file, file->early_bits, false);
}

static pconv_error *add_early_features(struct perf_file *file, struct text *text)
{
    AUTO_FREE struct text features = {0};
    TRY(perf_file_add_features(file, EARLY_TABLE_OFFSET, &file->early_bits, &features));
    add_u64(text, file->early_bits);
    text_add_bytes(text, features.data, features.size);
    add_zeros(text, -text->size % 8);
    text_add_bytes(&file->early_table, features.data,
                   (size_t)__builtin_popcountll(file->early_bits) * TABLE_ENTRY_SIZE);
    return text_error(&file->early_table);
}

pconv_error *perf_file_open(struct perf_file *file, const char *path,
                            const struct attachment *attachment)
{
    *file = (struct perf_file){attachment};
    TRY(store_open(&file->store, path));
    TRY_ALLOC(file->ids = calloc(attachment->open.count, sizeof *file->ids));
    for (size_t i = 0; i < attachment->open.count; i++)
        if (ioctl(attachment->open.items[i].fd, PERF_EVENT_IOC_ID, &file->ids[i]) != 0)
            return error_from_errno("cannot get an event's id");

    AUTO_FREE struct text text = {0}, attrs = {0};
    add_zeros(&text, FILE_HEADER_SIZE + strlen(UNFINISHED_MARK));
    TRY(add_early_features(file, &text));
    for (size_t i = 0; i < attachment->events.count; i++) {
        perf_file_add_attr(&attachment->events.items[i], &attrs);
        add_u64(&attrs, text.size);
        add_u64(&attrs, perf_file_add_ids(file, i, &text) * sizeof *file->ids);
    }
    TRY(text_error(&attrs));
    file->attrs_offset = text.size;
    text_add_bytes(&text, attrs.data, attrs.size);
    file->data_offset = text.size;
    /* perf refuses a file that has no records. */
    add_header(&text, RECORD_FINISHED_ROUND, 0, 0);
    file->data_size = RECORD_HEADER_SIZE;
    TRY(write_text(file, 0, &text));
    return write_early_table(file);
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

/* Adds the complete records that were just written to the file's size and counts. */
static pconv_error *take_in(struct perf_file *file, struct cursor rest)
{
    while (rest.left) {
        uint32_t type = cursor_u32(&rest);
        uint16_t misc = cursor_u16(&rest), size = cursor_u16(&rest);
        struct cursor body = cursor_split(&rest, (uint64_t)size - RECORD_HEADER_SIZE);
        if (rest.overrun)
            break;
        file->data_size += size;
        file->samples += type == PERF_RECORD_SAMPLE;
        if (type == PERF_RECORD_LOST && cursor_take(&body, 8))
            file->lost += cursor_u64(&body);
        if (type == PERF_RECORD_MMAP2)
            TRY(note_mapping(file, misc, body));
    }
    return NULL;
}

static pconv_error *write_records(struct perf_file *file, struct text *records)
{
    size_t table_size = file->early_table.size, written;
    text_add_bytes(records, file->early_table.data, table_size);
    TRY(text_error(records));
    /* The records overwrite the table, so meanwhile the header must not announce one. */
    TRY(write_header(file, 0, false));
    pconv_error *error =
        store_write(&file->store, data_end(file), records->data, records->size, &written);
    /* After a short write, the table takes the place of the last records. */
    size_t kept = written - MIN(written, table_size);
    error = error_first(error, take_in(file, cursor_over(records->data, kept, false)));
    return error ? error : write_header(file, file->early_bits, false);
}

pconv_error *perf_file_append(struct perf_file *file, struct text *records)
{
    pconv_error *error = records->size || records->failed ? write_records(file, records) : NULL;
    records->size = 0;
    if (!error)
        return NULL;
    file->is_cut = true;
    return error_first(error, write_early_table(file));
}

static pconv_error *write_features(const struct perf_file *file, uint64_t *size)
{
    AUTO_FREE struct text features = {0};
    uint64_t bits = 0;
    TRY(perf_file_add_features(file, data_end(file), &bits, &features));
    TRY(write_header(file, 0, false));
    TRY(write_text(file, data_end(file), &features));
    TRY(write_header(file, bits, true));
    *size = features.size;
    return NULL;
}

pconv_error *perf_file_finish(struct perf_file *file)
{
    uint64_t after_data = file->early_table.size;
    pconv_error *error = file->is_cut ? NULL : write_features(file, &after_data);
    if (error)
        error = error_first(error, write_early_table(file));
    return error_first(error, store_finish(&file->store, data_end(file) + after_data));
}

void perf_file_close(struct perf_file *file)
{
    store_close(&file->store);
    free(file->early_table.data);
    free(file->ids);
    pool_deinit(&file->paths);
    free(file->files.items);
}
