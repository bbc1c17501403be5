/* What a row of the frame table means, in both layouts. */
#include "base/scan.h"
#include "formats/common/symbol_text.h"
#include "formats/firefox/stacks.h"
#include "model/image_offsets.h"

/* From versions 71 and 75 on, a cell is null unless its row has the flag for it. */
enum {
    FRAME_IS_INLINED = 1,
    FRAME_HAS_ADDRESS = 2,
    FRAME_HAS_CATEGORY = 4,
    FRAME_HAS_LINE = 16,
    FUNCTION_IS_SCRIPT = 1,
    FUNCTION_HAS_RESOURCE = 4,
    FUNCTION_HAS_SOURCE = 8,
    FUNCTION_HAS_LINE = 16,
};

static int64_t flagged_cell(const struct firefox_stacks *stacks, enum column_name name, int64_t row,
                            int64_t flag)
{
    int64_t flags = firefox_cell(stacks, name < FUNCTION_NAME ? FRAME_FLAGS : FUNCTION_FLAGS, row);
    return flags == NO_CELL || (flags & flag) ? firefox_cell(stacks, name, row) : NO_CELL;
}

static bool has_flag(const struct firefox_stacks *stacks, enum column_name flags, int64_t row,
                     int64_t flag)
{
    return firefox_cell(stacks, flags, row) & flag; /* NO_CELL has none */
}

static uint32_t line_of(int64_t cell)
{
    return cell > 0 && cell <= INT32_MAX ? (uint32_t)cell : 0;
}

static const char *string_at(const struct firefox_stacks *stacks, int64_t index)
{
    const struct firefox_tables *tables =
        stacks->own->strings.count ? stacks->own : &stacks->process->shared;
    return (uint64_t)index < tables->strings.count ? tables->strings.items[index] : NULL;
}

static const library_list *libraries_of(const struct firefox_stacks *stacks)
{
    return stacks->own->libraries.count ? &stacks->own->libraries
                                        : &stacks->process->shared.libraries;
}

static const struct library *library_of(const struct firefox_stacks *stacks, int64_t frame)
{
    int64_t index = flagged_cell(stacks, FRAME_LIBRARY, frame, FRAME_HAS_ADDRESS);
    if (index == NO_CELL)
        index = firefox_cell(stacks, RESOURCE_LIBRARY,
                             flagged_cell(stacks, FUNCTION_RESOURCE,
                                          firefox_cell(stacks, FRAME_FUNCTION, frame),
                                          FUNCTION_HAS_RESOURCE));
    return (uint64_t)index < libraries_of(stacks)->count ? &libraries_of(stacks)->items[index]
                                                         : NULL;
}

static bool is_generated(const struct library *library)
{
    return library && ((starts_with(library->name, "jit-") && ends_with(library->name, ".dump")) ||
                       (starts_with(library->name, "perf-") && ends_with(library->name, ".map")));
}

static bool is_script(const struct firefox_stacks *stacks, int64_t frame)
{
    int64_t function = firefox_cell(stacks, FRAME_FUNCTION, frame);
    return firefox_cell(stacks, FUNCTION_IS_JS, function) == 1 ||
           has_flag(stacks, FUNCTION_FLAGS, function, FUNCTION_IS_SCRIPT);
}

bool firefox_is_inlined(const struct firefox_stacks *stacks, int64_t frame)
{
    return firefox_cell(stacks, FRAME_INLINE_DEPTH, frame) > 0 ||
           has_flag(stacks, FRAME_FLAGS, frame, FRAME_IS_INLINED);
}

bool firefox_is_label_of(const struct firefox_stacks *stacks, int64_t frame, int64_t callee)
{
    return !stacks->process->event && is_script(stacks, frame) && !library_of(stacks, frame) &&
           is_generated(library_of(stacks, callee));
}

static enum frame_kind kind_of(const struct firefox_stacks *stacks, int64_t frame,
                               const struct library *library)
{
    int64_t index = flagged_cell(stacks, FRAME_CATEGORY, frame, FRAME_HAS_CATEGORY);
    const char *category = (uint64_t)index < stacks->process->categories.count
                               ? stacks->process->categories.items[index]
                               : "";
    if (same_text(category, "Kernel") || (library && starts_with(library->name, "[kernel")))
        return FRAME_KERNEL;
    if (same_text(category, "Interpreter"))
        return FRAME_INTERPRETER;
    return same_text(category, "JIT") || is_generated(library) || is_script(stacks, frame)
               ? FRAME_JIT
               : FRAME_NATIVE;
}

static bool is_address(const char *name, uint64_t *address)
{
    char *at = (char *)name;
    return starts_with(name, "0x") && scan_hex(&at, address) && !*at;
}

/* An address in a library counts from where its file is loaded. Only a build id can vouch for a
 * file. */
static pconv_error *add_in_library(struct firefox_stacks *stacks, const struct library *library,
                                   struct place_spec place, uint32_t *frame)
{
    struct build_id id = build_id_parse(library->code_id, strlen(library->code_id));
    bool is_elf = place.kind == FRAME_NATIVE && place.address && place.address < IMAGE_SIZE;
    place.module = *library->path ? library->path : library->name;
    place.build_id = is_generated(library) ? NULL : library->code_id;
    if (is_elf && id.size && !stacks->lines.count) {
        struct map_record image = {.pid = UNKNOWN,
                                   .size = IMAGE_SIZE,
                                   .offset = FROM_IMAGE_START,
                                   .path = place.module,
                                   .build_id = id};
        /* A vDSO at a low address would be taken for that of a 32-bit process. */
        if (same_text(image.path, "[vdso]") || starts_with(image.path, "linux-vdso.")) {
            image.path = "[vdso]";
            image.start = IMAGE_SIZE;
        }
        return builder_add_mapped_address(stacks->builder, &image, image.start + place.address,
                                          place.is_return, frame);
    }
    place.offset = is_elf ? FROM_IMAGE_START + place.address : place.address;
    return builder_add_named_frame(stacks->builder, &place, stacks->lines.items,
                                   stacks->lines.count, frame);
}

static pconv_error *add_processed(struct firefox_stacks *stacks, uint32_t *frame)
{
    int64_t holder = *vec_last(&stacks->chain),
            address = flagged_cell(stacks, FRAME_ADDRESS, holder, FRAME_HAS_ADDRESS);
    const struct library *library = library_of(stacks, holder);
    struct place_spec place = {.kind = kind_of(stacks, holder, library),
                               .is_inlined = firefox_is_inlined(stacks, holder)};
    uint64_t bare = 0;
    VEC_EACH (row, &stacks->chain) {
        int64_t function = firefox_cell(stacks, FRAME_FUNCTION, *row),
                source = flagged_cell(stacks, FUNCTION_SOURCE, function, FUNCTION_HAS_SOURCE);
        struct line_spec line = {
            .function = string_at(stacks, firefox_cell(stacks, FUNCTION_NAME, function)),
            .file =
                string_at(stacks, source == NO_CELL ? firefox_cell(stacks, FUNCTION_FILE, function)
                                                    : firefox_cell(stacks, SOURCE_FILE, source)),
            .number = line_of(flagged_cell(stacks, FRAME_LINE, *row, FRAME_HAS_LINE)),
            .start_line = line_of(flagged_cell(stacks, FUNCTION_LINE, function, FUNCTION_HAS_LINE)),
            .spelling = is_generated(library) && !stacks->process->event ? SPELLED_BY_JIT
                                                                         : SPELLED_AS_SHOWN};
        if (!line.function)
            return NULL;
        if (!library && frame_kind_of_name(line.function) == FRAME_MARKER &&
            stacks->chain.count == 1)
            return builder_add_marker(stacks->builder, line.function, frame);
        bool is_caption = *line.function == '[' && stacks->process->event &&
                          (library ? starts_with(line.function + 1, library->name)
                                   : same_text(line.function, "[unknown]"));
        if (is_caption && strstr(line.function, "+0x"))
            place.offset = place.function_offset =
                strtoull(strrchr(line.function, '+') + 1, NULL, 16);
        line.function = *line.function ? line.function : "(anonymous)";
        if (!is_caption && !is_address(line.function, &bare))
            TRY(vec_push(&stacks->lines, line));
    }
    if (library && stacks->process->event) {
        place.module = library->path;
        place.build_id = library->code_id;
    } else if (library) {
        place.address = (uint64_t)MAX(address, 0);
        return add_in_library(stacks, library, place, frame);
    }
    place.address = bare;
    place.kind = bare >> 63 ? FRAME_KERNEL : place.kind;
    return builder_add_named_frame(stacks->builder, &place, stacks->lines.items,
                                   stacks->lines.count, frame);
}

/* Takes apart "NAME (URL:LINE:COLUMN)[SOURCE]", of which the column and the source may be missing.
 */
static bool take_script_place(char *text, struct line_spec *line)
{
    char *open = strstr(text, " ("), *close = strrchr(text, ')');
    struct printed_frame place = {0};
    if (!open || !close || close < open || (close[1] && close[1] != '['))
        return false;
    for (char *later; (later = strstr(open + 1, " (")) && later < close && !strstr(text, "://");)
        open = later;
    *close = '\0';
    if (!printed_read_position(open + strlen(" ("), &place))
        return false;
    printed_read_position(open + strlen(" ("), &place);
    *open = '\0';
    *line = (struct line_spec){*text ? text : "(anonymous)", .file = place.file, line->number,
                               place.line};
    return true;
}

/* In Gecko's layout a frame is a label, a script's function, or an address in the process. */
static pconv_error *add_gecko(struct firefox_stacks *stacks, const char *text, bool is_leaf,
                              uint32_t *frame)
{
    struct place_spec place = {0};
    if (is_address(text, &place.address)) {
        place.is_return = !is_leaf;
        VEC_EACH (library, libraries_of(stacks)) {
            if (place.address < library->start || place.address >= library->end)
                continue;
            place.address -= library->start - library->offset;
            return add_in_library(stacks, library, place, frame);
        }
        return builder_add_named_frame(stacks->builder, &place, NULL, 0, frame);
    }
    struct line_spec line = {
        text, .number = line_of(firefox_cell(stacks, FRAME_LINE, *stacks->chain.items))};
    stacks->text.size = 0;
    text_add_bytes(&stacks->text, text, strlen(text) + 1);
    TRY(text_error(&stacks->text));
    place.kind = take_script_place(stacks->text.data, &line) ? FRAME_JIT : FRAME_NATIVE;
    return builder_add_named_frame(stacks->builder, &place, &line, *text != '\0', frame);
}

pconv_error *firefox_add_chain(struct firefox_stacks *stacks, bool is_leaf, uint32_t *frame)
{
    const char *text = string_at(stacks, firefox_cell(stacks, FRAME_TEXT, *stacks->chain.items));
    *frame = NO_ID;
    stacks->lines.count = 0;
    return text ? add_gecko(stacks, text, is_leaf, frame) : add_processed(stacks, frame);
}
