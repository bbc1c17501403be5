#include "formats/common/address_stacks.h"

#include "base/scan.h"
#include "io/file.h"
#include "io/size_limits.h"

void address_stacks_deinit(struct address_stacks *stacks)
{
    free(stacks->allocator.items);
    free(stacks->frames.items);
}

pconv_error *address_stacks_load_maps(struct address_stacks *stacks, uint64_t offset)
{
    const pconv_input *input = stacks->input;
    AUTO_FREE struct text maps = {0};
    size_t size = (size_t)(input->size - offset);
    TRY(check_memory_limit(input->name, "its list of mappings", size));
    TRY_ALLOC(text_room(&maps, size));
    TRY(file_read_at(input->fd, input->name, offset, maps.data, maps.size = size));
    if (size && maps.data[size - 1] != '\n')
        TRY(cut_line_report(input->name, builder_feedback(stacks->builder)));
    return builder_add_maps(stacks->builder, &maps);
}

pconv_error *address_stacks_find_maps(struct address_stacks *stacks)
{
    SCOPED(line_reader_deinit) struct line_reader lines = {stacks->input};
    struct line_span line;
    do
        TRY(line_reader_next(&lines, &line));
    while (line.text && !same_text(line.text, "MAPPED_LIBRARIES:") &&
           !same_text(line.text, "--- Memory map: ---"));
    stacks->end = line.text ? line.offset : stacks->input->size;
    return address_stacks_load_maps(stacks, stacks->end);
}

static bool is_in_allocator(const struct address_stacks *stacks, uint64_t address)
{
    VEC_EACH (code, &stacks->allocator)
        if (address - code->start < code->size)
            return true;
    return false;
}

pconv_error *address_stacks_scan(struct address_stacks *stacks, char *text, bool *is_whole)
{
    stacks->frames.count = 0;
    for (uint64_t address; text = scan_blanks(text), scan_hex(&text, &address);) {
        if (!stacks->frames.count && *text && is_in_allocator(stacks, address))
            continue;
        TRY(vec_push(&stacks->frames, 0));
        TRY(builder_add_address(stacks->builder, UNKNOWN, SIDE_USER, address, true,
                                vec_last(&stacks->frames)));
    }
    *is_whole = !*text;
    return NULL;
}

bool scan_amount(char **at, int64_t *amount, char after)
{
    char *start = scan_blanks(*at);
    size_t length = (*start == '-') + strspn(start + (*start == '-'), "0123456789");
    *at = scan_blanks(start + length);
    if (!decimal_parse_fixed(start, length, 0, amount) || (after && **at != after))
        return false;
    *at = scan_blanks(*at + (after != 0));
    return true;
}
