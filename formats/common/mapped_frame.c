#include "formats/common/mapped_frame.h"

enum frame_kind mapped_frame_kind(const char *path, uint64_t address)
{
    const char *name = file_name_of(path);
    if (starts_with(path, "[kernel") || (address >> 63 && *path && !same_text(path, "[vsyscall]")))
        return FRAME_KERNEL;
    return starts_with(path, "//anon") || (starts_with(name, "perf-") && ends_with(name, ".map")) ||
                   (starts_with(name, "jit-") && ends_with(name, ".dump"))
               ? FRAME_JIT
               : FRAME_NATIVE;
}

pconv_error *mapped_frame_add(pconv_builder *builder, const struct mapped_frame *mapped,
                              const struct line_spec *lines, size_t count, uint32_t *frame)
{
    const char *path = mapped->path, *id = mapped->build_id;
    struct place_spec place = {path, id, mapped->address, .kind = mapped->kind};
    if (!*path) {
        if (!count && mapped->address && builder_can_place_addresses(builder))
            return builder_add_address(builder, UNKNOWN,
                                       mapped->address >> 63 ? SIDE_KERNEL : SIDE_USER,
                                       mapped->address, false, frame);
        if (count == 1 && place.kind == FRAME_NATIVE)
            place.kind = frame_kind_of_name(lines->function);
        return builder_add_named_frame(builder, &place, lines, count, frame);
    }
    struct mapping extent = {mapped->file_offset, .size = mapped->limit - mapped->start,
                             .start = mapped->start};
    if (!count && mapped->address &&
        (!mapped->was_symbolized || builder_has_more_symbols(builder))) {
        struct map_record record = {.pid = UNKNOWN,
                                    place.kind == FRAME_KERNEL,
                                    extent.start,
                                    extent.size,
                                    extent.offset,
                                    path,
                                    .build_id = build_id_parse(id, strlen(id))};
        return builder_add_mapped_address(builder, &record, mapped->address, false, frame);
    }
    if (starts_with(path, KERNEL_PATH) && path[strlen(KERNEL_PATH)]) {
        place.module = KERNEL_PATH;
        place.anchor = path + strlen(KERNEL_PATH);
        extent.offset = mapped->start - mapped->file_offset;
    }
    place.extent = &extent;
    place.offset = mapped->address - extent.start + extent.offset;
    return builder_add_named_frame(builder, &place, lines, count, frame);
}
