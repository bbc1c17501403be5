#include "record/perf_file.h"

#include "base/cursor.h"
#include "events/abi.h"
#include "io/file.h"
#include "record/bytes.h"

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
    TRY(perf_file_add_features(file, EARLY_TABLE_OFFSET, 0, &file->early_bits, &features));
    add_u64(text, file->early_bits);
    text_add_bytes(text, features.data, features.size);
    add_zeros(text, -text->size % 8);
    text_add_bytes(&file->early_table, features.data,
                   (size_t)__builtin_popcountll(file->early_bits) * TABLE_ENTRY_SIZE);
    return text_error(&file->early_table);
}

pconv_error *perf_file_open(struct perf_file *file, const char *path,
                            const struct attachment *attachment, const struct survey *survey,
                            bool is_compressed)
{
    *file = (struct perf_file){attachment, survey, .is_compressed = is_compressed};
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

/* Returns the size of the whole records at the start, and counts the samples and the losses. */
static size_t count_records(struct perf_file *file, struct cursor rest)
{
    size_t whole = 0;
    while (rest.left) {
        uint32_t type = cursor_u32(&rest);
        cursor_u16(&rest);
        uint16_t size = cursor_u16(&rest);
        struct cursor body = cursor_split(&rest, (uint64_t)size - RECORD_HEADER_SIZE);
        if (rest.overrun)
            break;
        whole += size;
        file->samples += type == PERF_RECORD_SAMPLE;
        if (type == PERF_RECORD_LOST && cursor_take(&body, 8))
            file->lost += cursor_u64(&body);
    }
    return whole;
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
    file->data_size += count_records(file, cursor_over(records->data, kept, false));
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

/* The compressed records form one zstd stream. Each piece of it is flushed, so it can be read. */
static pconv_error *append_piece(struct perf_file *file, struct cursor piece)
{
    const size_t largest_body = UINT16_MAX - RECORD_HEADER_SIZE;
    AUTO_FREE struct text packed = {0}, records = {0};
    TRY(packer_add(&file->packer, piece.at, piece.left, ZSTD_e_flush, &packed));
    for (size_t done = 0; done < packed.size; done += largest_body) {
        size_t size = MIN(packed.size - done, largest_body);
        add_header(&records, RECORD_COMPRESSED, 0, size);
        text_add_bytes(&records, packed.data + done, size);
    }
    TRY(perf_file_append(file, &records));
    count_records(file, piece);
    return NULL;
}

pconv_error *perf_file_append_packed(struct perf_file *file, struct text *records)
{
    const size_t piece_size = 48 << 10;
    if (!file->is_compressed || records->failed)
        return perf_file_append(file, records);
    struct cursor rest = cursor_over(records->data, records->size, false);
    records->size = 0;
    while (rest.left) {
        size_t size = 0;
        while (size < MIN(rest.left, piece_size))
            size += load_u16(rest.at + size + offsetof(struct perf_event_header, size), false);
        pconv_error *error = append_piece(file, cursor_split(&rest, size));
        file->is_cut |= error != NULL;
        TRY(error);
    }
    return NULL;
}

static pconv_error *write_enclosures(const struct perf_file *file, uint64_t offset, uint64_t size)
{
    const size_t step = 1 << 20;
    AUTO_FREE char *buffer = malloc(step);
    TRY_ALLOC(buffer);
    for (uint64_t done = 0; done < size; done += step) {
        size_t part = (size_t)MIN(step, size - done);
        TRY(file_read_at(file->survey->enclosures.spool, SPOOL_NAME, done, buffer, part));
        TRY(store_write(&file->store, offset + done, buffer, part, NULL));
    }
    return NULL;
}

static pconv_error *write_features(const struct perf_file *file, uint64_t enclosed_size,
                                   uint64_t *size)
{
    AUTO_FREE struct text features = {0};
    uint64_t bits = 0;
    TRY(perf_file_add_features(file, data_end(file), enclosed_size, &bits, &features));
    TRY(write_header(file, 0, false));
    TRY(write_text(file, data_end(file), &features));
    TRY(write_enclosures(file, data_end(file) + features.size, enclosed_size));
    TRY(write_header(file, bits, true));
    *size = features.size + enclosed_size;
    return NULL;
}

pconv_error *perf_file_finish(struct perf_file *file)
{
    uint64_t after_data = file->early_table.size;
    pconv_error *error =
        file->is_cut ? NULL : write_features(file, file->survey->enclosures.size, &after_data);
    file->has_enclosures = !file->is_cut && !error;
    if (error)
        error = error_first(error, write_early_table(file));
    return error_first(error, store_finish(&file->store, data_end(file) + after_data));
}

void perf_file_close(struct perf_file *file)
{
    store_close(&file->store);
    free(file->early_table.data);
    free(file->ids);
    ZSTD_freeCCtx(file->packer);
}
