#include "record/python/frames.h"

#include "events/prec_abi.h"
#include "record/bytes.h"
#include "record/python/lines.h"

#define MISSING_MARK "[Python frames missing]"
#define UNREADABLE_MARK "[unreadable Python frame]"
/* For the head of the part, the mark and the padding. */
#define RESERVE ((size_t)128)

void waiting_stack_add(struct waiting_stack *waiting, int tid, struct cursor piece)
{
    const uint8_t *head = cursor_take(&piece, sizeof waiting->head);
    bool follows = waiting->tid == tid && waiting->head.ending == PYTHON_GOES_ON;
    if (head)
        memcpy(&waiting->head, head, sizeof waiting->head);
    if (waiting->head.is_first)
        waiting->frames.size = 0;
    struct cursor frames = cursor_split(&piece, waiting->head.size);
    text_add_bytes(&waiting->frames, frames.at, frames.left);
    waiting->tid = !piece.overrun && (waiting->head.is_first || follows) ? tid : 0;
}

/* Python keeps a byte of a path that is not UTF-8 as a lone surrogate. */
static void add_character(struct text *text, uint32_t code)
{
    if (!code || code > 0x10ffff || (code >= 0xd800 && code < 0xe000 && code >> 7 != 0xdc80 >> 7)) {
        text_add(text, REPLACEMENT_CHARACTER);
        return;
    }
    unsigned more =
        code < 0x80 || code >> 7 == 0xdc80 >> 7 ? 0 : 1 + (code >= 0x800) + (code >= 0x10000);
    text_add_char(text, (char)(more ? 0xff80 >> more | code >> 6 * more : code));
    while (more--)
        text_add_char(text, (char)(0x80 | (code >> 6 * more & 0x3f)));
}

/* A string as Python holds it. */
struct characters {
    struct cursor bytes;
    unsigned width;
};

static void set_string(struct text *text, struct characters string)
{
    struct cursor characters = string.bytes;
    unsigned width = string.width;
    bool is_cut = characters.left == LONGEST_PYTHON_TEXT;
    text->size = 0;
    while (width && characters.left) {
        uint32_t code = width == 1   ? cursor_u8(&characters)
                        : width == 2 ? cursor_u16(&characters)
                                     : cursor_u32(&characters);
        if (LIKELY(code - 1 < 0x7f))
            text_add_char(text, (char)code);
        else
            add_character(text, code);
    }
    text_add(text, is_cut ? "..." : "");
}

struct code {
    struct characters name, file;
    struct cursor lines;
    int32_t first_line;
};

struct naming {
    struct python_namer *namer;
    struct python_sample sample;
    struct text *annex;
    size_t end;      /* which the annex must not pass */
    bool is_in_call; /* the last entry is a frame */
    struct characters last_file;
    const uint8_t *converted_file; /* the bytes of the file that the namer holds */
    struct code codes[PYTHON_CODE_SLOTS];
};

static void add_entry(struct naming *naming, uint32_t line, int32_t first_line, const char *name,
                      const char *file)
{
    struct text *entry = &naming->namer->entry;
    uint64_t numbers[] = {line, (uint32_t)MAX(first_line, 0), strlen(name)};
    entry->size = 0;
    for (size_t i = 0; i < COUNT_OF(numbers); i++) {
        text_add_unsigned(entry, numbers[i]);
        text_add_char(entry, ' ');
    }
    text_add(entry, name);
    text_add(entry, file);
    text_add_bytes(naming->annex, &(uint16_t){(uint16_t)entry->size}, sizeof(uint16_t));
    text_add_bytes(naming->annex, entry->data, entry->size);
    naming->is_in_call = true;
}

static void end_call(struct naming *naming, uint64_t anchor)
{
    if (!naming->is_in_call)
        return;
    add_zeros(naming->annex, sizeof(uint16_t));
    add_u64(naming->annex, anchor);
    naming->is_in_call = false;
}

static pconv_error *add_frame(struct naming *naming, const struct python_frame *frame,
                              struct cursor *rest)
{
    struct python_namer *namer = naming->namer;
    struct code *code = &naming->codes[frame->slot % PYTHON_CODE_SLOTS];
    if (!(frame->flags & FRAME_REPEATS_CODE)) {
        code->name = (struct characters){cursor_split(rest, frame->name_size), frame->name_width};
        if (!(frame->flags & FRAME_REPEATS_FILE))
            naming->last_file =
                (struct characters){cursor_split(rest, frame->file_size), frame->file_width};
        code->file = naming->last_file;
        code->lines = cursor_split(rest, frame->lines_size);
        code->first_line = frame->first_line;
    }
    set_string(&namer->name, code->name);
    if (!naming->converted_file || code->file.bytes.at != naming->converted_file)
        set_string(&namer->file, code->file);
    naming->converted_file = code->file.bytes.at;
    const char *name = text_string(&namer->name), *file = text_string(&namer->file);
    unsigned minor = naming->sample.stack->head.minor;
    /* From 3.13 on, a frame of this made-up code lies between a call and an __init__. */
    if (same_text(file, "__init__") && same_text(name, file))
        return NULL;
    if (minor < 11)
        TRY(python_qualify(&namer->scopes, naming->sample.pid, file, (uint32_t)code->first_line,
                           &name));
    if (*name)
        add_entry(naming, python_line_of(minor, code->lines, code->first_line, frame->instruction),
                  code->first_line, name, *file ? file : "<unknown>");
    else
        add_entry(naming, 0, 0, UNREADABLE_MARK, "");
    return NULL;
}

static pconv_error *add_frames(struct naming *naming, bool *is_whole)
{
    const struct waiting_stack *stack = naming->sample.stack;
    struct cursor rest = cursor_over(stack->frames.data, stack->frames.size, false);
    while (rest.left >= sizeof(struct python_frame)) {
        struct python_frame frame;
        memcpy(&frame, cursor_take(&rest, sizeof frame), sizeof frame);
        size_t before = naming->annex->size;
        bool was_in_call = naming->is_in_call;
        TRY(frame.flags & FRAME_HAS_CODE ? add_frame(naming, &frame, &rest) : NULL);
        cursor_take(&rest, rest.left % 8);
        if (frame.flags & FRAME_ENDS_CALL)
            end_call(naming, stack->head.ending == PYTHON_WHOLE_WITHOUT_ANCHORS ? 0 : frame.anchor);
        if (naming->annex->size > naming->end) {
            naming->annex->size = before;
            naming->is_in_call = was_in_call;
            return NULL;
        }
    }
    *is_whole = !rest.overrun && (stack->head.ending == PYTHON_WHOLE ||
                                  stack->head.ending == PYTHON_WHOLE_WITHOUT_ANCHORS);
    return NULL;
}

pconv_error *python_frames_add(struct python_namer *namer, struct python_sample sample, size_t room,
                               struct text *annex)
{
    if (room < 2 * RESERVE)
        return NULL;
    size_t start = annex->size;
    struct naming naming = {namer, sample, annex, start + room - RESERVE};
    bool is_whole = false;
    text_add(annex, ANNEX_PYTHON_FRAMES);
    add_zeros(annex, 12); /* the size, and then the two numbers below */
    text_add_bytes(annex, &sample.loop, sizeof sample.loop);
    size_t entries = annex->size;
    TRY(sample.stack ? add_frames(&naming, &is_whole) : NULL);
    if (!is_whole)
        add_entry(&naming, 0, 0, MISSING_MARK, "");
    end_call(&naming, 0);
    size_t entries_size = annex->size - entries;
    add_zeros(annex, -(annex->size - start) % 8);
    TRY(text_error(annex));
    uint32_t head[] = {(uint32_t)(annex->size - start - 8), is_whole, (uint32_t)entries_size};
    memcpy(annex->data + start + ANNEX_TAG_SIZE, head, sizeof head);
    return text_error(&namer->entry);
}
