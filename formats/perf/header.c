/* What surrounds the records: the header, the attrs, the feature table and a directory's files. */
#include "formats/perf/recording.h"

#include "events/prec_abi.h"
#include "io/file.h"
#include "io/size_limits.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>

#define SECTION_SIZE 16
#define ATTRS_FIELD 24

struct section {
    uint64_t offset, size;
};

static struct section take_section(struct cursor *cursor)
{
    uint64_t offset = cursor_u64(cursor);
    return (struct section){offset, cursor_u64(cursor)};
}

static bool is_inside(const pconv_input *input, struct section section)
{
    return section.offset <= input->size && section.size <= input->size - section.offset;
}

/* The section must lie inside the input. The cursor is over `buffer`, which is reused. */
static pconv_error *load_section(const struct recording *recording, struct section section,
                                 struct text *buffer, struct cursor *cursor)
{
    const pconv_input *input = recording->input;
    TRY(check_memory_limit(input->name, "a section of its header", section.size));
    TRY_ALLOC(text_room(buffer, section.size));
    *cursor = cursor_over(buffer->data, section.size, recording->swap);
    return file_read_at(input->fd, input->name, section.offset, buffer->data, section.size);
}

static pconv_error *read_attrs(struct recording *recording, struct section section,
                               uint64_t entry_size)
{
    const pconv_input *input = recording->input;
    if (entry_size < PERF_ATTR_SIZE_VER0 + SECTION_SIZE || section.size < entry_size ||
        !is_inside(input, section))
        return error_new(
            PCONV_ERROR_INPUT,
            "%s: the header is damaged or the file cut short: byte %d announces %" PRIu64
            " bytes of events, %" PRIu64 " each, at byte %" PRIu64 " of %" PRIu64,
            input->name, ATTRS_FIELD, section.size, entry_size, section.offset, input->size);
    AUTO_FREE struct text table_buffer = {0}, ids_buffer = {0};
    struct cursor table, ids;
    TRY(load_section(recording, section, &table_buffer, &table));
    uint64_t room_for_ids = input->size;
    while (table.left >= entry_size) {
        struct cursor attr = cursor_split(&table, entry_size - SECTION_SIZE);
        struct section id_section = take_section(&table);
        if (!is_inside(input, id_section) || id_section.size > room_for_ids)
            return error_new(
                PCONV_ERROR_INPUT,
                "%s: the event ids that byte %" PRIu64 " points to lie outside the file",
                input->name, section.offset + section.size - table.left - SECTION_SIZE);
        room_for_ids -= id_section.size;
        TRY(load_section(recording, id_section, &ids_buffer, &ids));
        TRY(attrs_add(&recording->attrs, attr, ids));
    }
    return NULL;
}

struct feature_set {
    uint64_t words[FEATURE_BITS / 64];
};

/* The bitmap is an array of `long`, 4 or 8 bytes each. A bit that is always set shows which. */
static struct feature_set take_feature_set(struct cursor *header)
{
    struct feature_set set;
    for (size_t i = 0; i < COUNT_OF(set.words); i++)
        set.words[i] = cursor_u64(header);
    bool big_endian = header->swap != HOST_IS_BIG_ENDIAN;
    if (big_endian && !(set.words[0] >> FEATURE_HOSTNAME & 1) &&
        (set.words[0] >> (32 + FEATURE_HOSTNAME) & 1))
        for (size_t i = 0; i < COUNT_OF(set.words); i++)
            set.words[i] = set.words[i] << 32 | set.words[i] >> 32;
    return set;
}

static bool has_feature(const struct feature_set *set, unsigned feature)
{
    return set->words[feature / 64] >> feature % 64 & 1;
}

static pconv_error *read_features(struct recording *recording, const struct feature_set *set,
                                  uint64_t table_offset)
{
    const pconv_input *input = recording->input;
    AUTO_FREE struct text buffer = {0};
    struct section entry = {table_offset, SECTION_SIZE};
    bool reported = false;
    for (unsigned feature = 0; feature < FEATURE_BITS; feature++) {
        if (!has_feature(set, feature))
            continue;
        struct cursor cursor = {0};
        if (is_inside(input, entry))
            TRY(load_section(recording, entry, &buffer, &cursor));
        struct section section = take_section(&cursor);
        if (cursor.overrun || !is_inside(input, section)) {
            if (!reported)
                TRY(feedback_damage(builder_feedback(recording->builder),
                                    "%s: the section listed at byte %" PRIu64
                                    " lies outside the file, which may be cut short; build ids or "
                                    "event names may be missing",
                                    input->name, entry.offset));
            reported = true;
        } else if (feature == FEATURE_ENCLOSURES) {
            TRY(builder_note_enclosures(recording->builder, input, section.offset, section.size,
                                        recording->swap));
        } else if (feature_is_used(feature)) {
            TRY(load_section(recording, section, &buffer, &cursor));
            TRY(read_feature(recording, feature, cursor, section.offset));
        }
        entry.offset += SECTION_SIZE;
    }
    return NULL;
}

static pconv_error *add_own_stream(struct recording *recording, uint64_t start, uint64_t end)
{
    const pconv_input *input = recording->input;
    int fd = fcntl(input->fd, F_DUPFD_CLOEXEC, 0);
    if (fd < 0)
        return error_from_errno("%s: cannot open", input->name);
    return recording_add_stream(recording, input->name, "", fd, start, end);
}

static pconv_error *add_directory_streams(struct recording *recording)
{
    const pconv_input *input = recording->input;
    for (unsigned number = 0; input->path; number++) {
        AUTO_FREE struct text path = {0};
        text_format(&path, "%.*sdata.%u", folder_length(input->path), input->path, number);
        TRY(text_error(&path));
        struct stat status;
        int fd = file_open_regular(path.data, &status);
        if (fd < 0 && errno != ENOENT)
            return error_from_errno("%s: cannot open", path.data);
        if (fd < 0 && number)
            return NULL;
        if (fd < 0)
            break;
        TRY(recording_add_stream(recording, path.data, "", fd, 0, (uint64_t)status.st_size));
        vec_last(&recording->streams)->is_part = true;
        vec_last(&recording->streams)->modified = nanoseconds_of(status.st_mtim);
    }
    return feedback_damage(builder_feedback(recording->builder),
                           "%s: it was recorded with --threads, and its samples are in the files "
                           "data.0, data.1, ... of its directory; give that directory",
                           input->name);
}

/* What follows the data may be half written, so the copy of the features before it is read. */
static pconv_error *read_unfinished(struct recording *recording, struct section data,
                                    struct cursor *header)
{
    const pconv_input *input = recording->input;
    struct feature_set features = {{cursor_u64(header)}};
    TRY(add_own_stream(recording, data.offset,
                       is_inside(input, data) ? data.offset + data.size : input->size));
    TRY(read_features(recording, &features, EARLY_TABLE_OFFSET));
    return feedback_damage(builder_feedback(recording->builder),
                           "%s: prec has not finished this file (was it killed, was there no room, "
                           "or is it still running?); the samples so far are kept",
                           input->name);
}

static pconv_error *read_file_layout(struct recording *recording, struct cursor *header)
{
    const pconv_input *input = recording->input;
    struct feedback *feedback = builder_feedback(recording->builder);
    uint64_t attr_size = cursor_u64(header);
    struct section attrs = take_section(header), data = take_section(header);
    take_section(header); /* event types, which no perf has written since 2013 */
    struct feature_set features = take_feature_set(header);
    TRY(read_attrs(recording, attrs, attr_size));
    if (data.offset > input->size)
        return error_new(PCONV_ERROR_INPUT,
                         "%s: the file ends at byte %" PRIu64 ", before its data at byte %" PRIu64,
                         input->name, input->size, data.offset);
    const uint8_t *mark = cursor_take(header, strlen(UNFINISHED_MARK));
    if (mark && memcmp(mark, UNFINISHED_MARK, strlen(UNFINISHED_MARK)) == 0)
        return read_unfinished(recording, data, header);

    bool whole = data.size && is_inside(input, data);
    TRY(add_own_stream(recording, data.offset, whole ? data.offset + data.size : input->size));
    if (whole)
        TRY(read_features(recording, &features, data.offset + data.size));
    else if (data.size)
        TRY(feedback_damage(feedback,
                            "%s: the file is cut short at byte %" PRIu64
                            "; the samples before that are kept, without perf's build ids",
                            input->name, input->size));
    else
        TRY(feedback_damage(feedback,
                            "%s: perf has not finished this file (was it killed, or is it still "
                            "running?); the samples so far are kept, without perf's build ids",
                            input->name));
    return has_feature(&features, FEATURE_DIR_FORMAT) ? add_directory_streams(recording) : NULL;
}

pconv_error *read_header(struct recording *recording)
{
    const pconv_input *input = recording->input;
    uint8_t bytes[EARLY_TABLE_OFFSET] = {0};
    size_t got;
    TRY(file_read_some(input->fd, input->name, 0, bytes, sizeof bytes, &got));
    bool big_endian = memcmp(bytes, PERF_MAGIC_BIG_ENDIAN, 8) == 0;
    if (!big_endian && memcmp(bytes, PERF_MAGIC, 8) != 0)
        return error_new(PCONV_ERROR_INPUT, "%s: not a perf.data: it does not start with %s",
                         input->name, PERF_MAGIC);
    recording->swap = big_endian != HOST_IS_BIG_ENDIAN;
    struct cursor header = cursor_over(bytes + 8, sizeof bytes - 8, recording->swap);
    uint64_t size = cursor_u64(&header);
    if (got >= PIPE_HEADER_SIZE && size == PIPE_HEADER_SIZE)
        return add_own_stream(recording, PIPE_HEADER_SIZE, input->size);
    if (got < FILE_HEADER_SIZE)
        return error_new(PCONV_ERROR_INPUT, "%s: the file is cut short at byte %zu, in its header",
                         input->name, got);
    if (size < FILE_HEADER_SIZE)
        return error_new(PCONV_ERROR_INPUT,
                         "%s: the header is damaged: byte 8 gives its size as %" PRIu64,
                         input->name, size);
    return read_file_layout(recording, &header);
}
